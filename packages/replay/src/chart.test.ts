import { stripVTControlCharacters } from "node:util";
import { expect, it } from "vitest";
import { comparisonChart } from "./chart.ts";

const points = (sizes: number[]) => sizes.map((tokens) => ({ tokens, cost: tokens / 10 }));
const chart = (bare: number[], ours: number[], width = 80) =>
  stripVTControlCharacters(comparisonChart(points(bare), points(ours), { width }));

it("keeps a single peak among many requests in sight, within the width", () => {
  const lines = chart(Array(200_000).fill(1000).with(77_777, 80_000), Array(200_000).fill(500), 70).split("\n");
  expect(lines[1]).toMatch(/^ +80k ┤ +░$/);
  expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(70);
});

it("says so when the plugin costs more", () => {
  expect(chart([1000], [1200])).toContain("costs 20% more");
  expect(chart([1000], [400])).toContain("costs 60% less");
});

it("shows costs in dollars when it is given a price", () => {
  const text = stripVTControlCharacters(comparisonChart(points([20_000_000]), points([5_000_000]), { price: 3e-6 }));
  expect(text).toMatch(/in dollars\n +\$6\.00 ┤/);
  expect(text).toMatch(/With Magic Context +5M +5M +\$1\.50/);
});
