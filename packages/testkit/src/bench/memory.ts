/**
 * What 5,000 memories add to a session's first request, in a new process and in one that has served others.
 * On a busy machine, CLOCK=cpu counts the process's own time instead.
 */
import { execFileSync } from "node:child_process";
import type { CleanText } from "@magic-context/core/memory";
import { CATEGORIES, MemoryEditor } from "@magic-context/core/memory";
import { indexBacklog } from "@magic-context/core/search";
import { FakeHost } from "../engine/fake-host.ts";

const MEMORIES = 5000;
const PROCESSES = 11;
const SESSIONS = 21;
/** As long as a host's system prompt and tools. */
const FIXED_TEXT = "Use the tools, such as read(path), to help the user.\n".repeat(600);

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;

function nowMs(): number {
  const { user, system } = process.cpuUsage();
  return process.env.CLOCK === "cpu" ? (user + system) / 1000 : performance.now();
}

async function firstRequestsMs(home: string): Promise<number[]> {
  await using host = new FakeHost({ home });
  const times: number[] = [];
  for (let number = 0; number < SESSIONS; number++) {
    const chat = host.chat(`${process.pid}-${number}`).user("Hello");
    chat.fixedText = FIXED_TEXT;
    await chat.session();
    const start = nowMs();
    await chat.request();
    times.push(nowMs() - start);
    await chat.settle();
  }
  return times;
}

async function compare(): Promise<void> {
  await using empty = new FakeHost();
  await using full = new FakeHost();
  const { id } = await full.engine.project;
  await full.engine.store.write((db) => {
    const editor = new MemoryEditor(db, id, { actor: "agent" });
    for (let n = 0; n < MEMORIES; n++) {
      const text = `Service ${n} reads its limits from config/service-${n}.yaml and retries ${n % 7} times.`;
      editor.write(text as CleanText, CATEGORIES[n % CATEGORIES.length] ?? "NAMING");
    }
  });
  await indexBacklog(full.engine.store);
  const runs = Array.from({ length: PROCESSES }, () =>
    [empty, full].map(({ home }): number[] =>
      JSON.parse(execFileSync(process.execPath, [import.meta.filename, home], { encoding: "utf8" })),
    ),
  );
  const row = (pick: (times: number[]) => number): Record<string, string> => {
    const [none = 0, many = 0] = [0, 1].map((side) => median(runs.map((run) => pick(run[side] ?? []))));
    return { noneMs: none.toFixed(2), manyMs: many.toFixed(2), addedMs: (many - none).toFixed(2) };
  };
  console.table({
    "new process": row(([first = 0]) => first),
    "later sessions": row((times) => median(times.slice(1))),
  });
}

const [home] = process.argv.slice(2);
if (home) console.log(JSON.stringify(await firstRequestsMs(home)));
else await compare();
