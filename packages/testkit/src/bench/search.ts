/**
 * Import speed, store size, and the time of a search and of a hint over a large project.
 * `node search.ts [--entries 200000] [--queries 200] [--chars N] [--store FILE] [--hybrid] [PI_SESSION.jsonl…]`
 * The project is copies of the given sessions, or of generated ones, with a word of its own in each entry. Embedding
 * it all would take an hour, so with --hybrid a sample is embedded and the other passages get noisy copies of those.
 * --chars cuts each entry short, so that a very large project is built sooner. --store keeps it for the next run.
 * Processor time stands beside each wall time, since it holds on a busy machine too.
 */

import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { Message } from "@magic-context/core";
import { fullText, History } from "@magic-context/core/history";
import {
  addVectors,
  hintFor,
  indexBacklog,
  passagesToEmbed,
  quantise,
  readSpaces,
  Search,
  type Space,
  wordsOf,
} from "@magic-context/core/search";
import { settingsSchema } from "@magic-context/core/settings";
import { Store } from "@magic-context/core/store";
import { SILENT_LOG } from "@magic-context/replay";
import { readPiSession } from "../../../cli/src/import/pi.ts";
import { whileIndexing } from "../../../cli/src/import/second-thread.ts";
import { PI_TOOLS } from "../../../pi/src/host-tools.ts";
import { generateSession } from "../sessions/generate.ts";
import { Random } from "../sessions/random.ts";

const PROJECT = "project";
const { values: flags, positionals: files } = parseArgs({
  allowPositionals: true,
  options: {
    entries: { type: "string", default: "200000" },
    queries: { type: "string", default: "200" },
    chars: { type: "string", default: "Infinity" },
    store: { type: "string" },
    hybrid: { type: "boolean" },
  },
});

function generated(seed: number): Message[] {
  const blank = { key: "", time: 0 };
  return generateSession({ seed, turns: 30 }).turns.flatMap(({ user, steps }): Message[] => [
    { ...blank, role: "user", text: user },
    ...steps.flatMap(({ text = "", calls = [] }): Message[] => [
      { ...blank, role: "assistant", text, calls: calls.map(({ name, args }) => ({ id: "", name, input: args })) },
      ...calls.map(({ name, output = "" }): Message => {
        return { ...blank, role: "tool", text: output, result: { callId: "", tool: name, isError: false } };
      }),
    ]),
  ]);
}

async function timed(work: () => Promise<unknown>): Promise<{ wall: number; cpu: number }> {
  const [startedAt, usage] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(usage);
  return { wall: performance.now() - startedAt, cpu: (user + system) / 1000 };
}

async function report(name: string, queries: string[], ask: (query: string) => Promise<unknown>): Promise<void> {
  const times: { wall: number; cpu: number }[] = [];
  for (const query of queries) times.push(await timed(() => ask(query)));
  const at = (clock: "wall" | "cpu", share: number) =>
    times
      .map((time) => time[clock])
      .sort((a, b) => a - b)
      [Math.floor((times.length - 1) * share)]?.toFixed(1);
  const [first] = times;
  console.log(
    `${name}: p50 ${at("wall", 0.5)} ms, p95 ${at("wall", 0.95)} ms, first ${first?.wall.toFixed()} ms; processor ${at("cpu", 0.5)}, ${at("cpu", 0.95)}, ${first?.cpu.toFixed()}; ${(process.memoryUsage.rss() / 1e6).toFixed()} MB resident`,
  );
}

const folder = mkdtempSync(join(tmpdir(), "magic-context-bench-"));
const store = new Store(flags.store ?? join(folder, "context.db"));
const ownerWith = (provider: string) => ({
  store,
  log: { ...SILENT_LOG, warn: console.error },
  settings: settingsSchema.parse({ embedding: { provider } }),
});
const sessions = files.length > 0 ? files.map((file) => readPiSession(file).messages) : [1, 2, 3, 4].map(generated);
const keyword = new Search(ownerWith("off"));

let entries = store.db.get<{ count: number }>("SELECT count(*) AS count FROM entries")?.count ?? 0;
let bytes = 0;
async function fill(): Promise<void> {
  for (let copy = 0; entries < Number(flags.entries); copy++) {
    const messages = (sessions[copy % sessions.length] as Message[]).map((message) => {
      const time = Date.now() - (Number(flags.entries) - entries++) * 60_000;
      return {
        ...message,
        key: String(entries),
        time,
        text: `${message.text.slice(0, Number(flags.chars))} x${entries.toString(36)}`,
      };
    });
    for (const message of messages) bytes += Buffer.byteLength(fullText(message));
    const place = { projectId: PROJECT, directory: folder, parentId: null, rootId: null, headId: null };
    const row = { ...place, id: `session-${entries}`, host: "pi", title: "", state: "{}", createdAt: 0, updatedAt: 0 };
    new History(row, { store, log: SILENT_LOG, clock: Date.now, hostTools: PI_TOOLS }).sync(messages, 1);
    await store.settled();
  }
}
const filling = await timed(() => whileIndexing(store, fill).then(() => indexBacklog(store)));
if (bytes > 0)
  console.log(
    `${entries} entries, ${(bytes / 1e6).toFixed()} MB: archived and indexed at ${(bytes / 1e3 / filling.wall).toFixed(1)} MB/s (processor ${(bytes / 1e3 / filling.cpu).toFixed(1)}); the store is ${(statSync(store.path).size / bytes).toFixed(2)} times the text`,
  );

const random = new Random(1);
const prompts = sessions
  .flat()
  .filter(({ role }) => role === "user")
  .map(({ text }) => text.slice(0, 150));
const lines = sessions
  .flat()
  .flatMap(({ text }) => text.split("\n"))
  .filter((line) => wordsOf(line).length >= 4);
const queryMakers = [
  () => random.pick(prompts),
  () => random.pick(lines).slice(0, 100),
  () => wordsOf(random.pick(lines)).slice(0, 3).join(" "),
  () => `${wordsOf(random.pick(lines))[1]} x${random.int(1, entries).toString(36)}`,
];
const queries = Array.from({ length: Number(flags.queries) }, () => random.pick(queryMakers)());
await report("keyword", queries, (query) => keyword.find(PROJECT, { query }));
await report("hint", prompts.slice(0, queries.length), async (prompt) => hintFor(ownerWith("off"), PROJECT, prompt));

if (flags.hybrid) {
  const hybrid = new Search(ownerWith("local"));
  await hybrid.embed(PROJECT, { asked: true, forMs: 10_000 });
  const space = readSpaces(store.db, PROJECT)[0] as Space;
  const sample = store.db.all<{ vector: Uint8Array }>("SELECT vector FROM vectors LIMIT 1000");
  const lacking = passagesToEmbed(store.db, space.throughId ?? 0, Number.MAX_SAFE_INTEGER, -1);
  const noisy = Array.from({ length: Math.min(lacking.length, 20_011) }, (_, index) =>
    quantise(
      Array.from(
        new Int8Array(sample[index % sample.length]?.vector ?? []),
        (value) => value + 80 * (Math.random() - 0.5),
      ),
    ),
  );
  while (lacking.length > 0) {
    const ids = lacking.splice(0, noisy.length);
    const rows = ids.map((passageId, index) => ({ passageId, ...(noisy[index] as (typeof noisy)[number]) }));
    await store.write((db) => addVectors(db, space.id, rows));
  }
  await report("hybrid", queries, (query) => hybrid.find(PROJECT, { query }));
  hybrid.close();
}
store.close();
rmSync(folder, { recursive: true });
