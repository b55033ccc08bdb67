/** Plays a whole session through a real host, and sums up what the provider saw. */
import type { Point } from "@magic-context/replay";
import type { Fault } from "../provider/checks.ts";
import { summariesIn } from "../provider/historian.ts";
import type { RecordedRequest, RequestKind } from "../provider/record.ts";
import { PlayingAgent } from "../sessions/agent.ts";
import { folderAt } from "../sessions/folder.ts";
import type { Turn } from "../sessions/session.ts";
import { type Rig, type RigOptions, withRig } from "./rig.ts";

export interface PlayOptions {
  /** Real time spent at each pause, which a plugin needs to find its `cache_ttl` over. The cache expires regardless. */
  pauseMs?: number;
  /** Kills and restarts the host after every so many turns. */
  killEvery?: number;
  onTurn?: (turnsDone: number, rig: Rig) => void | Promise<void>;
}

export interface RequestFigures {
  kind: RequestKind;
  /** Counted from 1. */
  turn: number;
  tokens: number;
  cost: number;
  costAutoCache: number;
  extendsPrevious: boolean;
}

/** Costs are in plain input tokens, and include background calls. */
export interface Figures {
  turns: number;
  unfinishedTurns: number;
  steps: number;
  backgroundCalls: number;
  bill: number;
  billAutoCache: number;
  billBackground: number;
  firstPromptTokens: number;
  meanPromptTokens: number;
  peakPromptTokens: number;
  cacheBusts: number;
  edits: number;
  rereads: number;
  /** The share of the user's messages that the last prompt shows verbatim. */
  userMessagesKept: number;
  summariesShown: number;
  faults: Fault[];
  overflows: number;
  stalls: number;
  stepMs: { p50: number; p99: number };
  startMs: number;
  peakMemoryMb: number;
  /** The requests that were answered, in order. */
  requests: RequestFigures[];
}

const sum = (numbers: number[]): number => Math.round(numbers.reduce((a, b) => a + b, 0));

export function quantile(numbers: number[], share: number): number {
  const value = numbers.toSorted((a, b) => a - b)[Math.floor(share * (numbers.length - 1))] ?? 0;
  return Math.round(value * 10) / 10;
}

/** Plays on a running rig, which can be questioned afterwards. The figures cover these turns only. */
export async function playSession(
  rig: Rig,
  { turns }: { turns: readonly Turn[] },
  options: PlayOptions = {},
): Promise<Figures> {
  const { provider, host } = rig;
  const agent = new PlayingAgent(folderAt(host.project));
  const stallsBefore = provider.stalls;
  const played: { turn: number; record: RecordedRequest }[] = [];
  const firstRequest = provider.requests.length;
  let unfinishedTurns = 0;

  for (const [index, turn] of turns.entries()) {
    if (turn.afterPause) await provider.pause(options.pauseMs ?? 0);
    if (options.killEvery && index > 0 && index % options.killEvery === 0) {
      await host.kill();
      provider.release();
      await host.start();
    }
    agent.begin(turn);
    provider.play(agent);
    if (!(await rig.finishTurn(turn.user))) unfinishedTurns++;
    played.push(
      ...provider.requests.slice(firstRequest + played.length).map((record) => ({ turn: index + 1, record })),
    );
    await options.onTurn?.(index + 1, rig);
  }
  provider.release();

  const visible = provider.last().text;
  return {
    turns: turns.length,
    unfinishedTurns,
    edits: agent.edits,
    rereads: agent.rereads,
    userMessagesKept: turns.filter((turn) => visible.includes(turn.user)).length / turns.length,
    summariesShown: summariesIn(visible).length,
    stalls: provider.stalls - stallsBefore,
    startMs: rig.startMs,
    peakMemoryMb: host.peakMemoryMb(),
    ...requestFigures(played),
  };
}

function requestFigures(played: { turn: number; record: RecordedRequest }[]) {
  const records = played.map(({ record }) => record);
  const steps = records.filter(({ kind, status }) => kind === "agent" && status === 200);
  const background = records.filter(({ kind }) => kind !== "agent");
  const sizes = steps.map((step) => step.tokens);
  const gaps = steps.flatMap((step) => step.gapMs ?? []);
  return {
    steps: steps.length,
    backgroundCalls: background.length,
    bill: sum(records.map((record) => record.cost)),
    billAutoCache: sum(records.map((record) => record.costAutoCache)),
    billBackground: sum(background.map((record) => record.cost)),
    firstPromptTokens: sizes[0] ?? 0,
    meanPromptTokens: sum(sizes.map((size) => size / sizes.length)),
    peakPromptTokens: quantile(sizes, 1),
    cacheBusts: steps.filter((step) => !step.extendsPrevious).length,
    faults: records.flatMap((record) => record.faults),
    overflows: records.filter((record) => record.overflow).length,
    stepMs: { p50: quantile(gaps, 0.5), p99: quantile(gaps, 0.99) },
    requests: played
      .filter(({ record }) => record.cost > 0)
      .map(({ turn, record: { kind, tokens, cost, costAutoCache, extendsPrevious } }) => ({
        kind,
        turn,
        tokens,
        cost,
        costAutoCache,
        extendsPrevious,
      })),
  };
}

/** The agent's requests, for a chart. Each also bears the cost of the background calls that follow it. */
export function pointsOf({ requests }: { requests: Pick<RequestFigures, "kind" | "tokens" | "cost">[] }): Point[] {
  const points: Point[] = [];
  let earlyCost = 0;
  for (const { kind, tokens, cost } of requests) {
    if (kind === "agent") points.push({ tokens, cost: cost + (points.length === 0 ? earlyCost : 0) });
    else if (points.length === 0) earlyCost += cost;
    else (points.at(-1) as Point).cost += cost;
  }
  return points;
}

/** Brings up a rig, plays a session and cleans up. As in life, a summary takes a few agent steps to arrive. */
export function measureSession(
  session: { turns: readonly Turn[] },
  options: RigOptions & PlayOptions,
): Promise<Figures> {
  const provider = { holdSteps: 4, keepBodies: 50, ...options.provider };
  return withRig({ ...options, provider }, (rig) => playSession(rig, session, options));
}
