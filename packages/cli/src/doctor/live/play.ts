/** Plays the throwaway session, and reads what our plugin recorded of it. */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, opening, redact, wordsOf } from "@magic-context/core/display";
import { parseState, readTrialNotes, type TrialNotes } from "@magic-context/core/history";
import { logPath, storePath } from "@magic-context/core/settings";
import {
  type BackgroundCall,
  callsOfSession,
  openDatabase,
  type RequestRow,
  readRequests,
  readSession,
} from "@magic-context/core/store";
import type { TrialPlace, TrialSession } from "../../harnesses/harness.ts";
import { filesFor, PROMPTS } from "./script.ts";

/** Twice what the prompts need. A model that loops must not run up a bill that nobody agreed to. */
const MOST_REQUESTS = 14;
const WATCH_MS = 200;
const READ_CHARS = 5000;
const SHOWN_CHARS = 500;

/** What our plugin recorded of the session. */
export interface Recorded extends TrialNotes {
  requests: RequestRow[];
  calls: BackgroundCall[];
  /** The provider has refused the last request, and the next will be sent in another form. */
  willRetry: boolean;
  isAnswered: boolean;
}

export interface Played {
  /** Undefined if the plugin took no part. */
  recorded?: Recorded;
  log: string[];
  /** Why the session ended early. */
  error?: string;
  /** Why the host still has the session. */
  discardError?: string;
}

type Outcome = Pick<Played, "recorded" | "error">;

/** What the host said, without our long command line, and without the JSON that a bug report would leave out. */
function reasonOf(error: Error): string {
  const said = typeof error.cause === "string" ? wordsOf(error.cause.slice(-READ_CHARS)) : "";
  return opening(redact(said || messageOf(error)), SHOWN_CHARS);
}

function readRecorded(env: NodeJS.ProcessEnv): Recorded | undefined {
  if (!existsSync(storePath(env))) return undefined;
  const db = openDatabase(storePath(env), { readOnly: true });
  try {
    const notes = readTrialNotes(db);
    if (!notes) return undefined;
    const { sessionId } = notes;
    const { refusals, last } = parseState(readSession(db, sessionId)?.state ?? "{}");
    const lastRequest = { willRetry: refusals > 0, isAnswered: Boolean(last?.answered) };
    return { ...notes, ...lastRequest, requests: readRequests(db, sessionId), calls: callsOfSession(db, sessionId) };
  } finally {
    db.close();
  }
}

function hasRunAway(env: NodeJS.ProcessEnv): boolean {
  try {
    return (readRecorded(env)?.requests.length ?? 0) > MOST_REQUESTS;
  } catch {
    // The plugin is still making its store.
    return false;
  }
}

/** Stops as soon as more prompts could show nothing, since each is paid for. */
async function converse(session: TrialSession, { env, signal }: TrialPlace): Promise<Outcome> {
  let recorded: Recorded | undefined;
  let error: string | undefined;
  for (const prompt of PROMPTS) {
    const sentBefore = recorded?.requests.length ?? 0;
    error = await session.say(prompt, recorded?.sessionId).then(() => undefined, reasonOf);
    recorded = readRecorded(env);
    if (signal.aborted) return { recorded, error: messageOf(signal.reason) };
    // Pi fails when a reply is cut off at its limit, which is no fault of the prompt.
    if (recorded?.isAnswered && recorded.requests.length > sentBefore) error = undefined;
    if (!recorded || (error && !recorded.willRetry)) break;
  }
  return { recorded, error };
}

/** The host is rid of the session afterwards, also if `place.signal` has ended it. */
export async function play(open: (place: TrialPlace) => TrialSession, place: TrialPlace): Promise<Played> {
  const { cwd, env, model } = place;
  for (const [name, text] of Object.entries(filesFor(model))) writeFileSync(join(cwd, name), text);
  const runaway = new AbortController();
  const watched = { ...place, signal: AbortSignal.any([place.signal, runaway.signal]) };
  const session = open(watched);
  const watch = setInterval(() => {
    if (hasRunAway(env)) runaway.abort(new Error(`The model kept calling tools, past ${MOST_REQUESTS} requests.`));
  }, WATCH_MS);
  const outcome = await converse(session, watched).catch((error): Outcome => ({ error: messageOf(error) }));
  clearInterval(watch);
  const log = existsSync(logPath(env)) ? readFileSync(logPath(env), "utf8").split("\n").filter(Boolean) : [];
  const discardError = await session.discard?.(outcome.recorded?.sessionId).then(() => undefined, messageOf);
  return { ...outcome, discardError, log };
}
