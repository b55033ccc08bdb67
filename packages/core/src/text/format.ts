export const formatTag = (tag: number): string => `§${tag}§`;

export const formatRange = (start: number, end: number): string =>
  start === end ? formatTag(start) : `${formatTag(start)}-${formatTag(end)}`;

/** The local calendar date, as in 2026-03-14. */
export function formatDate(timeMs: number): string {
  return new Date(timeMs - new Date(timeMs).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** 950, 12.4k, 130k, 1.25M. */
export function formatTokens(tokens: number): string {
  const rounded = Number(Math.round(tokens).toPrecision(3));
  if (Math.abs(rounded) >= 1e6) return `${rounded / 1e6}M`;
  return Math.abs(rounded) >= 1e3 ? `${Number((rounded / 1e3).toFixed(1))}k` : String(rounded);
}

export const plural = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;

export function countLines(text: string): number {
  let lines = 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}
