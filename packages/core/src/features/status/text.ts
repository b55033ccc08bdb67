import type { Limits } from "../../prompt/budgets.ts";
import { opening } from "../../text/clip.ts";
import { formatTokens, plural } from "../../text/format.ts";
import { formatCost, formatPercent, legendOf, savingOf } from "./layout.ts";
import type { Status } from "./status.ts";

export const NO_STATUS = "This session has made no request yet, so there is nothing to measure.";
const ERROR_CHARS = 200;

const WINDOW_SOURCES: Record<Limits["source"], string> = {
  setting: "from context_limit",
  host: "from the host",
  learnt: "learnt from the provider's error",
  assumed: "assumed",
};

const MISS_CAUSES: Record<string, string> = {
  start: "First request",
  idle: "Cache expired while idle",
  model: "Model changed",
  system: "System prompt or tools changed",
  cost: "Fold: cheaper than carrying on",
  length: "Fold: over 1,000 short messages",
  threshold: "Fold: threshold reached",
  flush: "Fold: /ctx-flush",
  compaction: "The host compacted",
  undo: "Undo, branch or retry",
  provider: "Provider missed a prompt that we had not changed",
};

export const missText = (cause: string): string => MISS_CAUSES[cause] ?? "Fold: to make the request acceptable";

function cacheText({ cacheExpiresAt: expiresAt }: Status, now: number): string {
  if (expiresAt === undefined) return "lifetime unknown";
  const seconds = Math.ceil((expiresAt - now) / 1000);
  return seconds <= 0 ? "expired" : `warm for ${seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min`}`;
}

export function usageLines(status: Status): string[] {
  const { promptTokens, limits } = status;
  const ofWindow = (tokens: number): string =>
    `${formatTokens(tokens)} tokens, ${formatPercent(tokens / limits.windowTokens)} of the window`;
  return [
    `Context: ${ofWindow(promptTokens)}${status.measured ? "" : " (estimated)"}`,
    `Threshold: ${ofWindow(limits.thresholdTokens)}`,
    `Window: ${formatTokens(limits.windowTokens)} tokens for ${status.model}, ${WINDOW_SOURCES[limits.source]}`,
  ];
}

export function detailLines(status: Status, now: number): string[] {
  const { historian, hitShare, lastMiss, cost, queuedDrops, background, roughStretches } = status;
  const price = (amount: number): string => formatCost(amount, cost.unit);
  // A provider's error may hold control characters, which a terminal would obey.
  const because = (error = ""): string => error && ` (${opening(error, ERROR_CHARS).replace(/\p{Cc}/gu, " ")})`;
  const hits = hitShare ? `${formatPercent(hitShare)} of prompt tokens hit` : "no hits reported";
  const jobs = status.jobs.map(({ name, error }) => `${name} ${error ? "failed" : "running"}${because(error)}`);
  return [
    `Queued drops: ${queuedDrops.count}${queuedDrops.count ? ` (${formatTokens(queuedDrops.tokens)} tokens)` : ""}`,
    `Compartments: ${status.compartments}${roughStretches ? `; /ctx-session-upgrade would redo ${plural(roughStretches, "rough stretch", "rough stretches")}` : ""}`,
    `Memories: ${status.memories}. Notes: ${status.notes}. Preserved attachments: ${status.preservedAttachments}`,
    `Cache: ${cacheText(status, now)}; ${hits}`,
    ...(lastMiss ? [`Last miss: request ${lastMiss.number}. ${missText(lastMiss.miss)}`] : []),
    `Historian: ${historian.state}${because(historian.error)}`,
    `Other jobs: ${jobs.join("; ") || "none running"}`,
    "",
    `Total tokens: ${formatTokens(status.totalTokens)} in ${plural(status.requests, "request")}, with ${plural(status.folds, "fold")}`,
    `Background spend: ${formatTokens(background.tokens)} tokens in ${plural(background.calls, "call")}`,
    `Cost: ${price(cost.ours)} with background work; about ${price(cost.bare)} without Magic Context`,
    `Estimated saving: ${savingOf(status)}`,
    ...status.hints.flatMap((hint) => ["", hint]),
  ];
}

/** Plain lines that read the same in a notice or a web page, whatever the font. */
export function statusText(status: Status, now: number): string {
  const legend = legendOf(status).map(
    ({ label, tokens, percent }) => `- ${label}: ${formatTokens(tokens)} (${percent})`,
  );
  return [...usageLines(status), "", ...legend, "", ...detailLines(status, now)].join("\n");
}
