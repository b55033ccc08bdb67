/** Whole sessions on the real core and real SQLite, with a fake clock, model and host. The seed replays a failure. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Completion, CompletionRequest, Message } from "@magic-context/core";
import { openDatabase } from "@magic-context/core/store";
import { RecordedFiles } from "@magic-context/replay";
import { faultsOf, sign } from "../provider/checks.ts";
import { filler } from "../provider/historian.ts";
import { extendsRequest, type Prefix, prefixesOf, totalTokens } from "../provider/request.ts";
import type { Step } from "../provider/script.ts";
import { generateSession, SHAPES } from "../sessions/generate.ts";
import { Random } from "../sessions/random.ts";
import type { Turn } from "../sessions/session.ts";
import { type Chat, FakeHost, standInCompletion, textOfPrompt } from "./fake-host.ts";
import {
  allMessages,
  checkArchive,
  checkCoverage,
  checkUntouched,
  onTheWire,
  type StoredView,
  storedView,
} from "./invariants.ts";
import { Meddler } from "./meddler.ts";

export const FAULTS = [
  "restart",
  "undo",
  "branch",
  "fork",
  "deletion",
  "rewording",
  "compaction",
  "extension",
  "idle",
  "historian",
  "lock",
  "full-disk",
  "paste",
  "wide-step",
  "handover",
  "images",
  "drop",
  "flush",
  "model",
  "system",
  "lower-limit",
  "meddling",
] as const;
export type SimulatedFault = (typeof FAULTS)[number];

const WINDOWS = [4096, 8000, 16_000, 32_000, 64_000, 200_000];
const MODELS = ["test/claude-sonnet-4-5", "test/claude-opus-5-5", "test/deepseek-chat"];
const STEPS = 50;
const SCRIPTS = 70;
/** A 1×1 PNG. */
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const THINKING_REFUSAL =
  "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation";

export interface Tally {
  requests: number;
  folds: number;
  refusals: number;
  summaries: number;
  fileLines: number;
}

class Simulation {
  readonly tally: Tally = { requests: 0, folds: 0, refusals: 0, summaries: 0, fileLines: 0 };
  host: FakeHost;
  /** Another process, which has the same store open. */
  other: FakeHost;
  #random: Random;
  /** The historian's own, since its timing must not change what the user does. */
  #luck: Random;
  #faults: readonly SimulatedFault[];
  #chat: Chat;
  #meddler: Meddler;
  #realWindow: number;
  #previous: Prefix[] = [];
  #signatures = new Map<string, string>();
  #thoughts = new Map<string, string>();
  #markers: string[] = [];
  /** The user's messages by key, in the words in which the host last sent them. */
  #lastSent = new Map<string, Message>();
  /** What undos have left behind in this session. */
  #branches: Pick<Chat, "messages" | "compacted">[] = [];
  /** The sessions that forks have left behind, each with what the store had of it then. */
  #left: { chat: Chat; view: StoredView }[] = [];
  #held: (() => void)[] = [];
  #unlock: (() => void) | undefined;
  /**
   * What the engine learns of only from a refusal: a lower limit, or a change to what came before the model's thinking.
   * Each excuses one refusal, and the second only at the next request.
   */
  #mayRefuse = { overflow: false, thinking: false };
  /** The system prompt or an old message has changed, so thinking that we go back to may no longer fit it. */
  #pastWasEdited = false;
  #skippedMs = 0;

  constructor(seed: number, faults: readonly SimulatedFault[]) {
    this.#random = new Random(seed);
    this.#luck = new Random(-seed);
    this.#faults = faults;
    const settings = this.#random.pick([
      {},
      {},
      {},
      { fold: "threshold" },
      { drop_tool_structure: false },
      { protected_tags: 0 },
    ]);
    const clock = (): number => Date.now() + this.#skippedMs;
    const files = new RecordedFiles("/project", clock);
    this.#meddler = new Meddler(files, this.#random);
    this.host = new FakeHost({ settings, files, clock });
    this.other = new FakeHost({ settings, files, clock, home: this.host.home });
    this.#realWindow = this.#switchModel();
    for (const host of [this.host, this.other]) host.answer = (request) => this.#answer(request);
    this.#chat = this.host.chat();
  }

  async play(turns: readonly Turn[]): Promise<void> {
    for (const [number, turn] of turns.entries()) {
      if (this.tally.requests >= STEPS) break;
      await this.#betweenTurns(number);
      const paste = this.#strikes("paste", 0.08)
        ? `\n${this.#random.pick(["日本語の長い文章😀", "x1 = [0.25, 17];\n"]).repeat(this.#random.int(200, 9000))}`
        : "";
      this.#markers.push(`Turn ${number} marker`);
      this.#chat.user(`Turn ${number} marker. ${turn.user}${paste}`);
      for (const step of [...turn.steps.slice(0, -1).slice(0, STEPS - 10), turn.steps.at(-1) as Step])
        await this.#step(step);
      if (!this.#chat.compacted) (await this.#chat.session()).observe(this.#chat.messages.slice(-6));
    }
    this.#unlock?.();
    await checkArchive(this.#chat);
    for (const { chat, view } of this.#left) await checkUntouched(Object.assign(chat, { host: this.host }), view);
    assert.deepEqual([...this.host.errors, ...this.other.errors], []);
  }

  #strikes(fault: SimulatedFault, chance: number): boolean {
    return this.#faults.includes(fault) && this.#random.chance(chance);
  }

  #switchModel(): number {
    const windowTokens = this.#random.pick(WINDOWS);
    this.host.model = {
      id: `${this.#random.pick(MODELS)}@${windowTokens}`,
      windowTokens,
      outputTokens: windowTokens / 8,
    };
    return windowTokens;
  }

  async #answer(request: CompletionRequest): Promise<Completion> {
    await new Promise<void>((resolve) => this.#held.push(resolve));
    const good = standInCompletion(request);
    if (!this.#faults.includes("historian") || !this.#luck.chance(0.4)) return good;
    const bad = this.#luck.pick([
      filler(100),
      "",
      "<think>and so on",
      good.text.replace(/start="(\d+)"/, 'start="1$1"'),
      undefined,
    ]);
    if (bad === undefined) throw new Error("500 Internal server error");
    return { text: bad, cutOff: this.#luck.chance(0.3) };
  }

  async #betweenTurns(number: number): Promise<void> {
    const chat = this.#chat;
    const prompts = chat.messages.flatMap(({ role, foreign }, index) => (role === "user" && !foreign ? [index] : []));
    const somewhere = prompts.length > 1 ? this.#random.pick(prompts.slice(1)) : 0;
    const nextTurn = prompts.find((index) => index > somewhere);
    const abandon = (): void => {
      this.#previous = [];
      this.#mayRefuse.thinking ||= this.#pastWasEdited;
    };
    if (somewhere && this.#strikes("undo", 0.15)) {
      abandon();
      this.#branches.push({ messages: [...chat.messages], compacted: chat.compacted });
      chat.messages.length = somewhere;
    } else if (this.#branches.length > 0 && this.#strikes("branch", 0.2)) {
      abandon();
      await this.#returnToBranch();
    } else if (somewhere && !chat.compacted && this.#strikes("fork", 0.1)) {
      abandon();
      await this.#fork(`fork-${number}`, this.#random.pick([somewhere, chat.messages.length]));
    } else if (somewhere && nextTurn && this.#strikes("deletion", 0.2)) {
      this.#pastWasEdited = true;
      abandon();
      this.#branches = [];
      chat.messages.splice(somewhere, nextTurn - somewhere);
    } else if (somewhere && this.#strikes("rewording", 0.15)) {
      this.#pastWasEdited = true;
      abandon();
      await this.#reword(this.#random.pick(prompts));
    } else if (somewhere && this.#strikes("compaction", 0.1)) {
      const session = await chat.session();
      chat.compact(
        this.#random.chance(0.5) ? "The host's own summary." : session.summaryForHost(this.host.model).summary,
        somewhere,
      );
    }
    if (this.#strikes("handover", 0.15)) await this.#handOver();
    if (this.#strikes("idle", 0.15)) this.#skippedMs += 3_600_000;
    if (this.#strikes("model", 0.1)) {
      this.#realWindow = this.#switchModel();
      this.#mayRefuse.overflow = false;
      this.#previous = [];
      // Hosts do not send one model's thinking to another.
      for (const { messages } of [this.#chat, ...this.#branches])
        for (const message of messages) message.reasoning = undefined;
      this.#thoughts.clear();
    }
    if (this.#strikes("lower-limit", 0.05)) {
      this.#realWindow = Math.max(4096, Math.floor(this.#realWindow * 0.5));
      this.#mayRefuse.overflow = true;
    }
    if (this.#strikes("system", 0.08)) {
      this.#pastWasEdited = true;
      // A new fork has sent no system prompt that it could compare this one with.
      this.#mayRefuse.thinking ||= !(await this.#chat.view()).state.last;
      this.#chat.fixedText += " Today is another day.";
      this.#previous = [];
    }
    if (this.#strikes("flush", 0.08)) {
      await this.#chat.command("ctx-flush");
      this.#previous = [];
    }
    if (this.#strikes("extension", 0.2))
      this.#chat.user("A note from another extension.", { foreign: true, key: "custom:note" });
  }

  async #returnToBranch(): Promise<void> {
    const chat = Object.assign(this.#chat, this.#branches.shift());
    const lastSent = (message: Message): Message => this.#lastSent.get(message.key) ?? message;
    // A host does not send what it has compacted, so a rewording made on another branch still stands there.
    if (chat.compacted) chat.compacted = { ...chat.compacted, earlier: chat.compacted.earlier.map(lastSent) };
    // Elsewhere the old words come back, which is one more rewording.
    if (chat.messages.some((message) => lastSent(message).text !== message.text)) await this.#restart();
  }

  async #restart(): Promise<void> {
    this.#unlock?.();
    await this.host.restart();
  }

  /** The user goes on in the fork, or leaves it for later and goes on in its parent. */
  async #fork(id: string, count: number): Promise<void> {
    const parent = this.#chat;
    const fork = Object.assign(parent.fork(id, count), { fixedText: parent.fixedText });
    this.#unlock?.();
    for (const chat of [parent, fork]) {
      (await chat.session()).observe(chat.messages, { whole: true });
      await this.host.engine.store.settled();
    }
    const [current, left] = this.#random.chance(0.7) ? [fork, parent] : [parent, fork];
    this.#left.push({ chat: left, view: storedView(left) });
    this.#branches = [];
    this.#chat = current;
  }

  /** To words of the same length. It takes a restart, since a running host's older messages are not read again. */
  async #reword(index: number): Promise<void> {
    const message = this.#chat.messages[index] as Message;
    const text = message.text.replace(/^Turn (\d+) marker/, "Turn $1 REWORD");
    this.#chat.messages = this.#chat.messages.with(index, { ...message, text });
    await this.#restart();
  }

  /** The user goes on with the same session in another terminal. */
  async #handOver(): Promise<void> {
    this.#unlock?.();
    await this.host.engine.store.settled();
    this.other.model = this.host.model;
    this.other.tick = this.host.tick.bind(this.host);
    [this.host, this.other] = [this.other, this.host];
    Object.assign(this.#chat, { host: this.host });
  }

  async #step(step: Step): Promise<void> {
    if (this.#strikes("restart", 0.04)) await this.#restart();
    if (this.#unlock) {
      if (this.#random.chance(0.2)) this.#unlock();
    } else if (this.#strikes("lock", 0.03)) this.#lock();
    else if (this.#strikes("full-disk", 0.02)) this.#fillDisk();
    if (this.#strikes("meddling", 0.2)) this.#meddler.meddle();
    const prefixes = await this.#send();
    if (this.#strikes("drop", 0.05))
      await this.#chat.tool("ctx_reduce", { drop: `1-${this.#random.int(1, this.#chat.messages.length)}` });

    const attachments = this.#strikes("images", 0.15) ? [{ mime: "image/png", data: PIXEL }] : undefined;
    const copies = this.#strikes("wide-step", 0.004) ? this.#random.int(10, 150) : 1;
    const calls = (step.calls ?? []).flatMap((call) => Array(copies).fill({ ...this.#meddler.run(call), attachments }));
    const usage = { input: totalTokens(prefixes), cacheRead: 0, cacheWrite: 0, output: 1 };
    const at = this.#chat.messages.length;
    this.#chat.step(step.text ?? "", calls, {
      reasoning: step.thinking,
      usage: this.#random.chance(0.95) ? usage : undefined,
    });
    const { key, reasoning, calls: made = [] } = this.#chat.messages[at] as Message;
    if (reasoning) this.#signatures.set(key, sign(reasoning, prefixes));
    for (const { id } of reasoning ? made : []) this.#thoughts.set(id, reasoning ?? "");

    if (this.#random.chance(0.5)) for (const release of this.#held.splice(0)) release();
    if ((await this.#chat.session()).controls.historian.running) await sleep(1);
  }

  #fillDisk(): void {
    const { db } = this.host.engine.store;
    db.exec("PRAGMA max_page_count = 1");
    this.#unlock = () => {
      db.exec("PRAGMA max_page_count = 1000000");
      this.#unlock = undefined;
    };
  }

  #lock(): void {
    const other = openDatabase(this.host.storePath);
    other.exec("BEGIN IMMEDIATE");
    this.#unlock = () => {
      other.exec("ROLLBACK");
      other.close();
      this.#unlock = undefined;
    };
  }

  /** Sends until the provider accepts, as an adapter does. */
  async #send(): Promise<Prefix[]> {
    const { id } = this.host.model;
    const rules = { boundThinking: id.includes("opus"), reasoningMustReturn: id.includes("deepseek") };
    for (;;) {
      const prompt = await this.#chat.request();
      const request = onTheWire(this.#chat, prompt, this.#signatures);
      const prefixes = prefixesOf(request);
      const tokens = totalTokens(prefixes);
      const faults = faultsOf(request, rules, this.#thoughts, prefixes).filter(
        (fault) => !/^(signature-missing|reasoning-item)/.test(fault),
      );
      const refusal =
        tokens > this.#realWindow
          ? `prompt is too long: ${tokens} tokens > ${this.#realWindow} maximum`
          : faults.includes("thinking-prefix-changed") && THINKING_REFUSAL;
      this.tally.requests++;
      this.tally.folds += Number(prompt.folded);
      this.#meddler.check(prompt);
      this.tally.fileLines = this.#meddler.checkedLines;
      if (refusal) {
        const kind = refusal === THINKING_REFUSAL ? "thinking" : "overflow";
        assert.ok(this.#mayRefuse[kind], `refused: ${refusal}`);
        this.#mayRefuse[kind] = false;
        assert.ok((await this.#chat.session()).onProviderError(refusal), `gave up after: ${refusal}`);
        this.tally.refusals++;
        continue;
      }
      assert.deepEqual(faults, []);
      assert.ok(
        prompt.folded || extendsRequest(this.#previous, prefixes),
        "a request between folds does not extend the last",
      );
      this.#previous = prefixes;
      this.#mayRefuse.thinking = false;
      const text = textOfPrompt(prompt);
      const asked = allMessages(this.#chat).filter(({ role }) => role === "user");
      for (const message of asked) if (!message.foreign) this.#lastSent.set(message.key, message);
      for (const marker of this.#markers.filter((own) => !asked.some((message) => message.text.startsWith(own)))) {
        assert.ok(!text.includes(marker), `an abandoned turn is shown: ${marker}`);
      }
      await checkCoverage(this.#chat, prompt);
      const { shown } = (await this.#chat.view()).plan;
      this.tally.summaries = Math.max(this.tally.summaries, shown.filter(({ id }) => id).length);
      return prefixes;
    }
  }
}

const scripts = new Map<number, Turn[]>();

/** Writing a session takes as long as playing it, so seeds share some. Their faults, models and settings all differ. */
function scriptFor(seed: number): Turn[] {
  const shared = seed % SCRIPTS;
  const shape = SHAPES[shared % SHAPES.length];
  if (!scripts.has(shared))
    scripts.set(shared, generateSession({ seed: shared, shape, turns: 25, steps: STEPS }).turns);
  return scripts.get(shared) ?? [];
}

/** Throws when an invariant breaks. */
export async function simulate(seed: number, faults: readonly SimulatedFault[]): Promise<Tally> {
  const simulation = new Simulation(seed, faults);
  try {
    await simulation.play(scriptFor(seed));
    return simulation.tally;
  } finally {
    for (const host of [simulation.host, simulation.other]) await host.stop();
    for (const host of [simulation.host, simulation.other]) await host.close();
  }
}
