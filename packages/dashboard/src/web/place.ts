// Where the reader is on a page: how far it is scrolled, how much of each list is shown, and what is open.
// Each visit, which is one step of the browser's history, has its own. So Back and reload both find it again.
import { createContext } from "preact";
import { useContext, useReducer } from "preact/hooks";
import { address } from "./address.ts";

const MOST_KEPT = 5000;

export function visitName(): string {
  if (!history.state?.visit) history.replaceState({ visit: crypto.randomUUID() }, "");
  return history.state.visit;
}

export function recall<Value>(name: string): Value | undefined {
  return JSON.parse(sessionStorage.getItem(`${visitName()}/${name}`) ?? "null") ?? undefined;
}

export function remember(name: string, value: unknown): void {
  // A tab that stays open for months would fill its storage with visits that its history has long dropped.
  if (sessionStorage.length >= MOST_KEPT) sessionStorage.clear();
  sessionStorage.setItem(`${visitName()}/${name}`, JSON.stringify(value ?? null));
}

/** The names of the cards and folds around a component. They tell the lists of one page apart. */
export const Scope = createContext("");
export const useScope = (name: string): string => `${useContext(Scope)}/${name}`;

/** Like `useState`, for a value that Back and reload should keep. It must survive JSON. */
export function usePlace<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const scoped = useScope(name);
  const [, redraw] = useReducer((count: number, _: undefined) => count + 1, 0);
  // Reading the address redraws the component when another visit begins.
  void address.value;
  const set = (value: Value): void => {
    remember(scoped, value);
    redraw(undefined);
  };
  return [recall<Value>(scoped) ?? initial, set];
}

/** The browser would scroll back before the page has its data. So the page first gets the height that it had. */
export function keepScroll(): void {
  let shown: string | undefined;
  const arrive = (): void => {
    const isNew = shown !== visitName();
    const { top = 0, height = 0 } = (isNew && recall<{ top: number; height: number }>("scroll")) || {};
    shown = visitName();
    document.body.style.minHeight = top > 0 ? `${height}px` : "";
    if (isNew) scrollTo(0, top);
  };
  history.scrollRestoration = "manual";
  // The router announces an address just before it enters it in the history.
  address.subscribe(() => queueMicrotask(arrive));
  addEventListener("scroll", () => remember("scroll", { top: scrollY, height: document.body.scrollHeight }));
}
