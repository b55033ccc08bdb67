/** The vocabulary of an imagined commerce back end, and prose about it. */
import type { Random } from "./random.ts";

export const AREAS = "billing auth catalog shipping search reports inventory checkout accounts gateway".split(" ");
export const NOUNS =
  "invoice token order parcel coupon refund ledger webhook quota tenant cursor batch receipt carrier payout address basket voucher manifest subscription".split(
    " ",
  );
export const VERBS =
  "load parse validate merge resolve refresh encode schedule reconcile archive publish normalize reserve settle expire rank".split(
    " ",
  );
export const FIELDS =
  "amount status region currency ownerId createdAt attempts priority version weight locale checksum deadline balance".split(
    " ",
  );
const SYMPTOMS = [
  "is counted twice",
  "comes back empty",
  "is off by one",
  "goes stale",
  "loses its sign",
  "is silently dropped",
];
const OCCASIONS = [
  "after a retry",
  "under concurrent writes",
  "on the last page",
  "around midnight UTC",
  "when the cache is cold",
  "for migrated accounts",
];

export const capital = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

export const complaint = (random: Random, noun: string): string =>
  `the ${noun} ${random.pick(FIELDS)} ${random.pick(SYMPTOMS)} ${random.pick(OCCASIONS)}`;

export interface Subject {
  path: string;
  noun: string;
  symbol: string;
}

function sentence(random: Random, { path, noun, symbol }: Subject): string {
  const [field, other, verb, occasion] = [FIELDS, NOUNS, VERBS, OCCASIONS].map((words) => random.pick(words));
  return random.pick([
    `\`${symbol}\` reads ${field} before the ${other} is loaded, so ${complaint(random, noun)}.`,
    `The callers of \`${symbol}\` assume that ${field} is already set, which does not hold ${occasion}.`,
    `In ${path} we ${verb} each ${noun} separately, and nothing orders those writes.`,
    `It would be simpler to ${verb} the ${other} once and pass its ${field} down to \`${symbol}\`.`,
    `No test of \`${symbol}\` covers what happens to ${field} ${occasion}.`,
    `The ${other} code looks similar, but it checks ${field} first and is not affected.`,
    `If we ${verb} the ${noun} earlier, the ${other} path has to tolerate a missing ${field}.`,
    `That explains why ${complaint(random, noun)}, though not why it only began recently.`,
  ]);
}

export const prose = (random: Random, subject: Subject, minSentences: number, maxSentences: number): string =>
  random.some(minSentences, maxSentences, () => sentence(random, subject)).join(" ");
