/** What the throwaway session is asked, the files that it reads, and what that should cost. */
import { formatTokens, sumOf } from "@magic-context/core/display";
import type { HostModel } from "../../harnesses/harness.ts";

const PARCELS = [1, 2, 3];
const LINES_IN_PARCEL = 20;
/** Some providers cache no prompt under 4,096 tokens, so the host's instructions get about 3,000 more. */
const PADDING = { lines: 220, tokens: 3500, leastWindowTokens: 32_000 };
/** On the high side. A request has the host's prompt, our guidance, the tools and the turns so far. */
const USUAL = { requests: 7, requestTokens: 6000, historianTokens: 3000, outputTokens: 4000 };

/** The engine summarises the first turn and folds it away when the third begins. The fourth shows the cache after that. */
export const PROMPTS = [
  ...PARCELS.map(
    (parcel) =>
      `Read parcel-${parcel}.txt with your tool. Work out what its two heaviest items weigh together, and give only that number.`,
  ),
  "Use no tool. Which file did I first ask about? Give only its name.",
];

/** Laid over the user's own. They leave the fold and the historian as the only things that happen. */
export const SETTINGS = {
  fold: "threshold",
  protected_tags: 2,
  dreamer: { disable: true },
  embedding: { provider: "off" },
  memory: { carry_on: { enabled: false } },
};

const linesOf = (count: number, line: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => `${line(index + 1)}\n`).join("");

const isPadded = (model: HostModel | undefined): boolean =>
  (model?.windowTokens || PADDING.leastWindowTokens) >= PADDING.leastWindowTokens;

/** Contents by name. */
export function filesFor(model: HostModel | undefined): Record<string, string> {
  const parcels = PARCELS.map((parcel) => [
    `parcel-${parcel}.txt`,
    linesOf(LINES_IN_PARCEL, (item) => `Item ${item} weighs ${100 + ((item * 37 + parcel * 11) % 89)} grams.`),
  ]);
  const shelves = linesOf(
    PADDING.lines,
    (shelf) => `Shelf ${shelf} of the depot is kept for parcels from town ${shelf}.`,
  );
  return { ...Object.fromEntries(parcels), ...(isPadded(model) && { "AGENTS.md": `# The depot\n\n${shelves}` }) };
}

/** `historian` is the model of the one background call. */
export function describeCost(title: string, model: HostModel | undefined, historian: HostModel | undefined): string {
  const sessionTokens = USUAL.requests * (USUAL.requestTokens + (isPadded(model) ? PADDING.tokens : 0));
  const parts = [
    { price: model?.price, input: sessionTokens, output: USUAL.outputTokens / 2 },
    { price: historian?.price, input: USUAL.historianTokens, output: USUAL.outputTokens / 2 },
  ];
  const dollars = sumOf(parts, ({ price, input, output }) => (price ? input * price.input + output * price.output : 0));
  const price = model?.price?.input
    ? `That is about $${Math.max(0.01, dollars / 1e6).toFixed(2)} at the listed prices if nothing is cached.`
    : model
      ? `${title} lists no price for it.`
      : "Its price is not known beforehand.";
  const other = historian && historian.id !== model?.id ? `, and a summary from ${historian.id}` : "";
  return [
    `The live check sends ${PROMPTS.length} prompts through ${title} to ${model?.id ?? "its usual model"}${other}.`,
    `Expect up to ${formatTokens(sessionTokens + USUAL.historianTokens)} tokens in and ${formatTokens(USUAL.outputTokens)} out, and more if your own instructions are long or the model thinks at length.`,
    price,
  ].join(" ");
}
