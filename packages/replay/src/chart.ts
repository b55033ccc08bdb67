import { styleText } from "node:util";
import { formatCost, formatTokens, sumOf } from "@magic-context/core/display";

/** One request. Its cost is in plain input tokens, with any background work since the last. */
export interface Point {
  tokens: number;
  cost: number;
}

const ROWS = 8;
const AXIS_COLUMNS = 8;
const WIDEST_COLUMNS = 100;
const EIGHTHS = " ▁▂▃▄▅▆▇█";

export const costOfAll = (points: readonly Point[]): number => sumOf(points, ({ cost }) => cost);
const peakOf = (values: readonly number[]): number => values.reduce((a, b) => Math.max(a, b), 0);

function spent(points: readonly Point[]): number[] {
  const totals: number[] = [];
  for (const { cost } of points) totals.push((totals.at(-1) ?? 0) + cost);
  return totals;
}

/** Each column shows the largest value that falls in it, so that no peak is hidden. */
function resample(values: readonly number[], columns: number): number[] {
  const startOf = (column: number): number => Math.floor((column * values.length) / columns);
  return Array.from({ length: columns }, (_, column) =>
    peakOf(values.slice(startOf(column), Math.max(startOf(column) + 1, startOf(column + 1)))),
  );
}

/** Two areas, told apart by texture so that colour is not needed. Ours is in front. */
function areaChart(
  title: string,
  bare: readonly number[],
  ours: readonly number[],
  columns: number,
  format = formatTokens,
): string {
  const [behind, inFront] = [resample(bare, columns), resample(ours, columns)];
  const rowTokens = peakOf([1, ...behind, ...inFront]) / ROWS;
  const rows = Array.from({ length: ROWS }, (_, row) => {
    const cells = inFront.map((value, column) => {
      const eighths = Math.min(8, Math.round((value / rowTokens - row) * 8));
      const bareFills = (behind[column] ?? 0) / rowTokens - row >= 0.5;
      if (eighths <= 0) return bareFills ? styleText("gray", "░") : " ";
      return styleText("cyan", EIGHTHS.charAt(eighths));
    });
    const label = row % 2 === 1 ? `${format((row + 1) * rowTokens)} ┤` : "│";
    return (label.padStart(AXIS_COLUMNS) + cells.join("")).trimEnd();
  });
  return [styleText("bold", title), ...rows.reverse(), "0 └".padStart(AXIS_COLUMNS) + "─".repeat(columns)].join("\n");
}

interface ChartOptions {
  width?: number;
  /** Dollars for a plain input token. With it, costs are shown in dollars, as the dashboard shows them. */
  price?: number;
  /** What the costs cover. A replay leaves out the replies, which are the same either way. */
  paidFor?: "the input" | "the session";
}

/** Prompt size and cost from the first request to the last, then the totals. Coloured only on a terminal. */
export function comparisonChart(
  bare: readonly Point[],
  ours: readonly Point[],
  { width = process.stdout.columns, price, paidFor = "the input" }: ChartOptions = {},
): string {
  const columns = Math.max(10, Math.min(width || 80, WIDEST_COLUMNS) - AXIS_COLUMNS - 1);
  const sizes = (points: readonly Point[]): number[] => points.map(({ tokens }) => tokens);
  const costText = (cost: number): string => (price ? formatCost(cost * price, "dollars") : formatTokens(cost));
  const totals = (points: readonly Point[]): string[] => [
    formatTokens(sumOf(points, ({ tokens }) => tokens / points.length)),
    formatTokens(peakOf(sizes(points))),
    costText(costOfAll(points)),
  ];
  const line = (label: string, cells: string[]): string =>
    label.padEnd(22) + cells.map((cell) => cell.padStart(13)).join("");
  const percent = Math.round(100 * (costOfAll(ours) / costOfAll(bare) - 1));
  return [
    areaChart("Prompt size, in tokens", sizes(bare), sizes(ours), columns),
    areaChart(
      `Cost so far, in ${price ? "dollars" : "plain input tokens"}`,
      spent(bare),
      spent(ours),
      columns,
      costText,
    ),
    [
      `  ${line("", ["Mean prompt", "Peak prompt", "Cost"])}`,
      `${styleText("gray", "░")} ${line("Without Magic Context", totals(bare))}`,
      `${styleText("cyan", "█")} ${line("With Magic Context", totals(ours))}`,
    ].join("\n"),
    styleText("bold", `With Magic Context ${paidFor} costs ${Math.abs(percent)}% ${percent > 0 ? "more" : "less"}.`),
  ].join("\n\n");
}
