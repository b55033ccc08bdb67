// What every view of a status shares. It imports nothing of the store, so that a browser can load it too.

import type { CostUnit } from "../../store/requests.ts";
import { formatTokens } from "../../text/format.ts";
import { PART_STYLES, PARTS } from "./part-styles.ts";
import { muted, type Span, type Tone } from "./spans.ts";
import type { Status } from "./status.ts";

const NEAR_THRESHOLD_SHARE = 0.9;
const HISTORIAN_TONES = { idle: "text", running: "success", failing: "error", off: "muted" } as const;

interface Slice {
  label: string;
  color: string;
  tokens: number;
  percent: string;
}

export const formatPercent = (share: number): string =>
  share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;

export const formatCost = (cost: number, unit: CostUnit): string =>
  unit === "dollars" ? `$${cost.toFixed(2)}` : `${formatTokens(cost)} tokens`;

/** Usage against the threshold, and tokens against the window. */
export function headerOf({ promptTokens, limits }: Status): { left: Span; right: Span } {
  const { windowTokens, thresholdTokens } = limits;
  const text = `${formatPercent(promptTokens / windowTokens)} / ${formatPercent(thresholdTokens / windowTokens)}`;
  return {
    left: { text, tone: promptTokens >= thresholdTokens * NEAR_THRESHOLD_SHARE ? "warning" : "text" },
    right: muted(`${formatTokens(promptTokens)} / ${formatTokens(windowTokens)}`),
  };
}

/** Parts that hold nothing are left out, but for Conversation. */
export function legendOf({ parts, promptTokens }: Pick<Status, "parts" | "promptTokens">): Slice[] {
  return PARTS.filter((part) => parts[part] > 0 || part === "conversation").map((part) => ({
    ...PART_STYLES[part],
    ...(part === "system" && parts.tools === 0 && { label: "System and tools" }),
    tokens: parts[part],
    percent: formatPercent(parts[part] / (promptTokens || 1)),
  }));
}

/** As in "$1.20 (38%)". A loss shows as one. */
export function savingOf({ cost: { ours, bare, unit } }: Pick<Status, "cost">): string {
  const share = (bare - ours) / (bare || 1);
  const amount = formatCost(Math.abs(bare - ours), unit);
  if (Math.abs(share) < 0.005 || amount === formatCost(0, unit)) return "none yet";
  // Beside a bill that is still next to nothing, one background call would make a share of thousands of percent.
  if (ours > 2 * bare) return `-${amount}`;
  return `${share < 0 ? "-" : ""}${amount} (${formatPercent(share)})`;
}

export const historianTone = ({ state }: Status["historian"]): Tone => HISTORIAN_TONES[state];

/** The labelled figures that stand under the legend. */
export const figuresOf = (status: Status): [label: string, value: Span][] => [
  ["Historian", { text: status.historian.state, tone: historianTone(status.historian) }],
  ["Compartments", { text: String(status.compartments) }],
  ["Memories", { text: String(status.memories) }],
  ["Queued drops", { text: String(status.queuedDrops.count) }],
  ["Notes", { text: String(status.notes) }],
  ["Total tokens", { text: formatTokens(status.totalTokens) }],
  ["Est. saving", { text: savingOf(status), tone: status.cost.bare > status.cost.ours ? "success" : "text" }],
];
