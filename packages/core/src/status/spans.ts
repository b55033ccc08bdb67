// A status as coloured lines for a terminal. Every character in them is one cell wide.
import { formatTokens } from "../text/format.ts";
import { sumOf } from "../text/numbers.ts";
import { barOf, headerOf, legendOf, type Row, rowsOf } from "./layout.ts";
import type { Status } from "./status.ts";

/** Each host finds these in the user's theme. */
export type Tone = "text" | "muted" | "success" | "warning" | "error";

export interface Span {
  text: string;
  tone?: Tone;
  /** As "#rrggbb", in place of a tone. */
  color?: string;
  bold?: boolean;
}
export type Line = Span[];

const NEAR_THRESHOLD_SHARE = 0.9;
const HISTORIAN_TONES: Record<Status["historian"]["state"], Tone> = {
  idle: "text",
  running: "success",
  failing: "error",
  off: "muted",
};

export const muted = (text: string): Span => ({ text, tone: "muted" });
export const widthOf = (line: Line): number => sumOf(line, ({ text }) => text.length);
export const historianTone = ({ historian }: Status): Tone => HISTORIAN_TONES[historian.state];

/** Cuts off what does not fit. */
export const clipped = (line: Line, width: number): Line =>
  line.map((span, index) => ({
    ...span,
    text: span.text.slice(0, Math.max(0, width - widthOf(line.slice(0, index)))),
  }));

/** One at each edge. The left gives way. */
export function spread(left: Line, right: Line, width: number): Line {
  const kept = clipped(left, width - widthOf(right) - 1);
  return [...kept, { text: " ".repeat(Math.max(0, width - widthOf(kept) - widthOf(right))) }, ...right];
}

/** As many items to a line as fit. */
export function flow(items: readonly Line[], separator: string, width: number): Line[] {
  const lines: Line[] = [];
  for (const item of items) {
    const last = lines.at(-1);
    if (last && widthOf(last) + separator.length + widthOf(item) <= width) last.push(muted(separator), ...item);
    else lines.push([...item]);
  }
  return lines;
}

export function headerSpans(status: Status): { left: Span; right: Span } {
  const { left, right } = headerOf(status);
  const isNear = status.promptTokens >= status.limits.ceilingTokens * NEAR_THRESHOLD_SHARE;
  return { left: { text: left, tone: isNear ? "warning" : "text" }, right: muted(right) };
}

export const barLine = (status: Status, width: number, cell = "▇"): Line =>
  barOf(status, width).map(({ color, cells }) => ({ text: cell.repeat(cells), color }));

export const legendItems = (status: Status): Line[] =>
  legendOf(status).map(({ label, color, tokens }) => [
    { text: "■ ", color },
    muted(`${label} `),
    { text: formatTokens(tokens) },
  ]);

export function factSpans(status: Status): [label: Span, value: Span][] {
  const toneOf = ([label, value]: Row): Tone => {
    if (label === "Historian") return historianTone(status);
    return label === "Est. saving" && /^[$\d]/.test(value) ? "success" : "text";
  };
  return rowsOf(status).map((row) => [muted(row[0]), { text: row[1], tone: toneOf(row) }]);
}
