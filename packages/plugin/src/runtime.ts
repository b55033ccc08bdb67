// What the adapters of both versions of OpenCode run on.

import {
  type Command,
  type CommandResult,
  copiedPlaceholder,
  type Engine,
  ifInTime,
  OWN_TOOLS,
  type SessionInfo,
  type SessionList,
  startEngines,
} from "@magic-context/core";
import { HiddenCalls, type HiddenSessions } from "./hidden-calls.ts";
import { OPENCODE_TOOLS } from "./host-tools.ts";
import { startSweep } from "./sweep.ts";
import { type Toast, Toasts } from "./toasts.ts";

const CLOSING_WAIT_MS = 1000;

/** The explore agent is denied any tool that the host does not know, yet must be able to get back what a fold took. */
export const EXPLORE_TOOLS = [OWN_TOOLS.reduce, OWN_TOOLS.expand, OWN_TOOLS.search];

export interface Runtime {
  engine: Engine;
  calls: HiddenCalls;
  toasts: Toasts;
  closing: AbortSignal;
  /** Runs `work` after all that was queued before it, so that an older list of messages never follows a newer. */
  queueCatchUp(work: () => Promise<void>): Promise<void>;
  /** If the result has a prompt, its text has been shown. Otherwise it has a text to show. */
  runCommand(command: Command, input: string, info: SessionInfo): Promise<CommandResult & { text: string }>;
  /** The host hands the model what is thrown here as the call's result. */
  checkToolCall(tool: string, input: unknown): void;
  close(): Promise<void>;
}

/** Undefined when the product is turned off. */
export function startRuntime(
  directory: string,
  hidden: HiddenSessions,
  sessionList: SessionList,
  showToast: (toast: Toast) => Promise<unknown>,
): Runtime | undefined {
  const toasts = new Toasts(showToast);
  const calls = new HiddenCalls(hidden);
  const engines = startEngines({
    name: "opencode",
    hostTools: OPENCODE_TOOLS,
    models: calls,
    sessionList,
    notify: (notice) => toasts.add(notice),
  });
  const engine = engines.for(directory);
  if (!engine) return undefined;
  const closing = new AbortController();
  if (!engine.settings.keep_subagents) {
    const { onCallEnd } = startSweep(hidden, engine, closing.signal);
    calls.afterCall = hidden.removesSafely ? (id) => hidden.remove(id).catch(onCallEnd) : onCallEnd;
  }
  let caughtUp: Promise<void> = Promise.resolve();

  return {
    engine,
    calls,
    toasts,
    closing: closing.signal,

    queueCatchUp(work) {
      if (!closing.signal.aborted) caughtUp = caughtUp.then(() => engine.guardedAsync("reading new messages", work));
      return caughtUp;
    },

    async runCommand(command, input, info) {
      toasts.flush();
      await caughtUp;
      const { text, prompt } = await engine.runCommand(command, input, info);
      if (text && prompt !== undefined) toasts.add({ level: "info", text });
      return { text: text || "Done.", prompt };
    },

    checkToolCall(tool, input) {
      const problem = engine.guarded("checking a call", () => copiedPlaceholder(tool, input, OPENCODE_TOOLS));
      if (problem) throw new Error(problem);
    },

    async close() {
      closing.abort();
      // The host may quit right after a turn, whose last reply belongs in the archive too.
      await ifInTime(CLOSING_WAIT_MS, caughtUp);
      await engines.close();
    },
  };
}
