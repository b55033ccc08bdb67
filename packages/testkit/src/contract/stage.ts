/** What the contract's cases share: a host with the built plugin, and short turns whose words can be traced. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { logPath, storePath } from "@magic-context/core/settings";
import { isStale, type LeaseRow } from "@magic-context/core/store";
import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from "vitest";
import { waitFor } from "../hosts/base.ts";
import { type Ability, type HostName, LACKS } from "../hosts/driver.ts";
import { type Rig, type RigOptions, startRig, withRig } from "../hosts/rig.ts";
import { standInSummary, type TranscriptRange } from "../provider/historian.ts";
import type { RecordedRequest } from "../provider/record.ts";
import type { Turn } from "../sessions/session.ts";

export const WINDOW_TOKENS = 48_000;
/** Enough turns for a summary, and for more than the window holds. */
export const SUMMARY_TURNS = 12;
export const WINDOW_TURNS = 22;
const QUIET_MS = 150;

export const packageOf = (host: HostName): string => (host.startsWith("opencode") ? "plugin" : host);

/** A word that only one turn holds, in the user's message, the tool's output or the reply. */
export const word = (topic: string, place: "ask" | "read" | "said", turn: number): string => `${topic}${place}${turn}x`;
export const wordsIn = (text: string, topic: string): string[] => [
  ...new Set(text.match(new RegExp(`\\b${topic}(ask|read|said)\\d+x`, "g"))),
];

export const outputOf = (topic: string, turn: number): string =>
  Array.from({ length: 140 }, (_, line) =>
    line === 70
      ? `  <b>${word(topic, "read", turn)}</b> & "more"`
      : `export const value${line} = compute(${turn}, ${line}, "steady");`,
  ).join("\n");

/** About 2,300 tokens in four entries. */
export function turnOf(topic: string, turn: number): Turn {
  const call = { name: "read", args: { path: `src/part${turn}.ts` }, output: outputOf(topic, turn) };
  const text = `${word(topic, "said", turn)} ${"The file computes its values in order and needs no change. ".repeat(22)}`;
  return { user: `Look into ${word(topic, "ask", turn)}.`, steps: [{ calls: [call] }, { text: text.trim() }] };
}

export const turnsOf = (topic: string, count: number, first = 1): Turn[] =>
  Array.from({ length: count }, (_, index) => turnOf(topic, first + index));

/** Plays turns, each to its end, and returns the agent's requests. */
export async function play(rig: Rig, turns: readonly Turn[]): Promise<RecordedRequest[]> {
  const seen = rig.provider.ofKind("agent").length;
  for (const { user, steps } of turns) {
    rig.provider.queue(...steps);
    expect(await rig.finishTurn(user), `the turn "${user.slice(0, 60)}" ends`).toBe(true);
  }
  return rig.provider.ofKind("agent").slice(seen);
}

/** Resolves once background calls have stopped coming, and this session's historian has let go of its lease. */
export async function settle({ provider, host }: Rig): Promise<void> {
  const isSummarising = (): boolean => {
    using db = new DatabaseSync(storePath(host.launch("print").env), { readOnly: true, timeout: 5000 });
    const query = `SELECT machine, pid, name, expires_at AS expiresAt FROM leases
      JOIN sessions ON name = 'historian ' || root_id WHERE sessions.id = ?`;
    const lease = db.prepare(query).get(host.sessionId) as LeaseRow | undefined;
    return lease !== undefined && !isStale(lease, Date.now());
  };
  for (let seen = -1; seen < provider.requests.length || isSummarising(); await sleep(QUIET_MS))
    seen = provider.requests.length;
}

/** A session whose first turns have left the prompt behind a summary. Returns the request that shows it. */
export async function foldedSession(rig: Rig, topic: string): Promise<RecordedRequest> {
  await play(rig, turnsOf(topic, SUMMARY_TURNS));
  await waitFor(() => rig.provider.summarised.some((text) => text.includes(word(topic, "ask", 1))));
  await settle(rig);
  await rig.host.command("ctx-flush");
  const request = await rig.say("Carry on.");
  expect(request.text).toContain(summaryOf(topic));
  expect(request.text).not.toContain(word(topic, "read", 1));
  await settle(rig);
  return request;
}

/** What only a summary of the topic's first turn says. */
export const summaryOf = (topic: string): string => `Summary of ${word(topic, "ask", 1)}`;

/** Each tier names the requests that the historian read, so that a leak through a summary shows too. */
function tracingHistorian(request: RecordedRequest, range: TranscriptRange): string {
  const transcript = request.lastUserText.slice(request.lastUserText.lastIndexOf("<transcript"));
  const asked = [...new Set(transcript.match(/\b[a-z]+ask\d+x/g))].join(" ");
  return standInSummary(range).replace(/<p\d>/g, `$&Summary of ${asked}. `);
}

function expectNoErrorLogged({ host }: Rig): void {
  const path = logPath(host.launch("print").env);
  expect(existsSync(path) ? readFileSync(path, "utf8") : "").not.toMatch(/^\S+ (\S+ )?error\b/im);
}

export type StageOptions = Omit<RigOptions, "host">;

/** The cases of one host. */
export class Stage {
  readonly name: HostName;
  readonly plugin: string;
  #rig: Rig | undefined;

  constructor(name: HostName) {
    this.name = name;
    this.plugin = join(import.meta.dirname, "../../..", packageOf(name));
  }

  /** The shared host, in a session of the case's own. */
  get rig(): Rig {
    if (!this.#rig) throw new Error("No host is shared here.");
    return this.#rig;
  }

  has(ability: Ability): boolean {
    return !LACKS[this.name].includes(ability);
  }

  /** `it`, unless the host lacks one of these. */
  needing(...abilities: Ability[]): ReturnType<typeof it.skipIf> {
    return it.skipIf(!abilities.every((ability) => this.has(ability)));
  }

  options({ settings, provider, ...rest }: StageOptions = {}): RigOptions {
    return {
      host: this.name,
      plugin: this.plugin,
      windowTokens: WINDOW_TOKENS,
      smallWindowTokens: WINDOW_TOKENS / 2,
      settings: { embedding: { provider: "off" }, ...settings },
      provider: { historian: tracingHistorian, ...provider },
      ...rest,
    };
  }

  /** Runs a case on a host of its own. */
  alone(options: StageOptions, use: (rig: Rig) => Promise<void>): Promise<void> {
    return withRig(this.options(options), async (rig) => {
      await use(rig);
      expectNoErrorLogged(rig);
    });
  }

  /** Gives the cases of the enclosing `describe` one host. None of them may make the provider refuse a request. */
  share(options: StageOptions = {}): void {
    let seen = 0;
    beforeAll(async () => {
      // Each case has a session of its own, and must not hear of the one before.
      const settings = { memory: { carry_on: { enabled: false } }, ...options.settings };
      this.#rig = await startRig(this.options({ ...options, settings }));
    });
    beforeEach(async () => {
      const { host, provider } = this.rig;
      Object.assign(provider.options, { respond: undefined, holdSteps: 0, historianFault: undefined });
      provider.release();
      await host.newSession();
      await host.setModel("large");
      seen = provider.requests.length;
    });
    afterEach(() => {
      // The host asks for a title with the first prompt as typed, however long, and we leave that request alone.
      const refused = this.rig.provider.requests
        .slice(seen)
        .filter(({ kind }) => kind !== "title")
        .filter(({ faults, overflow }) => overflow || faults.length);
      expect(refused.map(({ faults, tokens }) => ({ faults, tokens }))).toEqual([]);
    });
    afterAll(async () => {
      await using rig = this.rig;
      expectNoErrorLogged(rig);
    });
  }
}
