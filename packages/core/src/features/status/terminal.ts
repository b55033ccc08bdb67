// The three ways in which a terminal shows a status: a sidebar, a wide strip, and a dialog.
import { formatTokens, plural } from "../../text/format.ts";
import { figuresOf, headerOf, historianTone, legendOf } from "./layout.ts";
import { apportion } from "./part-styles.ts";
import { clipped, flow, type Line, muted, spread, widthOf } from "./spans.ts";
import type { Status } from "./status.ts";
import { detailLines, usageLines } from "./text.ts";

export const TITLE = "Magic Context";
/** Below this a strip's legend and figures would take too many rows. */
const LEAST_FULL_WIDTH = 70;

/** It fills `width` exactly. Where there is room, each part that holds anything has a cell. */
export function barOf(status: Pick<Status, "parts" | "promptTokens">, width: number, cell = "▇"): Line {
  const slices = legendOf(status).filter(({ tokens }) => tokens > 0);
  const least = width >= slices.length ? 1 : 0;
  const sizes = slices.map(({ tokens }) => tokens);
  const shares = apportion(sizes, Math.max(0, width - least * slices.length));
  return slices.map(({ color }, index) => ({ text: cell.repeat(least + (shares[index] ?? 0)), color }));
}

const legendItems = (status: Status): Line[] =>
  legendOf(status).map(({ label, color, tokens }) => [
    { text: "■ ", color },
    muted(`${label} `),
    { text: formatTokens(tokens) },
  ]);

/** What is under the bar of a collapsed view. Each fits 36 columns. */
const briefItems = ({ historian, memories, compartments, queuedDrops, notes }: Status): Line[] => [
  [muted("Historian "), { text: historian.state, tone: historianTone(historian) }],
  [muted(plural(memories, "memory", "memories"))],
  [muted(`${compartments} comp. · ${plural(queuedDrops.count, "drop")} · ${plural(notes, "note")}`)],
];

export function sidebarHeader(status: Status | undefined, width: number, collapsed: boolean): Line[] {
  const title: Line = [{ text: `${collapsed ? "▶" : "▼"} ` }, { text: TITLE, bold: true }];
  if (!status) return [title];
  const { left, right } = headerOf(status);
  return [title, spread([left], [right], width)];
}

export function sidebarBody(status: Status, width: number, collapsed: boolean): Line[] {
  if (collapsed) return [barOf(status, width), ...briefItems(status)];
  const legend = legendOf(status).map(({ label, color, tokens, percent }) =>
    spread([{ text: "■ ", color }, muted(label)], [{ text: formatTokens(tokens) }, muted(percent.padStart(5))], width),
  );
  const figures = figuresOf(status).map(([label, value]) => spread([muted(label)], [value], width));
  return [barOf(status, width), ...legend, [], ...figures];
}

/** No line is wider than `width`. */
export function stripLines(status: Status, width: number, collapsed: boolean): Line[] {
  const { left, right } = headerOf(status);
  const gap = { text: "  " };
  const top = [left, gap, ...barOf(status, width - widthOf([left, gap, gap, right]), "━"), gap, right];
  const figures = figuresOf(status).map(([label, value]) => [muted(`${label} `), value]);
  const below =
    collapsed || width < LEAST_FULL_WIDTH
      ? flow(briefItems(status), " · ", width)
      : [...flow(legendItems(status), "  ", width), ...flow(figures, " · ", width)];
  return [top, ...below].map((line) => clipped(line, width));
}

function labelled(text: string): Line {
  const valueStart = text.indexOf(": ") + 1;
  return [muted(text.slice(0, valueStart)), { text: text.slice(valueStart) }];
}

export const dialogLines = (status: Status, width: number, now: number): Line[] => [
  ...usageLines(status).map(labelled),
  [],
  barOf(status, width),
  ...flow(legendItems(status), "   ", width),
  [],
  ...detailLines(status, now).map(labelled),
];
