/** Makes the facts that a session is seeded with. Each has a topic and a value of its own. */
import type { Random } from "./random.ts";
import type { Fact } from "./session.ts";
import { AREAS, NOUNS } from "./words.ts";

const SETTINGS = [
  ["timeout", "ms"],
  ["page size", " rows"],
  ["upload cap", " KB"],
  ["retention period", " minutes"],
] as const;
const CHOICES = ["storage engine", "retry strategy", "wire format", "locking scheme"];
/** How someone who has forgotten a fact's wording asks for it. Each shares only the subject with the fact. */
const QUESTIONS: Record<string, (subject: string) => string> = {
  timeout: (subject) => `How long may a ${subject} call take before we give up?`,
  "page size": (subject) => `How many ${subject} results come back at once?`,
  "upload cap": (subject) => `What is the largest ${subject} file that someone may send?`,
  "retention period": (subject) => `How long do we keep ${subject} data?`,
  "storage engine": (subject) => `Which database did we pick for ${subject} records?`,
  "retry strategy": (subject) => `What did we choose for trying a failed ${subject} call again?`,
  "wire format": (subject) => `How did we decide to serialise ${subject} messages?`,
  "locking scheme": (subject) => `What did we pick to keep concurrent ${subject} writers apart?`,
};
const CODE_NAMES = "heron basalt juniper quartz marlin tundra saffron osprey cobalt lantern".split(" ");
const REASONS = [
  "it survives restarts",
  "operations already runs it",
  "the alternative needs a migration",
  "it is easier to roll back",
];

/** A question for a fact, in other words than its own. */
export function inOtherWords({ query }: Fact): string {
  const [property, ask] = Object.entries(QUESTIONS).find(([name]) => query.endsWith(` ${name}`)) ?? [];
  if (!property || !ask) throw new Error(`There is no question for "${query}".`);
  return ask(query.slice(0, -property.length - 1));
}

export class FactBook {
  readonly facts: Fact[] = [];
  #random: Random;
  #taken = new Set<string>();

  constructor(random: Random) {
    this.#random = random;
  }

  decision(turn: number, source: "user" | "assistant"): string {
    const query = this.#topic(this.#random.pick(CHOICES));
    const value = this.#codeName();
    const statement = `We are going with ${value} as the ${query}, because ${this.#random.pick(REASONS)}.`;
    return this.#add({ kind: "decision", value, statement, turn, source, query });
  }

  value(turn: number, source: Fact["source"]): string {
    const [setting, unit] = this.#random.pick(SETTINGS);
    const query = this.#topic(setting);
    const value = this.#number() + unit;
    const statement =
      source === "tool" ? `[boot] INFO effective ${query} is ${value}` : `The ${query} has to be exactly ${value}.`;
    return this.#add({ kind: "value", value, statement, turn, source, query });
  }

  /** The user replaces a fact of an earlier turn, or states a new one if there is none. */
  correction(turn: number): string {
    const candidates = this.facts.filter((fact) => !fact.superseded && fact.turn < turn);
    if (!candidates.length) return this.value(turn, "user");
    const old = this.#random.pick(candidates);
    old.superseded = true;
    const value = /^\d/.test(old.value) ? old.value.replace(/^\d+/, this.#number()) : this.#codeName();
    const statement = `Correction: the ${old.query} must be ${value}; what we had earlier is wrong.`;
    return this.#add({
      kind: "correction",
      value,
      statement,
      turn,
      source: "user",
      query: old.query,
      replaces: old.value,
    });
  }

  #add(fact: Fact): string {
    this.facts.push(fact);
    return fact.statement;
  }

  /** The range widens with each clash, so that no session is long enough to use it up. */
  #fresh(make: (clashes: number) => string): string {
    for (let clashes = 0; ; clashes++) {
      const candidate = make(clashes);
      if (this.#taken.has(candidate)) continue;
      this.#taken.add(candidate);
      return candidate;
    }
  }

  #topic(property: string): string {
    return this.#fresh(
      (clashes) =>
        `${this.#random.pick(AREAS)} ${this.#random.pick(NOUNS)} ${clashes > 9 ? `v${clashes} ` : ""}${property}`,
    );
  }

  #number(): string {
    return this.#fresh((clashes) => String(this.#random.int(10_000, 99_999 + clashes)));
  }

  #codeName(): string {
    return this.#fresh(() => `${this.#random.pick(CODE_NAMES)}-${this.#random.hex(4)}`);
  }
}
