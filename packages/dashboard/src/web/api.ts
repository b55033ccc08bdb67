import { messageOf } from "@magic-context/core/display";
import { signal } from "@preact/signals";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Outcome } from "../server/route.ts";
import type { ACTIONS, QUERIES } from "../server/server.ts";
import { params, queryOf, setParam } from "./address.ts";

type Routes = typeof QUERIES & typeof ACTIONS;
type ActionName = keyof typeof ACTIONS;
export type QueryName = keyof typeof QUERIES;
export type Input<Name extends keyof Routes> = NonNullable<Routes[Name]["input"]>;
export type Output<Name extends keyof Routes> = Awaited<ReturnType<Routes[Name]["run"]>>;

// Kept out of the address, which gets copied. Unlike a cookie, storage is not shared with other ports.
const given = params.value.token;
if (given) {
  localStorage.setItem("token", given);
  setParam("token", "");
}

/** What came of the last action. */
export const toast = signal<Outcome & { failed?: boolean }>();
const revision = signal(0);
const refresh = (): void => void revision.value++;

async function call(path: string, init: RequestInit): Promise<Response> {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(`/api/${path}`, { ...init, headers }).catch(() => undefined);
  if (!response) throw new Error("The dashboard has stopped. Run `magic-context dashboard` again.");
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

/** Keeps its last answer until the next, and asks again whenever the store changes. */
export function useQuery<Name extends QueryName>(
  name: Name,
  input: Input<Name>,
): { data?: Output<Name>; error?: string } {
  const path = `${name}?${queryOf(input)}`;
  const [answer, setAnswer] = useState<{ data?: Output<Name>; error?: string }>({});
  // A search may write to the store, and would then set itself off.
  const asOf = name === "search" ? 0 : revision.value;
  useLayoutEffect(() => {
    const asking = new AbortController();
    call(path, { signal: asking.signal })
      .then(async (response) => setAnswer({ data: await response.json() }))
      .catch((error) => asking.signal.aborted || setAnswer(({ data }) => ({ data, error: messageOf(error) })));
    return () => asking.abort();
  }, [path, asOf]);
  return answer;
}

/** Shows the outcome, or else returns what went wrong. */
export async function attempt<Name extends ActionName>(name: Name, input: Input<Name>): Promise<string | undefined> {
  try {
    toast.value = await (await call(name, { method: "POST", body: JSON.stringify(input) })).json();
    refresh();
  } catch (error) {
    return messageOf(error);
  }
}

/** For an action that has no form in which to show what went wrong. */
export async function act<Name extends ActionName>(name: Name, input: Input<Name>): Promise<void> {
  const message = await attempt(name, input);
  if (message) toast.value = { message, failed: true };
}

/** A hidden tab lets go, since a browser allows only six connections to a server. */
function followChanges(): void {
  const following = new AbortController();
  document.addEventListener("visibilitychange", () => following.abort(), { once: true });
  if (document.hidden) return;
  call("changes", { signal: following.signal })
    .then(({ body }) => body?.pipeTo(new WritableStream({ write: refresh })))
    // The queries say what is wrong.
    .catch(refresh);
}

followChanges();
document.addEventListener("visibilitychange", followChanges);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
