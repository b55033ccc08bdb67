/** One run of a generated session, and what is left of its facts afterwards. */
import { type Figures, playSession } from "../../hosts/play.ts";
import { type RigOptions, withRig } from "../../hosts/rig.ts";
import { inOtherWords } from "../../sessions/facts.ts";
import type { Fact, Session } from "../../sessions/session.ts";
import type { LiveModel } from "./live-model.ts";

/** A pause must outlast the cache's lifetime in real time, and no ordinary step may. */
const CACHE_SECONDS = 4;
const PAUSE_MS = CACHE_SECONDS * 1000 + 200;

export interface Run extends Figures {
  /** Without the pauses and the host's start. */
  seconds: number;
  /** Of the facts that no later one corrected. */
  facts: {
    seeded: number;
    visible: number;
    /** Neither visible, nor found by a search in the fact's own words. */
    lost: Fact[];
    /** Neither visible, nor found by one search in other words. */
    missed: Fact[];
    answered?: number;
  };
}

/** Spreads pauses evenly, so that their number does not depend on how short a shape's turns are. */
export function withPauses(session: Session, count: number): Session {
  const stretchOf = (turn: number): number => Math.floor((turn * (count + 1)) / session.turns.length);
  const turns = session.turns.map((turn, index) => ({
    ...turn,
    afterPause: index > 0 && stretchOf(index) > stretchOf(index - 1),
  }));
  return { ...session, turns };
}

export function runSession(session: Session, options: RigOptions, live?: LiveModel): Promise<Run> {
  const pauseMs = options.plugin ? PAUSE_MS : 0;
  // Waiting for a live model is no pause of the user's, so then only the provider knows of pauses.
  const cache = live ? {} : { cache_ttl: `${CACHE_SECONDS}s` };
  const settings = options.plugin ? { embedding: { provider: "off" }, ...cache, ...options.settings } : undefined;
  const provider = { holdSteps: 4, keepBodies: 50, respond: live?.respond };

  return withRig({ ...options, settings, provider }, async (rig) => {
    const startedAtMs = performance.now();
    const figures = await playSession(rig, session, { pauseMs });
    const pausedMs = pauseMs * session.turns.filter(({ afterPause }) => afterPause).length;
    const seconds = (performance.now() - startedAtMs - pausedMs) / 1000;

    const { text: prompt } = await rig.say("Where do we stand?");
    const seeded = session.facts.filter(({ superseded }) => !superseded);
    const hidden = seeded.filter(({ value }) => !prompt.includes(value));
    const notFoundBy = async (queryOf: (fact: Fact) => string): Promise<Fact[]> => {
      const unfound: Fact[] = [];
      for (const fact of hidden) {
        const hits = options.plugin ? await rig.callTool("ctx_search", { query: queryOf(fact) }) : "";
        if (!hits.includes(fact.value)) unfound.push(fact);
      }
      return unfound;
    };
    const missed = await notFoundBy(inOtherWords);
    const lost = await notFoundBy(({ query }) => query);
    const answered = await live?.countAnswered(prompt, seeded);
    return {
      ...figures,
      seconds,
      facts: { seeded: seeded.length, visible: seeded.length - hidden.length, lost, missed, answered },
    };
  });
}
