// Coloured lines for a terminal. Every character in them is one cell wide.
import { sumOf } from "../../basics/numbers.ts";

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

export const muted = (text: string): Span => ({ text, tone: "muted" });
export const widthOf = (line: Line): number => sumOf(line, ({ text }) => text.length);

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
