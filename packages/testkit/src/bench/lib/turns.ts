import { sumOf } from "@magic-context/core/display";
import { generateSession } from "../../sessions/generate.ts";
import type { Turn } from "../../sessions/session.ts";

const TURNS_PER_SEED = 100;

/** Generated sessions, one after the other, without end. */
export function* endlessTurns(firstSeed = 1): Generator<Turn, never> {
  for (let seed = firstSeed; ; seed++) yield* generateSession({ seed, turns: TURNS_PER_SEED }).turns;
}

/** As many of those turns as make so many entries. */
export function turnsOfSize(entries: number): Turn[] {
  const turns: Turn[] = [];
  const endless = endlessTurns();
  for (let count = 0; count < entries; ) {
    const turn = endless.next().value;
    turns.push(turn);
    count += 1 + sumOf(turn.steps, ({ calls = [] }) => 1 + calls.length);
  }
  return turns;
}
