import { messageOf } from "@magic-context/core/text/errors";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Outcome } from "../server/memory.ts";
import type { ACTIONS, QUERIES } from "../server/server.ts";

type Routes = typeof QUERIES & typeof ACTIONS;
type ActionName = keyof typeof ACTIONS;
export type QueryName = keyof typeof QUERIES;
export type Input<Name extends keyof Routes> = NonNullable<Routes[Name]["input"]>;
export type Output<Name extends keyof Routes> = Awaited<ReturnType<Routes[Name]["run"]>>;
export type Toast = Outcome & { project?: string; failed?: boolean };

/** Queries that are asked again every few seconds, since a host may be changing them. */
const LIVE: QueryName[] = ["projects", "sessions", "session", "prompt", "memories", "notes", "dreams", "log"];
const LIVE_MS = 4000;

// Kept out of the address, which gets copied. Unlike a cookie, storage is not shared with other ports.
const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", `/${location.hash}`);
}

export const paramsOf = (values: object): URLSearchParams =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value !== undefined));

async function call(path: string, body?: string): Promise<string> {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(`/api/${path}`, { method: body ? "POST" : "GET", headers, body }).catch(() => undefined);
  if (!response) throw new Error("The dashboard has stopped. Run `magic-context dashboard` again.");
  if (response.status === 401) {
    throw new Error("Open the address that `magic-context dashboard` printed: it holds the token.");
  }
  if (!response.ok) throw new Error((await response.json()).error);
  return response.text();
}

const askedEarly = new Map<string, Promise<string>>();

/** Asks ahead of the view that will want the answer, so that the server works while the page draws. */
export function askEarly<Name extends QueryName>(name: Name, input: Input<Name>): void {
  const path = `${name}?${paramsOf(input)}`;
  const answer = call(path);
  // The view reports the error.
  answer.catch(() => {});
  askedEarly.set(path, answer);
}

/** Neither data nor an error until the first answer to this input. */
export function useQuery<Name extends QueryName>(
  name: Name,
  input: Input<Name>,
): { data?: Output<Name>; error?: string } {
  const path = `${name}?${paramsOf(input)}`;
  const [answer, setAnswer] = useState<{ path?: string; text?: string; data?: Output<Name>; error?: string }>({});
  useLayoutEffect(() => {
    let asked = 0;
    const load = async (): Promise<void> => {
      const mine = ++asked;
      try {
        const answer = askedEarly.get(path) ?? call(path);
        askedEarly.delete(path);
        const text = await answer;
        if (mine === asked) {
          setAnswer((old) => (old.path === path && old.text === text ? old : { path, text, data: JSON.parse(text) }));
        }
      } catch (error) {
        if (mine === asked) {
          setAnswer((old) => ({ path, data: old.path === path ? old.data : undefined, error: messageOf(error) }));
        }
      }
    };
    void load();
    const timer = LIVE.includes(name) ? setInterval(() => document.hidden || load(), LIVE_MS) : undefined;
    addEventListener("changed", load);
    return () => {
      asked++;
      clearInterval(timer);
      removeEventListener("changed", load);
    };
  }, [path]);
  return answer.path === path ? answer : {};
}

const announce = (detail: Toast): boolean => dispatchEvent(new CustomEvent("changed", { detail }));

/** Shows the outcome and has every query asked again, or else returns what went wrong. */
export async function attempt<Name extends ActionName>(name: Name, input: Input<Name>): Promise<string | undefined> {
  try {
    announce({ ...JSON.parse(await call(name, JSON.stringify(input))), project: (input as Partial<Toast>).project });
  } catch (error) {
    return messageOf(error);
  }
}

/** For an action that has no form in which to show what went wrong. */
export async function act<Name extends ActionName>(name: Name, input: Input<Name>): Promise<void> {
  const message = await attempt(name, input);
  if (message) announce({ message, failed: true });
}
