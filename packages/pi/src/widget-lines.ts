import type { Theme } from "@earendil-works/pi-coding-agent";
import { collapsedLinesOf } from "@magic-context/core/status/layout";
import {
  barLine,
  clipped,
  factSpans,
  flow,
  headerSpans,
  type Line,
  legendItems,
  muted,
  type Span,
  widthOf,
} from "@magic-context/core/status/spans";
import type { Status } from "@magic-context/core/status/status";

/** Below this the legend and the facts would take too many rows. */
const LEAST_FULL_WIDTH = 70;

export function widgetLines(status: Status, width: number, collapsed: boolean): Line[] {
  const { left, right } = headerSpans(status);
  const gap = { text: "  " };
  const top = [left, gap, ...barLine(status, width - widthOf([left, gap, gap, right]), "━"), gap, right];
  const facts = factSpans(status).map(([label, value]) => [label, { text: " " }, value]);
  const brief = collapsedLinesOf(status).map((text) => [muted(text)]);
  const below =
    collapsed || width < LEAST_FULL_WIDTH
      ? flow(brief, " · ", width)
      : [...flow(legendItems(status), "  ", width), ...flow(facts, " · ", width)];
  // Pi stops at a line that is wider than the terminal.
  return [top, ...below].map((line) => clipped(line, width));
}

/** Pi 0.74 can paint only its theme's colours. */
export function paint({ text, tone = "text", color }: Span, theme: Theme): string {
  if (!color) return theme.fg(tone, text);
  const rgb = [...Buffer.from(color.slice(1), "hex")];
  const cube = 16 + rgb.reduce((index, level) => index * 6 + Math.max(0, Math.round((level - 55) / 40)), 0);
  return `\x1b[38;${theme.getColorMode() === "truecolor" ? `2;${rgb.join(";")}` : `5;${cube}`}m${text}\x1b[39m`;
}
