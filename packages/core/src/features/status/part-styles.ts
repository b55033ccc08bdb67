// The parts that a prompt is shown in.
import { sumOf } from "../../basics/numbers.ts";

/** In the prompt's order. The colours tell apart on a light or a dark ground. */
export const PART_STYLES = {
  system: { label: "System", color: "#8b93a7" },
  tools: { label: "Tool definitions", color: "#b48ead" },
  docs: { label: "Docs", color: "#4bb3c4" },
  profile: { label: "Profile", color: "#e0789c" },
  memories: { label: "Memories", color: "#4fae7f" },
  history: { label: "History", color: "#e0a63f" },
  conversation: { label: "Conversation", color: "#e2795b" },
  toolCalls: { label: "Tool calls", color: "#6a8ae8" },
} as const;

export type Part = keyof typeof PART_STYLES;

export type Parts = Record<Part, number>;

export const PARTS = Object.keys(PART_STYLES) as Part[];

/** Whole numbers in proportion to `sizes` that add up to `total`. A size of zero gets nothing. */
export function apportion(sizes: readonly number[], total: number): number[] {
  const sum = sumOf(sizes, (size) => size) || 1;
  let reached = 0;
  return sizes.map((size) => {
    const start = Math.round((reached / sum) * total);
    reached += size;
    return Math.round((reached / sum) * total) - start;
  });
}
