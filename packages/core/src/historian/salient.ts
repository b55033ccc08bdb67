import { opening } from "../text/clip.ts";
import { estimateTokens } from "../text/tokens.ts";

const LINE_CHARS = 200;
const ALARMING = /\b(error|fail(ed|ure)?|fatal|panic|exception|denied|not found|cannot)\b|[✗×]/i;

/** Lines of one kind share their punctuation, whatever their words and numbers. */
const shapeOf = (line: string): string =>
  line
    .slice(0, 60)
    .replace(/[\p{L}\p{N}]+/gu, "w")
    .replace(/\s+/g, " ")
    .slice(0, 10);

/** The lines of a tool's output that say most: its ends, its errors, and those unlike the rest. */
export function salientLines(output: string, budgetTokens: number): string {
  const lines = output
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => opening(line, LINE_CHARS));
  const kinds = Map.groupBy(lines, shapeOf);
  const weights = lines.map((line, index) => {
    const isEnd = index === 0 || index === lines.length - 1;
    return 2 / (kinds.get(shapeOf(line))?.length ?? 1) + (ALARMING.test(line) ? 1.5 : 0) + (isEnd ? 1 : 0);
  });
  const chosen = new Set<number>();
  let left = budgetTokens;
  for (const index of [...lines.keys()].sort((a, b) => (weights[b] ?? 0) - (weights[a] ?? 0))) {
    left -= estimateTokens(lines[index] ?? "") + 1;
    if (left < 0 && chosen.size > 0) break;
    chosen.add(index);
  }
  return lines
    .flatMap((line, index) => (chosen.has(index) ? line : chosen.has(index - 1) || index === 0 ? "…" : []))
    .join("\n");
}
