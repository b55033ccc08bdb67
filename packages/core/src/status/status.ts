import { modelsFor } from "../background/calls.ts";
import type { Settings } from "../config/schema.ts";
import { readBreaker } from "../engine/historian-job.ts";
import { parseState, type SessionState } from "../engine/state.ts";
import type { Limits } from "../prompt/budgets.ts";
import { cacheTtlOf, type Rates, ratesOf } from "../providers/model.ts";
import { type BackgroundCall, callsOfSession, failingAgents } from "../store/background-calls.ts";
import type { Database } from "../store/driver.ts";
import { isStale, readLeases } from "../store/leases.ts";
import { promptTokensOf } from "../store/message.ts";
import { readRequests } from "../store/requests.ts";
import { readSession, type SessionRow } from "../store/sessions.ts";
import { sumOf } from "../text/numbers.ts";
import { costOf } from "./bare-host.ts";
import { type Knowledge, readKnowledge } from "./knowledge.ts";
import type { Parts } from "./layout.ts";
import { partsOf } from "./parts.ts";
import { readSeen, type Seen } from "./seen.ts";
import { type MissCause, type Step, stepsOf } from "./steps.ts";

/** All that any view shows of a session. It is plain data. */
export interface Status extends Knowledge {
  model: string;
  /** The sum of `parts`. */
  promptTokens: number;
  /** It rests on usage that the provider has reported since the last fold. */
  measured: boolean;
  limits: Limits;
  parts: Parts;
  compartments: number;
  /** Stretches that have only a digest or a host's flat summary. */
  roughStretches: number;
  queuedDrops: { count: number; tokens: number };
  historian: { state: "idle" | "running" | "failing" | "off"; error?: string };
  /** Other jobs that run now, and agents whose last call for this session or project failed. */
  jobs: { name: string; error?: string }[];
  cache: {
    /** Undefined where the provider promises no lifetime. */
    expiresAt?: number;
    /** Of all prompt tokens. Undefined if the provider has reported no caching. */
    hitShare?: number;
    lastMiss?: { cause: MissCause; number: number };
  };
  requests: number;
  folds: number;
  /** The sum of all the session's prompt sizes. */
  totalTokens: number;
  background: { calls: number; tokens: number };
  /** In plain input tokens at the current model's prices. `ours` includes `background`. */
  cost: { ours: number; background: number; bare: number; dollarsPerToken?: number };
  hints: string[];
}

/** A status with what it was computed from. */
export interface Report {
  status: Status;
  seen: Seen;
  steps: Step[];
  calls: BackgroundCall[];
  rates: Rates;
}

/** Undefined until the session has made a request. It only reads, so a read-only connection will do. */
export function readStatus(db: Database, sessionId: string, settings: Settings, now = Date.now()): Status | undefined {
  const session = readSession(db, sessionId);
  return session && readReport(db, session, settings, now)?.status;
}

export function readReport(db: Database, session: SessionRow, settings: Settings, now: number): Report | undefined {
  const state = parseState(session.state);
  if (!state.last) return undefined;
  const { model, limits, at } = state.last;
  const seen = readSeen(db, session);
  const parts = partsOf(seen, state);
  const rates = ratesOf(model);
  const host = { windowTokens: limits.windowTokens, fixedTokens: parts.system + parts.tools, rates };
  const steps = stepsOf(readRequests(db, session.id), host, state.meter?.scale);
  const calls = callsOfSession(db, session.id);

  const { plan, tail, drops, chain } = seen;
  const queued = tail.filter(({ tag }) => drops.has(tag) && !plan.stubbed.includes(tag));
  const reported = steps.filter((step) => step.reported);
  const hitTokens = sumOf(reported, ({ usage }) => usage.cacheRead);
  const missed = steps.findLast(({ miss }) => miss);
  const ttlMs = cacheTtlOf(model, settings);
  const background = sumOf(calls, (call) => costOf(call, rates));
  const digests = plan.shown.filter(
    ({ id, start }) => id === undefined && !chain.some((own) => own.start <= start && start <= own.end),
  );
  const status: Status = {
    model: model.id,
    promptTokens: sumOf(Object.values(parts), (tokens) => tokens),
    measured: state.meter?.reading !== undefined,
    limits,
    parts,
    compartments: chain.length,
    roughStretches: digests.length + chain.filter(({ kind }) => kind === "flat").length,
    queuedDrops: {
      count: queued.length,
      tokens: Math.round(sumOf(queued, ({ tokens }) => tokens) * (state.meter?.scale ?? 1)),
    },
    ...readJobs(db, session, state, settings, now),
    ...readKnowledge(db, session, seen),
    cache: {
      expiresAt: ttlMs !== undefined && Number.isFinite(ttlMs) ? at + ttlMs : undefined,
      hitShare: hitTokens > 0 ? hitTokens / sumOf(reported, (step) => step.promptTokens) : undefined,
      lastMiss: missed?.miss && { cause: missed.miss, number: missed.number },
    },
    requests: steps.length,
    folds: steps.filter(({ folded, number }) => folded && number > 1).length,
    totalTokens: sumOf(steps, (step) => step.promptTokens),
    background: { calls: calls.length, tokens: sumOf(calls, (call) => promptTokensOf(call) + call.output) },
    cost: {
      ours: sumOf(steps, ({ cost }) => cost) + background,
      background,
      bare: sumOf(steps, ({ bare }) => bare.cost),
      dollarsPerToken: model.prices?.input ? model.prices.input / 1e6 : undefined,
    },
    hints: hintsOf(limits, settings),
  };
  return { status, seen, steps, calls, rates };
}

function readJobs(
  db: Database,
  session: SessionRow,
  state: SessionState,
  settings: Settings,
  now: number,
): Pick<Status, "historian" | "jobs"> {
  // A lease is named for its job, and then for the tree or project that it works on, if any.
  const running = readLeases(db)
    .filter((lease) => !isStale(lease, now))
    .map(({ name }) => name.split(" "))
    .flatMap(([job = "", subject = session.projectId]) =>
      [session.rootId, session.projectId].includes(subject) ? job : [],
    );
  const { error } = readBreaker(db, modelsFor(settings.historian, state.last?.model.id));
  const failed = failingAgents(db, session.id, session.projectId);
  const activity = running.includes("historian") ? "running" : error ? "failing" : "idle";
  return {
    historian: settings.historian.disable ? { state: "off" } : { state: activity, error },
    jobs: [...running.map((name) => ({ name })), ...failed].filter(({ name }) => name !== "historian"),
  };
}

function hintsOf({ source }: Limits, { dreamer, memory }: Settings): string[] {
  const unscheduled = memory.enabled && !dreamer.disable && dreamer.schedule && !dreamer.model;
  return [
    source === "assumed" ? "The host does not know this model's window. Set context_limit." : [],
    unscheduled ? "The dreamer's schedule runs only once dreamer.model is set. /ctx-dream runs it now." : [],
  ].flat();
}
