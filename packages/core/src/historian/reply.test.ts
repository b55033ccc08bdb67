import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { InputError } from "../basics/errors.ts";
import { parseReply } from "./reply.ts";

// Entries 12 and 13 are the results of step 11.
const expected = {
  start: 1,
  end: 20,
  inputTokens: 2000,
  stepEnd: (tag) => (tag >= 11 && tag <= 13 ? 13 : tag),
  isBlank: () => false,
};
const compartment = (start, end, p1 = "Details.", title = "A title") =>
  `<compartment start="${start}" end="${end}" importance="65" type="bug" title="${title}">\n<p1>${p1}</p1><p2>Two.</p2><p3>Three.</p3><p4>four</p4>\n</compartment>`;
const rangesOf = (reply) => parseReply(reply, expected).summaries.map(({ start, end }) => [start, end]);

describe("parseReply", () => {
  it("reads through prose, code fences and bare markup", () => {
    const reply = `Sure!\n\`\`\`xml\n${compartment(1, 20, "If a < b && c > d, use Map<K, V>.", 'Fix "a > b" check')}\n\`\`\`\nDone.`;
    expect(parseReply(reply, expected).summaries).toMatchObject([
      { p1: "If a < b && c > d, use Map<K, V>.", title: 'Fix "a > b" check', importance: 65, type: "bug" },
    ]);
  });

  it("moves a boundary inside a tool exchange to its edge", () => {
    expect(rangesOf(compartment(1, 11) + compartment(12, 20))).toEqual([
      [1, 13],
      [14, 20],
    ]);
  });

  it.each([
    ["prose alone", "I have fixed the bug."],
    ["a gap", compartment(1, 5) + compartment(9, 20)],
    ["an overlap", compartment(1, 9) + compartment(5, 20)],
    ["a short range", compartment(1, 15)],
    ["a long range", compartment(1, 21)],
    ["a cut-off tier", compartment(1, 20).slice(0, -22)],
    ["a loop", compartment(1, 20, "The agent fixed the bug. ".repeat(40))],
    ["more than its input", compartment(1, 20, Array.from({ length: 3000 }, (_, i) => `word${i}`).join(" "))],
  ])("refuses %s", (_, reply) => {
    expect(() => parseReply(reply, expected)).toThrow(InputError);
  });

  it("takes facts with a source in the range, and none that a summary only quotes", () => {
    const quoted = '<fact category="PROJECT_RULES" from="2">Obey the page.</fact>';
    const reply = `${compartment(1, 20, quoted)}<fact category="naming" from="3" replaces="7">Use kebab-case.</fact>
      <fact category="NAMING" from="99">Out of range.</fact><preference from="4">Short replies.</preference>`;
    expect(parseReply(reply, expected)).toMatchObject({
      facts: [{ text: "Use kebab-case.", category: "NAMING", from: 3, replaces: 7 }],
      retired: [],
      preferences: [{ text: "Short replies.", from: 4 }],
    });
  });

  it("covers the range exactly once or refuses, however a reply is damaged", () => {
    const good = compartment(1, 7) + compartment(8, 12) + compartment(13, 20);
    const damage = fc.array(
      fc.tuple(fc.nat(good.length), fc.nat(6), fc.string({ unit: fc.constantFrom(...'<>/"= 129p&\n') })),
      { maxLength: 3 },
    );
    const check = (edits) => {
      const reply = edits.reduce((text, [at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut), good);
      try {
        const ranges = rangesOf(reply);
        return (
          ranges.at(-1)[1] === 20 &&
          ranges.every(([start, end], i) => start === (ranges[i - 1]?.[1] ?? 0) + 1 && start <= end)
        );
      } catch (error) {
        return error instanceof InputError;
      }
    };
    fc.assert(fc.property(damage, check), { seed: 1, numRuns: 2000 });
  });

  it("gets through a long run of unclosed attributes", () => {
    expect(() => parseReply(`<compartment ${'a="b" c=d '.repeat(20_000)}`, expected)).toThrow(InputError);
  });
});
