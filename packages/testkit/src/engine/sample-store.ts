/** A store of generated sessions, played through the real engine, with some of everything that the dashboard shows. */
import { join } from "node:path";
import type { Completion, CompletionRequest, Message, Prompt, Usage } from "@magic-context/core";
import { opening } from "@magic-context/core/display";
import { fullText } from "@magic-context/core/history";
import type { CleanText } from "@magic-context/core/memory";
import {
  type Category,
  countRead,
  insertDreamRun,
  insertNote,
  MemoryEditor,
  PROFILE,
  pinKeyFiles,
  saveDreamRun,
} from "@magic-context/core/memory";
import { type Env, editJsoncFile, storePath, userConfigPath } from "@magic-context/core/settings";
import type { Database } from "@magic-context/core/store";
import { transcriptRange } from "../provider/historian.ts";
import { stringsIn, tokensOf } from "../provider/request.ts";
import { type Call, spellArgs } from "../provider/script.ts";
import { generateSession } from "../sessions/generate.ts";
import type { Turn } from "../sessions/session.ts";
import { type Chat, FakeHost } from "./fake-host.ts";

const PROJECTS = ["billing-service", "storefront", "data-pipeline"];
const MODEL = { id: "anthropic/claude-sonnet-4-5", prices: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 } };
const SYSTEM_PROMPT = "You are a careful coding agent. ".repeat(320);
const FIXED_TEXT = SYSTEM_PROMPT + '{"name":"tool","description":"Does one thing."}'.repeat(340);
const [STEP_MS, PAUSE_MS, DAY_MS] = [9000, 1_800_000, 86_400_000];
const MEMORIES: [Category, string][] = [
  ["PROJECT_RULES", "Run the whole test suite before every commit."],
  ["PROJECT_RULES", "Never edit a migration that has been released; add a new one."],
  ["ARCHITECTURE", "Invoices are immutable once issued. A correction is a credit note."],
  ["ARCHITECTURE", "Webhooks go through the outbox table, so that a retry never sends twice."],
  ["CONSTRAINTS", "The payment gateway allows 25 requests a second for each account."],
  ["CONFIG_VALUES", "Staging listens on port 8443, behind the shared proxy."],
  ["NAMING", "Amounts are whole cents, and their names end in Cents."],
];
const HABITS = ["Prefers small commits with an imperative subject.", "Wants a plan before any large change."];

export interface SampleOptions {
  /** Where the store goes, as XDG_DATA_HOME, and the projects' folders, as HOME. */
  env: Env;
  /** The turns of each session that is played request by request. */
  played: number[];
  /** Sessions that arrive whole and make one request, and the turns of each. */
  resumed?: { sessions: number; turns: number };
}

/** Summaries cut from the transcript itself, one for every two turns, and as facts the user's sentences with numbers. */
function extractiveHistorian({ prompt }: CompletionRequest): Completion {
  const { first = 0, last = 0 } = transcriptRange(prompt) ?? {};
  const said = [...prompt.matchAll(/^\[(\d+)\] (user|agent): (.*)/gm)].map(([, tag, who, text = ""]) => ({
    tag: Number(tag),
    who,
    text,
  }));
  const starts = [
    first,
    ...said.filter(({ who }) => who === "user").flatMap(({ tag }, n) => (n > 0 && n % 2 === 0 ? tag : [])),
  ];
  const compartments = starts.map((start, index) => {
    const end = (starts[index + 1] ?? last + 1) - 1;
    const own = said
      .filter(({ tag }) => start <= tag && tag <= end)
      .toSorted((a, b) => Number(b.who === "user") - Number(a.who === "user"));
    const text = own.map((line) => line.text).join(" ") || "Routine work.";
    const type = /^Find|^Who|^Check/.test(text) ? "research" : /^Before/.test(text) ? "planning" : "bug";
    const tiers = [1000, 420, 150, 45].map((chars, tier) => `<p${tier + 1}>${opening(text, chars)}</p${tier + 1}>`);
    const title = opening(text.split(/[.?] /)[0] ?? "", 70);
    return `<compartment start="${start}" end="${end}" importance="${30 + ((start * 7) % 60)}" type="${type}" title="${title}">${tiers.join("")}</compartment>`;
  });
  const facts = said.flatMap(({ tag, who, text }) => {
    const sentence = who === "user" && text.split(/(?<=[.?]) /).findLast((own) => /\d{3}/.test(own));
    return sentence ? `<fact category="CONFIG_VALUES" from="${tag}">${sentence}</fact>` : [];
  });
  return { text: [...compartments, ...facts].join("\n"), cutOff: false };
}

/** What a provider reports that caches whole blocks. It leaves this prompt in `cache`. */
function charge({ records, tail }: Prompt<Message>, cache: string[], output: number): Usage {
  const blocks = [
    FIXED_TEXT,
    ...records.map(({ text }) => text),
    ...tail.map((own) => (own.reasoning ?? "") + fullText(own)),
  ];
  const usage = { input: 3, cacheRead: 0, cacheWrite: 0, output };
  for (const [index, block] of blocks.entries())
    usage[usage.cacheWrite === 0 && block === cache[index] ? "cacheRead" : "cacheWrite"] += tokensOf(block) + 8;
  cache.splice(0, cache.length, ...blocks);
  return usage;
}

const hostAt = (index: number): "pi" | "opencode" => (index % 2 ? "pi" : "opencode");

/** Generated turns, whose calls have the argument names of the host that plays the session at `index`. */
function turnsAt(index: number, options: Parameters<typeof generateSession>[0]): Turn[] {
  const spelt = (call: Call): Call => ({ ...call, args: spellArgs(call, hostAt(index)) });
  return generateSession(options).turns.map((turn) => ({
    ...turn,
    steps: turn.steps.map((step) => ({ ...step, calls: step.calls?.map(spelt) })),
  }));
}

async function play(chat: Chat, turns: readonly Turn[], wait: (ms: number) => void): Promise<void> {
  const cache: string[] = [];
  for (const { user, steps, afterPause } of turns) {
    if (afterPause) cache.length = 0;
    wait(afterPause ? PAUSE_MS : STEP_MS);
    chat.user(user);
    for (const { text = "", calls = [], thinking } of steps) {
      const output = tokensOf(stringsIn([text, thinking, calls.map(({ args }) => args)]).join(""));
      chat.step(text, calls, { reasoning: thinking, usage: charge(await chat.request(), cache, output) });
      wait(STEP_MS);
    }
    (await chat.session()).observe(chat.messages.slice(-3));
    await chat.settle();
  }
}

function addKnowledge(db: Database, projectId: string, startedAt: number): void {
  const agent = (): MemoryEditor => new MemoryEditor(db, projectId, { actor: "agent" });
  const [tests = 0] = MEMORIES.map(([category, text]) => agent().write(text as CleanText, category).id);
  for (const text of HABITS) new MemoryEditor(db, PROFILE, { actor: "dreamer" }).write(text as CleanText, "HABITS");
  const [twin, stale] = ["Run all tests before committing.", "Deploys go through the old Jenkins job."].map(
    (text) => agent().write(text as CleanText, "PROJECT_RULES").id,
  ) as [number, number];

  const runId = insertDreamRun(db, projectId, "schedule", startedAt);
  const dreamer = (task: string): MemoryEditor => new MemoryEditor(db, projectId, { actor: "dreamer", runId, task });
  dreamer("consolidate").merge([tests, twin], {
    content: "Run all of the test suite before every commit." as CleanText,
  });
  dreamer("archive-stale").archive(stale, "the Jenkinsfile is gone");
  const tasks = ["consolidate", "verify", "archive-stale"].map((task, n) => ({
    task,
    calls: 1,
    tokens: 1840 + 730 * n,
    remarks: n === 1 ? ["Checked 7 memories against the code."] : [],
  }));
  saveDreamRun(db, { id: runId, projectId, cause: "schedule", startedAt, endedAt: startedAt + 41_000, tasks });

  const note = { projectId, sessionId: null, entryId: null, condition: null };
  insertNote(
    db,
    {
      ...note,
      content: "Remove the retry shim in the ledger client.",
      condition: "the gateway SDK reaches version 5.",
      status: "waiting",
    },
    startedAt,
  );
  insertNote(
    db,
    { ...note, content: "Ask whether refunds older than a year need support.", status: "open" },
    startedAt,
  );
  const paths = ["src/ledger/client.ts", "src/invoices/model.ts", "src/webhooks/outbox.ts", "package.json"];
  for (const [index, path] of paths.entries())
    for (let reads = 0; reads < 19 - 5 * index; reads++) countRead(db, projectId, path);
  pinKeyFiles(db, projectId, paths.slice(0, 2));
}

/** The played sessions are `played-0` and so on, the first being the newest. */
export async function writeSampleStore({ env, played, resumed }: SampleOptions): Promise<void> {
  // A search of it should download no model.
  editJsoncFile(userConfigPath(env), [{ path: ["embedding", "provider"], value: "off" }]);
  let now = 0;
  const inProject = async (index: number, startsAt: number, work: (host: FakeHost) => Promise<void>): Promise<void> => {
    now = startsAt;
    const directory = join(env.HOME ?? "", PROJECTS[index % PROJECTS.length] as string);
    await using host = new FakeHost({
      home: env.HOME,
      directory,
      storePath: storePath(env),
      model: MODEL,
      clock: () => now,
      name: hostAt(index),
    });
    host.answer = extractiveHistorian;
    await work(host);
  };
  const chatOf = async (host: FakeHost, id: string, [first]: readonly Turn[]): Promise<Chat> => {
    const chat = Object.assign(host.chat(id, { title: first?.user.split(/[.?:] /)[0] }), { fixedText: FIXED_TEXT });
    (await chat.session()).describe({ systemPrompt: SYSTEM_PROMPT });
    return chat;
  };
  for (let index = 0; index < (resumed?.sessions ?? 0); index++)
    await inProject(index, Date.now() - DAY_MS * (9 + index / 10), async (host) => {
      const turns = turnsAt(index, { seed: 1000 + index, turns: resumed?.turns });
      const chat = await chatOf(host, `resumed-${index}`, turns);
      for (const { user, steps } of turns) {
        chat.user(user);
        for (const { text = "", calls } of steps) chat.step(text, calls);
      }
      await chat.user("Where were we?").request();
    });
  for (const [index, count] of played.entries()) {
    const turns = turnsAt(index, { seed: index + 1, turns: count, pauses: 0.04 });
    const lastsMs = turns.reduce(
      (sum, { steps, afterPause }) => sum + (afterPause ? PAUSE_MS : STEP_MS) + steps.length * STEP_MS,
      0,
    );
    await inProject(index, Date.now() - lastsMs - (index * DAY_MS) / 3, async (host) => {
      const { id } = await host.engine.project;
      const chat = await chatOf(host, `played-${index}`, turns);
      const wait = (ms: number): void => {
        now += ms;
      };
      if (index < PROJECTS.length) await host.engine.store.write((db) => addKnowledge(db, id, now));
      await play(chat, turns, wait);
    });
  }
}
