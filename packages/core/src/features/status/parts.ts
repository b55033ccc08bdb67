import { clamp, sumOf } from "../../basics/numbers.ts";
import type { Entry } from "../../conversation/entry.ts";
import { argumentsText } from "../../conversation/message.ts";
import { type Section, sectionsOf } from "../../conversation/plan.ts";
import { measure, offsetOf } from "../../prompt/meter.ts";
import { recordTokens, tokensInTail } from "../../prompt/render.ts";
import type { SessionState } from "../../session/state.ts";
import { estimateTokens } from "../../text/tokens.ts";
import type { Part } from "./part-styles.ts";
import { apportion, PARTS, type Parts } from "./part-styles.ts";
import type { Seen } from "./seen.ts";

export const PART_OF_SECTION: Record<Section["part"], Part> = {
  docs: "docs",
  rules: "docs",
  profile: "profile",
  memories: "memories",
  history: "history",
  user: "history",
  bridge: "history",
  notes: "history",
  files: "history",
  "working-set": "toolCalls",
};

/** Whole numbers that add up to the prompt's size, which is the provider's last count plus what has come since. */
export function partsOf(tail: Entry[], { plan, annotations }: Seen, { meter, systemTokens }: SessionState): Parts {
  const parts = Object.fromEntries(PARTS.map((part) => [part, 0])) as Parts;
  if (!meter) return parts;
  for (const { part, tokens } of sectionsOf(plan)) parts[PART_OF_SECTION[part]] += tokens;
  let estimated = recordTokens(plan);
  for (const entry of tail) {
    const { role, calls = [] } = entry.message;
    const tokens = tokensInTail(entry, plan, annotations);
    const called = role === "tool" ? tokens : sumOf(calls, ({ input }) => estimateTokens(argumentsText(input)));
    parts.toolCalls += called;
    parts.conversation += Math.max(0, tokens - called);
    estimated += tokens;
  }
  const total = Math.round(measure(meter, estimated));
  const fixed = Math.round(clamp(offsetOf(meter), 0, total));
  const shares = apportion(
    PARTS.map((part) => parts[part]),
    total - fixed,
  );
  for (const [index, part] of PARTS.entries()) parts[part] = shares[index] ?? 0;
  parts.system = Math.round(Math.min(fixed, (systemTokens ?? fixed) * (systemTokens ? meter.scale : 1)));
  parts.tools = fixed - parts.system;
  return parts;
}
