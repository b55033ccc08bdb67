import { estimateTokens } from "./tokens.ts";

/** A slice that never splits a surrogate pair, which providers refuse. */
export function sliceWhole(text: string, start: number, end = text.length): string {
  const edge = (index: number): number => ((text.charCodeAt(index) & 0xfc00) === 0xdc00 ? index - 1 : index);
  return text.slice(Math.max(0, edge(start)), edge(end));
}

/** The start of `text` on one line. */
export function opening(text: string, chars: number): string {
  const line = sliceWhole(text, 0, chars * 2)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > chars || text.length > chars * 2 ? `${sliceWhole(line, 0, chars)}…` : line;
}

/** The longest of `cut(chars)`, roughly, that costs at most `tokens`. Density varies, so one guess is not enough. */
function fit(length: number, tokens: number, cut: (chars: number) => string): string {
  for (let chars = Math.min(length, Math.floor(tokens * 6)); ; ) {
    const candidate = cut(Math.max(0, chars));
    const cost = estimateTokens(candidate);
    if (cost <= tokens || chars <= 0) return candidate;
    chars = Math.floor(chars * Math.min(0.95, tokens / cost));
  }
}

export const headWithin = (text: string, tokens: number): string =>
  fit(text.length, tokens, (chars) => sliceWhole(text, 0, chars));

/** Keeps both ends. `gap` words what is missing, given its offset and length in characters. */
export function clipMiddle(
  text: string,
  tokens: number,
  gap: (offset: number, chars: number) => string,
  tailShare = 0.3,
): string {
  return fit(text.length, tokens, (chars) => {
    if (chars >= text.length) return text;
    const head = sliceWhole(text, 0, Math.ceil(chars * (1 - tailShare)));
    const tail = sliceWhole(text, text.length - Math.floor(chars * tailShare));
    return `${head}${gap(head.length, text.length - head.length - tail.length)}${tail}`;
  });
}
