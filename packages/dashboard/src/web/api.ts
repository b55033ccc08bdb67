import { messageOf } from "@magic-context/core/display";
import { signal } from "@preact/signals";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Outcome } from "../server/route.ts";
import type { ACTIONS, QUERIES } from "../server/server.ts";
import { queryOf } from "./address.ts";
import { fetchWithPass } from "./pass.ts";

type Routes = typeof QUERIES & typeof ACTIONS;
type ActionName = keyof typeof ACTIONS;
export type QueryName = keyof typeof QUERIES;
export type Input<Name extends keyof Routes> = NonNullable<Routes[Name]["input"]>;
export type Output<Name extends keyof Routes> = Awaited<ReturnType<Routes[Name]["run"]>>;

const RETRY_MS = 1000;
export const STOPPED = "The dashboard has stopped. Run `magic-context dashboard` again, and this page will resume.";

export const isStopped = signal(false);
const logRevision = signal(0);
const resumptions = signal(0);

/** What came of the last action. */
export const toast = signal<Outcome & { failed?: boolean }>();
const revision = signal(0);
export const refresh = (): void => void revision.value++;

async function call(path: string, init: RequestInit): Promise<Response> {
  const response = await fetchWithPass(path, init).catch(() => undefined);
  if (!response) throw new Error(STOPPED);
  if (!response.ok) {
    // A refusal may come from Node itself, or from a tunnel, and is then no JSON.
    const body = await response.json().catch(() => undefined);
    throw new Error(body?.error ?? `The server refused: ${response.status} ${response.statusText}.`);
  }
  return response;
}

function revisionOf(name: QueryName): number {
  // A search may write to the store, and would then set itself off.
  if (name === "search") return resumptions.value;
  return resumptions.value + revision.value + (name === "log" ? logRevision.value : 0);
}

/** Keeps its last answer until the next, and asks again whenever the store changes. */
export function useQuery<Name extends QueryName>(
  name: Name,
  input: Input<Name>,
): { data?: Output<Name>; error?: string } {
  const path = `${name}?${queryOf(input)}`;
  const [answer, setAnswer] = useState<{ data?: Output<Name>; error?: string }>({});
  const asOf = revisionOf(name);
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

function takeChanges(sources: string): void {
  if (sources.includes("store")) refresh();
  if (sources.includes("log")) logRevision.value++;
}

/** Waits out a restart of the server. A hidden tab lets go, since a browser allows only six connections to a server. */
async function followChanges(): Promise<void> {
  const following = new AbortController();
  document.addEventListener("visibilitychange", () => following.abort(), { once: true });
  for (let isRetry = false; !document.hidden && !following.signal.aborted; isRetry = true) {
    try {
      const { body } = await call("changes", { signal: following.signal });
      isStopped.value = false;
      if (isRetry) resumptions.value++;
      await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: takeChanges }));
    } catch (error) {
      if (!following.signal.aborted) isStopped.value = messageOf(error) === STOPPED;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

void followChanges();
document.addEventListener("visibilitychange", followChanges);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
