import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { InputError } from "../basics/errors.ts";
import { formatTags, parseRanges } from "./range.ts";

const tagsIn = (text, last) =>
  parseRanges(text, last).flatMap(({ start, end }) => Array.from({ length: end - start + 1 }, (_, i) => start + i));

describe("parseRanges", () => {
  it.each(["3-5,9", "§3§-§5§, §9§", "[3 – 5; 9]", "3..5 9", "3 to 5,9,"])("reads %s", (text) => {
    expect(tagsIn(text, 10)).toEqual([3, 4, 5, 9]);
  });

  it.each(["1-999999999", "5-3", "0", "", "all", "1.5", "-3"])("refuses %j", (text) => {
    expect(() => parseRanges(text, 10)).toThrow(InputError);
  });

  it("reads back what formatTags writes", () => {
    const tags = fc
      .uniqueArray(fc.integer({ min: 1, max: 40 }), { minLength: 1 })
      .map((some) => some.sort((a, b) => a - b));
    fc.assert(
      fc.property(tags, (some) => void expect(tagsIn(formatTags(some), 40)).toEqual(some)),
      { seed: 1 },
    );
  });

  it("gives tags of the session or an input error, whatever the text", () => {
    const check = (text) => {
      try {
        return tagsIn(text, 50).every((tag) => tag >= 1 && tag <= 50);
      } catch (error) {
        return error instanceof InputError;
      }
    };
    fc.assert(fc.property(fc.string({ unit: fc.constantFrom(..."0123459-, §.e") }), check), { seed: 2, numRuns: 1000 });
  });
});
