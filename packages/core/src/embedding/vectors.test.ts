import { expect, it } from "vitest";
import { sumOf } from "../basics/numbers.ts";
import { quantise, signScorer } from "./vectors.ts";

it.each([5, 32, 43, 384])(
  "scores signs as the sum of the query's values where they are set (%i dimensions)",
  (size) => {
    const vectorOf = (step: number): number[] => Array.from({ length: size }, (_, index) => ((index * step) % 17) - 8);
    const query = vectorOf(3);
    const stored = [5, 7, 11].map(vectorOf);
    const scores = new Float32Array(stored.length);
    const count = signScorer(query)(Buffer.concat(stored.map((values) => quantise(values).signs)), scores);
    const expected = stored.map((values) =>
      sumOf([...query.entries()], ([at, own]) => ((values[at] ?? 0) > 0 ? own : 0)),
    );
    expect([count, [...scores]]).toEqual([3, expected]);
  },
);
