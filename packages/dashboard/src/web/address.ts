// The page, and all that is chosen on it, stand in the address: `/page?name=value`.
import { createRouter, getPagePath } from "@nanostores/router";
import { computed, signal } from "@preact/signals";
import { hasWords } from "../words.ts";

const ROUTES = {
  sessions: "/sessions",
  session: "/sessions/:id/:tab?",
  search: "/search",
  memories: "/memories",
  profile: "/profile",
  notes: "/notes",
  key_files: "/key_files",
  dreamer: "/dreamer",
  log: "/log",
  settings: "/settings",
};

export type PageName = keyof typeof ROUTES;
type Values = Record<string, string | undefined>;

const router = createRouter({ ...ROUTES, home: "/" });
export const address = signal(router.get());
router.listen((next) => {
  address.value = next;
});

/** Undefined where the address names no page. */
export const page = computed(() => (address.value?.route === "home" ? "sessions" : address.value?.route));
export const params = computed((): Values => ({ ...address.value?.search, ...address.value?.params }));

export const queryOf = (values: object): URLSearchParams =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value !== undefined));

/** Values that the page's path has no place for go in the query. */
export function linkTo(name: PageName, values: object = {}): string {
  const query = [...queryOf(values)].filter(([key]) => !ROUTES[name].includes(`:${key}`));
  return getPagePath(router, name, values as Record<string, never>, Object.fromEntries(query));
}

export const entryLink = (id: string, tag: number): string => linkTo("session", { id, tab: "archive", tag });

const linkWith = (changes: Values): string => linkTo(page.value ?? "sessions", { ...params.value, ...changes });

/** Changes the address in place, so Back leaves the page. */
export function setParam(name: string, value: string): void {
  const { state } = history;
  router.open(linkWith({ [name]: value || undefined }), true);
  // The router clears the state, which holds the visit's name.
  history.replaceState(state, "");
}

/** Changes the address in a step that Back undoes. */
export function goTo(changes: Values): void {
  router.open(linkWith(changes));
}

/** Whether `text` has every word of the page's filter. */
export const matches = (text: string): boolean => hasWords(text, params.value.filter);
