/** One generated session through a real host and a real llama.cpp, and how our account of it compares with the server's. */
import { setTimeout as sleep } from "node:timers/promises";
import { promptTokensOf, sumOf } from "@magic-context/core/display";
import { storePath } from "@magic-context/core/settings";
import {
  type BackgroundCall,
  callsOfSession,
  openDatabase,
  type RequestRow,
  readRequests,
} from "@magic-context/core/store";
import type { HostName, HostOptions } from "../hosts/driver.ts";
import { playSession } from "../hosts/play.ts";
import { type RigOptions, withRig } from "../hosts/rig.ts";
import { filler } from "../provider/historian.ts";
import type { RecordedRequest } from "../provider/record.ts";
import { stringsIn, tokensOf } from "../provider/request.ts";
import type { Step } from "../provider/script.ts";
import { generateSession } from "../sessions/generate.ts";
import type { Turn } from "../sessions/session.ts";
import type { LlamaServer } from "./server.ts";

const QUIET_MS = 1000;

/** OpenCode's own prompt and tools would fill a small window by themselves. */
const SMALL_AGENT = {
  prompt: "You are a coding agent.",
  permission: Object.fromEntries(
    ["task", "todowrite", "webfetch", "skill", "question", "glob", "grep"].map((tool) => [tool, "deny"]),
  ),
};

/** A local model has no prices. The template shows no reasoning, and the model writes none. */
export function localModel(
  host: HostName,
  windowTokens: number,
  outputTokens = windowTokens / 8,
): Partial<HostOptions> {
  const model = { modelId: "smollm2", windowTokens };
  if (host !== "pi") {
    const limit = { context: windowTokens, output: outputTokens };
    const modelEntry = { reasoning: false, limit, cost: { input: 0, output: 0 } };
    return { ...model, modelEntry, hostSettings: { agent: { build: SMALL_AGENT } } };
  }
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  // Pi's own figures are for far larger windows, and would have it compact after every step.
  const compaction = { reserveTokens: windowTokens / 4, keepRecentTokens: windowTokens / 4 };
  return { ...model, modelEntry: { reasoning: false, maxTokens: outputTokens, cost }, hostSettings: { compaction } };
}

const sizeOf = (part: Turn | Step): number => tokensOf(stringsIn(part).join("\n"));

/**
 * A generated session of at least `tokens`. It has no step larger than a quarter of the window, after which a host alone
 * often cannot go on. The model ends each turn in its own words where it can, so the script's are kept as short.
 */
export function sessionFor(windowTokens: number, tokens: number, seed: number): Turn[] {
  const turns: Turn[] = [];
  for (const { user, steps } of generateSession({ seed, shape: "edit-loop", tokens: tokens * 10 }).turns) {
    if (sumOf(turns, sizeOf) >= tokens) break;
    const work = steps.filter((step) => step.calls?.length && sizeOf(step) <= windowTokens / 4);
    turns.push({ user, steps: [...work.map(({ text, calls }) => ({ text, calls })), { text: "That is done." }] });
  }
  return turns;
}

export interface Comparison {
  /** Requests whose usage, as we stored it, is not what the server logged. */
  disagreeing: number;
  /** How far our estimate of a prompt was from the server's count, as a share. The first request is left out. */
  errors: number[];
  /** The size that the session reached. */
  sessionTokens: number;
  cost: number;
  bareCost: number;
}

export interface Outcome {
  steps: RecordedRequest[];
  background: RecordedRequest[];
  refused: RecordedRequest[];
  unfinishedTurns: number;
  seconds: number;
  /** Only with the plugin. */
  ours?: Comparison;
}

function compare(
  rows: readonly RequestRow[],
  calls: readonly BackgroundCall[],
  steps: readonly RecordedRequest[],
): Comparison {
  const reported = rows.filter((row) => row.reported);
  const agreeing = steps.filter(
    ({ usage }, index) => reported[index]?.cacheRead === usage.read && reported[index].input === usage.uncached,
  );
  return {
    disagreeing: steps.length - agreeing.length,
    errors: reported.slice(1).map((row) => Math.abs(row.tokens / promptTokensOf(row) - 1)),
    sessionTokens: rows.at(-1)?.unmanagedTokens ?? 0,
    cost: sumOf(rows, (row) => row.cost) + sumOf(calls, ({ cost = 0 }) => cost),
    bareCost: sumOf(rows, (row) => row.bareCost),
  };
}

export function playOn(server: LlamaServer, turns: readonly Turn[], options: RigOptions): Promise<Outcome> {
  // The stand-in's usual summary for a host's own compaction would leave it no room in so small a window.
  const hostSummary = `## Objective\n${filler(server.windowTokens / 20)}`;
  const respond = ({ kind }: RecordedRequest): string | undefined => (kind === "other" ? hostSummary : undefined);
  const provider = { upstream: server.upstream, respond, windowTokens: Number.POSITIVE_INFINITY };
  return withRig({ ...options, provider }, async (rig) => {
    const { unfinishedTurns } = await playSession(rig, { turns });
    const { requests } = rig.provider;
    // A summary that is still being written is part of the session's cost.
    for (let seen = 0; seen < requests.length || requests.some(({ status }) => !status); await sleep(QUIET_MS)) {
      seen = requests.length;
    }
    await rig.host.stop();
    const answered = requests.filter(({ status }) => status === 200);
    const steps = answered.filter(({ kind }) => kind === "agent");
    const outcome = {
      steps,
      background: answered.filter(({ kind }) => kind !== "agent"),
      refused: requests.filter(({ status = 0 }) => status >= 400),
      unfinishedTurns,
      seconds: server.seconds,
    };
    if (!options.plugin) return outcome;
    const db = openDatabase(storePath(rig.host.launch("print").env), { readOnly: true });
    const rows = readRequests(db, rig.host.sessionId);
    const calls = callsOfSession(db, rig.host.sessionId);
    db.close();
    return { ...outcome, ours: compare(rows, calls, steps) };
  });
}
