import { modelsFor } from "../../background/calls.ts";
import { sumOf } from "../../basics/numbers.ts";
import type { Settings } from "../../config/schema.ts";
import { type Plan, sectionsOf } from "../../conversation/plan.ts";
import type { Compartment } from "../../conversation/summary.ts";
import { readBreaker } from "../../historian/job.ts";
import type { Limits } from "../../prompt/budgets.ts";
import { cacheTtlOf } from "../../providers/model.ts";
import type { Services } from "../../services.ts";
import { parseState } from "../../session/state.ts";
import { type CallTotals, callTotals, failingAgents } from "../../store/background-calls.ts";
import type { Database } from "../../store/driver.ts";
import { isStale, readLeases } from "../../store/leases.ts";
import { countMemories } from "../../store/memories.ts";
import { notesAround } from "../../store/notes.ts";
import { type CostUnit, lastMissOf, type RequestTotals, requestTotals } from "../../store/requests.ts";
import { readSession, type SessionRow } from "../../store/sessions.ts";
import type { Parts } from "./part-styles.ts";
import { partsOf } from "./parts.ts";
import { readSeen } from "./seen.ts";

const DESCRIBED_ATTACHMENT = /<ctx-attachment [^>]*>(?!No longer shown)/g;

/** All that any view shows of a session. It is plain data. */
export interface Status extends Omit<RequestTotals, "ours" | "bare"> {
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
  /** The project's active memories. */
  memories: number;
  /** The session's and the project's, but for dismissed and retired ones. */
  notes: number;
  /** Attachments that have left the prompt, and of which it keeps a description. */
  preservedAttachments: number;
  historian: { state: "idle" | "running" | "failing" | "off"; error?: string };
  /** Other jobs that run now, and agents whose last call for this session or project failed. */
  jobs: { name: string; error?: string }[];
  /** Undefined where the provider promises no lifetime. */
  cacheExpiresAt?: number;
  lastMiss?: { number: number; miss: string };
  background: CallTotals;
  /** In dollars if the session's model has prices. `ours` includes background calls. */
  cost: { ours: number; bare: number; unit: CostUnit };
  hints: string[];
}

/** Undefined until the session has made a request. It only reads, so a read-only connection will do. */
export function readStatus(
  db: Database,
  id: string,
  { settings, hostTools }: Pick<Services, "settings" | "hostTools">,
  now = Date.now(),
): Status | undefined {
  const session = readSession(db, id);
  const state = parseState(session?.state ?? "{}");
  if (!session || !state.last) return undefined;
  const { model, limits, at } = state.last;
  const seen = readSeen(db, session, hostTools);
  const [tail, chain] = [seen.readTail(), seen.readChain()];
  const parts = partsOf(tail, seen, state);
  const queued = tail.filter(({ tag }) => seen.drops.has(tag) && !seen.plan.stubbed.includes(tag));
  const notes = notesAround(db, { projectId: session.projectId, id }, ["open", "waiting", "ready"]);
  const unit = model.prices?.input ? "dollars" : "tokens";
  const { ours, bare, ...totals } = requestTotals(db, id, unit);
  const background = callTotals(db, id, unit);
  const cacheExpiresAt = at + (cacheTtlOf(model, settings) ?? Number.POSITIVE_INFINITY);
  return {
    ...totals,
    ...readJobs(db, session, model.id, settings, now),
    model: model.id,
    promptTokens: sumOf(Object.values(parts), (tokens) => tokens),
    measured: state.meter?.reading !== undefined,
    limits,
    parts,
    compartments: chain.length,
    roughStretches: countRoughStretches(seen.plan, chain),
    queuedDrops: { count: queued.length, tokens: sumOf(queued, ({ tokens }) => tokens) * (state.meter?.scale ?? 1) },
    memories: countMemories(db, session.projectId),
    notes: notes.length,
    preservedAttachments: countPreservedAttachments(seen.plan),
    cacheExpiresAt: Number.isFinite(cacheExpiresAt) ? cacheExpiresAt : undefined,
    lastMiss: lastMissOf(db, id),
    background,
    cost: { ours: ours + background.cost, bare, unit },
    hints: hintsOf(limits, settings),
  };
}

function countRoughStretches(plan: Plan, chain: Compartment[]): number {
  const isSummarised = (tag: number): boolean => chain.some(({ start, end }) => start <= tag && tag <= end);
  const digests = plan.shown.filter(({ id, start }) => id === undefined && !isSummarised(start));
  return digests.length + chain.filter(({ kind }) => kind === "flat").length;
}

const countPreservedAttachments = (plan: Plan): number =>
  sumOf(sectionsOf(plan), ({ text }) => text.match(DESCRIBED_ATTACHMENT)?.length ?? 0) +
  Object.values(plan.standIns).filter(Boolean).length;

function readJobs(
  db: Database,
  { id, rootId, projectId }: SessionRow,
  modelId: string,
  settings: Settings,
  now: number,
): Pick<Status, "historian" | "jobs"> {
  // A lease is named for its job, and then for the tree or project that it works on, if any.
  const running = readLeases(db)
    .filter((lease) => !isStale(lease, now))
    .map(({ name }) => name.split(" "))
    .flatMap(([job = "", subject = projectId]) => ([rootId, projectId].includes(subject) ? job : []));
  const { error } = readBreaker(db, modelsFor(settings.historian, modelId));
  const activity = running.includes("historian") ? "running" : error ? "failing" : "idle";
  const jobs = [...running.map((name) => ({ name })), ...failingAgents(db, id, projectId)];
  return {
    historian: settings.historian.disable ? { state: "off" } : { state: activity, error },
    jobs: jobs.filter(({ name }) => name !== "historian"),
  };
}

function hintsOf({ source }: Limits, { dreamer, memory }: Settings): string[] {
  const unscheduled = memory.enabled && !dreamer.disable && dreamer.schedule && !dreamer.model;
  return [
    source === "assumed" ? "The host does not know this model's window. Set context_limit." : [],
    unscheduled ? "The dreamer's schedule runs only once dreamer.model is set. /ctx-dream runs it now." : [],
  ].flat();
}
