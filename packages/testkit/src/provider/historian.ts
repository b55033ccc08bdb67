export { filler, standInSummary, type TranscriptRange, transcriptRange } from "@magic-context/replay";

/** The first tags of the stand-in's compartments that a prompt shows. */
export function summariesIn(prompt: string): number[] {
  const starts = [...prompt.matchAll(/Work (?:item|from message) (\d+)/g)].map((match) => Number(match[1]));
  return [...new Set(starts)].filter((start) => start > 0);
}
