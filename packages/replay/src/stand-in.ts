// A historian for replays and tests. Its summaries say nothing, but have the length of real ones.
export interface TranscriptRange {
  first: number;
  last: number;
}

const TIER_TOKENS = [300, 120, 40, 12];
const ENTRIES_PER_COMPARTMENT = 20;

export function transcriptRange(prompt: string): TranscriptRange | undefined {
  const match = /<transcript first="(\d+)" last="(\d+)"/.exec(prompt);
  return match ? { first: Number(match[1]), last: Number(match[2]) } : undefined;
}

/** Filler of a given length that names `item`, so that a test can find it in a prompt. */
export function filler(tokens: number, item = 0): string {
  const length = tokens * 3.5;
  let text = "";
  for (let i = 0; text.length < length; i++) text += `Work item ${item}.${i} was examined, changed and checked. `;
  return text.slice(0, length).trim();
}

export function standInSummary({ first, last }: TranscriptRange): string {
  const entries = last - first + 1;
  const count = Math.max(1, Math.round(entries / ENTRIES_PER_COMPARTMENT));
  const startOf = (index: number): number => first + Math.floor((index * entries) / count);
  return Array.from({ length: count }, (_, index) => {
    const start = startOf(index);
    const range = `start="${start}" end="${startOf(index + 1) - 1}"`;
    return [
      `<compartment ${range} importance="${30 + ((start * 7) % 60)}" type="feature" title="Work from message ${start}">`,
      ...TIER_TOKENS.map((tokens, tier) => `<p${tier + 1}>${filler(tokens, start)}</p${tier + 1}>`),
      "</compartment>",
    ].join("\n");
  }).join("\n");
}
