import { describe, expect, it } from "vitest";
import { gapsIn } from "../conversation/range.ts";
import { chainOf } from "./chain.ts";

const at = (start, end, generation = 0) => ({ start, end, generation });

describe("chainOf", () => {
  it("keeps the first written of two that overlap", () => {
    expect(chainOf([at(1, 20), at(1, 25), at(21, 40)])).toEqual([at(1, 20), at(21, 40)]);
  });

  it("lets the old ones serve until the new ones are whole", () => {
    const old = [at(1, 50), at(51, 70)];
    expect(chainOf([...old, at(1, 30, 9)])).toEqual(old);
    expect(chainOf([...old, at(1, 30, 9), at(31, 50, 9), at(51, 60, 9)])).toEqual([
      at(1, 30, 9),
      at(31, 50, 9),
      at(51, 70),
    ]);
  });
});

describe("gapsIn", () => {
  it("finds what is left uncovered, within the range", () => {
    expect(gapsIn({ start: 5, end: 50 }, [at(30, 40), at(1, 9), at(60, 70)])).toEqual([
      { start: 10, end: 29 },
      { start: 41, end: 50 },
    ]);
  });
});
