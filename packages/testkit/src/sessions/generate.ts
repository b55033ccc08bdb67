/** Seeded coding sessions of several shapes. */
import { stringsIn, tokensOf } from "../provider/request.ts";
import type { Call, Step } from "../provider/script.ts";
import { FactBook } from "./facts.ts";
import { Random } from "./random.ts";
import { Repository, type SourceFile } from "./repository.ts";
import type { Session, Turn } from "./session.ts";
import { capital, complaint, FIELDS, prose } from "./words.ts";

export const SHAPES = [
  "mixed",
  "edit-loop",
  "investigation",
  "one-prompt",
  "chat",
  "tool-spam",
  "corrections",
] as const;
export type Shape = (typeof SHAPES)[number];

export interface SessionOptions {
  seed?: number;
  shape?: Shape;
  /** 20 by default, unless `tokens` is given. A one-prompt session always has one. */
  turns?: number;
  /** Goes on until the conversation is at least this large. */
  tokens?: number;
  /** The steps of a one-prompt session: 300 by default, unless `tokens` is given. */
  steps?: number;
  /** The share of turns that follow a pause. 0.08 by default. */
  pauses?: number;
}

type Activity = "change" | "investigate" | "discuss" | "spam";

const ACTIVITIES: Record<Exclude<Shape, "one-prompt">, Activity[]> = {
  mixed: ["change", "change", "change", "change", "investigate", "investigate", "discuss", "discuss", "spam"],
  "edit-loop": ["change"],
  investigation: ["investigate"],
  chat: ["discuss"],
  "tool-spam": ["spam"],
  corrections: ["change", "discuss", "discuss", "investigate"],
};

const sizeOf = (steps: readonly Step[]): number =>
  steps.reduce((sum, step) => sum + tokensOf(stringsIn(step).join("\n")) + 30 * (step.calls?.length ?? 0), 0);

export function generateSession(options: SessionOptions = {}): Session {
  const { seed = 1, shape = "mixed", tokens: wantedTokens = Infinity, pauses = 0.08 } = options;
  const isSizedByTokens = options.tokens !== undefined;
  const author = new Author(new Random(seed), shape);
  const turns: Turn[] = [];
  let tokens = 0;
  const wantedTurns = shape === "one-prompt" ? 1 : (options.turns ?? (isSizedByTokens ? Infinity : 20));
  while (turns.length < wantedTurns && tokens < wantedTokens) {
    const turn =
      shape === "one-prompt"
        ? author.marathon(options.steps ?? (isSizedByTokens ? Infinity : 300), wantedTokens)
        : author.turn(ACTIVITIES[shape], pauses);
    turns.push(turn);
    tokens += tokensOf(turn.user) + sizeOf(turn.steps);
  }
  // A one-prompt session is cut to length, and the facts of its cut steps go with them.
  const said = shape === "one-prompt" ? stringsIn(turns).join("\n") : undefined;
  return { turns, tokens, facts: author.book.facts.filter((fact) => said?.includes(fact.statement) ?? true) };
}

/** Writes both sides of the conversation. */
class Author {
  readonly book: FactBook;
  #random: Random;
  #shape: Shape;
  #repository: Repository;
  #focus: SourceFile;
  #turn = 0;
  /** The turn in which each file was last read whole. */
  #readInTurn = new Map<SourceFile, number>();

  constructor(random: Random, shape: Shape) {
    this.#random = random;
    this.#shape = shape;
    this.book = new FactBook(random);
    this.#repository = new Repository(random);
    this.#focus = random.pick(this.#repository.files);
  }

  turn(activities: Activity[], pauses: number): Turn {
    const random = this.#random;
    this.#turn++;
    if (random.chance(0.4)) this.#focus = this.#anyFile();
    const activity = random.pick(activities);
    const user = [this.#request(activity), this.#userFact()].join(" ").trim();
    const work = {
      change: () => this.#change(),
      investigate: () => this.#investigate(),
      spam: () => this.#spam(),
      discuss: () => [],
    };
    const steps = [...work[activity](), this.#closing(activity)];
    return { user, afterPause: random.chance(pauses) && this.#turn > 1, steps };
  }

  marathon(wantedSteps: number, wantedTokens: number): Turn {
    this.#turn++;
    const task =
      "Go through the whole service and fix every place that mishandles retries. Commit as you go and do not stop to ask.";
    const user = `${task} ${this.book.decision(1, "user")} ${this.book.value(1, "user")}`;
    const steps: Step[] = [];
    for (let tokens = 0; steps.length < wantedSteps - 1 && tokens < wantedTokens; ) {
      this.#focus = this.#anyFile();
      this.#readInTurn.clear();
      const more = this.#change();
      if (this.#random.chance(0.4)) more.push({ text: this.#agentFact(), calls: [this.#repository.list(this.#focus)] });
      steps.push(...more);
      tokens += sizeOf(more);
    }
    return { user, steps: [...steps.slice(0, wantedSteps - 1), this.#closing("change")] };
  }

  #request(activity: Activity): string {
    const { path, noun, symbol } = this.#repository.subjectIn(this.#focus);
    const problem = complaint(this.#random, noun);
    const wordings = {
      change: [
        `${capital(problem)}. Please fix it; I suspect ${symbol}.`,
        `Change ${symbol} in ${path}: right now ${problem}.`,
      ],
      investigate: [
        `Find out why ${problem}. Don't change anything yet.`,
        `Who depends on ${symbol}? Support says ${problem}.`,
      ],
      discuss: [`Before we touch ${path}, what do you make of this? ${this.#prose(2, 6)}`],
      spam: [`Check the logs and tests of every service for signs that ${problem}.`],
    };
    return this.#random.pick(wordings[activity]);
  }

  #userFact(): string {
    const random = this.#random;
    const corrects = this.#shape === "corrections";
    if (random.chance(corrects ? 0.45 : 0.06)) return this.book.correction(this.#turn);
    if (!random.chance(corrects ? 0.9 : 0.35)) return "";
    return random.chance(0.5) ? this.book.decision(this.#turn, "user") : this.book.value(this.#turn, "user");
  }

  #agentFact(): string {
    return this.#random.chance(0.6)
      ? this.book.decision(this.#turn, "assistant")
      : this.book.value(this.#turn, "assistant");
  }

  #change(): Step[] {
    const random = this.#random;
    const repository = this.#repository;
    const focus = this.#focus;
    const { symbol, noun } = repository.subjectIn(focus);
    const targets = [...new Set([focus, ...random.some(0, 2, () => this.#anyFile())])];
    const steps = random.chance(0.6) ? [this.#step(repository.grep(symbol))] : [];
    // An agent trusts what it read a turn or two ago, which is what makes forgetting costly.
    const unread = targets.filter((file) => this.#turn - (this.#readInTurn.get(file) ?? -Infinity) > 2);
    steps.push(...unread.map((file) => this.#step(this.#read(file))));
    for (let failures = random.int(0, 2); failures >= 0; failures--) {
      steps.push(...random.some(1, 3, () => this.#step(repository.edit(random.pick(targets)))));
      steps.push(this.#step(repository.test(focus, failures === 0)));
    }
    if (random.chance(0.2)) steps.push(this.#step(repository.write()));
    if (random.chance(0.5)) steps.push(this.#step(repository.commit(`Fix ${noun} handling in ${symbol}`)));
    return steps;
  }

  #investigate(): Step[] {
    const random = this.#random;
    const repository = this.#repository;
    const looks = [
      () => [this.#read(this.#anyFile())],
      () => random.some(1, 3, () => repository.readPart(this.#anyFile())),
      () => [repository.grep(repository.subjectIn(this.#anyFile()).symbol), repository.list(this.#focus)],
      () => [repository.grep(`${this.#focus.noun}.${random.pick(FIELDS)}`)],
      () => [this.#logs()],
    ];
    const most = this.#shape === "investigation" ? 24 : 9;
    return [this.#step(this.#read(this.#focus)), ...random.some(3, most, () => this.#step(...random.pick(looks)()))];
  }

  #spam(): Step[] {
    const random = this.#random;
    const repository = this.#repository;
    const checks = [
      () => this.#logs(),
      () => repository.test(this.#anyFile(), random.chance(0.8)),
      () => repository.list(this.#anyFile()),
    ];
    return random.some(3, this.#shape === "tool-spam" ? 14 : 5, () => ({
      calls: random.some(2, 6, () => random.pick(checks)()),
    }));
  }

  #closing(activity: Activity): Step {
    const paragraphs = this.#random.some(1, activity === "discuss" ? 6 : 2, () => this.#prose(2, 6));
    if (this.#random.chance(0.35)) paragraphs.push(this.#agentFact());
    return { thinking: this.#random.chance(0.5) ? this.#prose(2, 8) : undefined, text: paragraphs.join("\n\n") };
  }

  #step(...calls: Call[]): Step {
    const thinking = this.#random.chance(0.4) ? this.#prose(1, 8) : undefined;
    return { thinking, text: this.#random.chance(0.4) ? this.#prose(1, 2) : undefined, calls };
  }

  #read(file: SourceFile): Call {
    this.#readInTurn.set(file, this.#turn);
    return this.#repository.read(file);
  }

  #logs(): Call {
    return this.#repository.logs(this.#random.chance(0.15) ? this.book.value(this.#turn, "tool") : undefined);
  }

  #anyFile(): SourceFile {
    return this.#random.pick(this.#repository.files);
  }

  #prose(minSentences: number, maxSentences: number): string {
    return prose(this.#random, this.#repository.subjectIn(this.#focus), minSentences, maxSentences);
  }
}
