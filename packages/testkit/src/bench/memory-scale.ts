/** Processor milliseconds of each way into memory and notes, at three sizes. */

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CleanText } from "@magic-context/core/memory";
import { CATEGORIES, dreamTasks, insertNote, MemoryEditor, runDream } from "@magic-context/core/memory";
import { indexBacklog } from "@magic-context/core/search";
import { storePath, userConfigPath } from "@magic-context/core/settings";
import { FakeHost } from "../engine/fake-host.ts";
import { writeFile } from "../hosts/base.ts";
import { timeCommand } from "./lib/time-command.ts";

const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [50, 5000, 50_000];
const DELETED_FILES = 25;

const textOf = (n: number): CleanText =>
  `Service ${n} reads its limits from config/service-${n}.yaml and retries ${n % 7} times.` as CleanText;

async function measure(size: number, row: (name: string, ms: number) => void): Promise<void> {
  await using scratch = new FakeHost();
  const { home, directory } = scratch;
  const git = (...args: string[]): unknown =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd: directory });
  git("init", "-q");
  mkdirSync(join(directory, "config"));
  for (let n = 0; n < DELETED_FILES; n++) writeFileSync(join(directory, `config/service-${n}.yaml`), `limit: ${n}`);
  git("add", ".");
  git("commit", "-qm", "Start");
  writeFile(userConfigPath({ HOME: home }), { embedding: { provider: "off" } });
  await using host = new FakeHost({ home, storePath: storePath({ HOME: home }) });
  host.answer = () => ({ text: "<done/>", cutOff: false });
  const { store } = host.engine;
  const { id: projectId } = await host.engine.project;

  async function time(name: string, work: () => Promise<unknown>): Promise<void> {
    const before = process.cpuUsage();
    const result = await work();
    const { user, system } = process.cpuUsage(before);
    if (/^Error/.test(String(result))) throw new Error(`${name}: ${result}`);
    row(name, (user + system) / 1000);
  }

  const chat = host.chat();
  const output = "src/app.ts:12: const limits = await readLimits(service);\n".repeat(200);
  for (let turn = 0; turn < 10; turn++) await chat.turn(`Step ${turn}`, [{ name: "bash", args: { turn }, output }]);
  await store.write((db) => {
    const editor = new MemoryEditor(db, projectId, { actor: "agent" });
    for (let n = 0; n < size; n++) {
      editor.write(textOf(n), CATEGORIES[n % CATEGORIES.length] ?? "NAMING");
      const note = { projectId, sessionId: n % 50 ? `other ${n % 500}` : "session", entryId: null, condition: null };
      insertNote(db, { ...note, content: `Look at service ${n} again.`, status: "open" }, Date.now());
    }
  });
  await indexBacklog(store, {});
  git("rm", "-qr", "config");
  git("commit", "-qm", "Drop the limits");

  await time("request after they all arrive", () => chat.user("Go").request());
  await time("next request", () => chat.step("Yes").user("Go").request());
  const commit = { name: "bash", args: { command: "git commit -m x" } };
  await time("request after a commit", () => chat.step("", [commit]).request());
  await time("first request", () => host.chat("new").user("Hi").request());
  const calls: [string, { action: string; [name: string]: unknown }][] = [
    ["ctx_memory", { action: "write", content: "Keep the changelog short and plain." }],
    ["ctx_memory", { action: "update", ids: [32], content: `${textOf(31)} It logs each retry.` }],
    ["ctx_memory", { action: "merge", ids: [33, 34], content: `${textOf(32)} ${textOf(33)}` }],
    ["ctx_memory", { action: "archive", ids: [35] }],
    ["ctx_memory", { action: "delete", ids: [36] }],
    ["ctx_memory", { action: "list" }],
    ["ctx_note", { action: "write", content: "Rename the helper." }],
    ["ctx_note", { action: "read" }],
    ["ctx_note", { action: "dismiss", id: 1 }],
  ];
  for (const [tool, input] of calls) await time(`${tool} ${input.action}`, () => chat.tool(tool, input));
  const order = { project: await host.engine.project, cause: "user" as const, signal: new AbortController().signal };
  await time("a dream", () =>
    runDream(host.engine, {
      ...order,
      tasks: dreamTasks(host.engine.settings),
      session: { id: "session", modelId: host.model.id },
    }),
  );
  await time("/ctx-dream undo", () => chat.command("ctx-dream", "undo"));

  const other = join(home, "other");
  mkdirSync(other);
  for (const [name, ...args] of [
    ["list", "list"],
    ["add", "add", "Use tabs."],
    ["export", "export", "memory.md"],
    ["export again", "export", "memory.md"],
    ["import, all new", "import", "memory.md", "--project", other],
    ["import again", "import", "memory.md", "--project", other],
  ]) {
    row(`memory ${name}`, await timeCommand(scratch, ["memory", ...args]));
  }
}

const table: Record<string, Record<number, number>> = {};
for (const size of SIZES) {
  await measure(size, (name, ms) => {
    table[name] = { ...table[name], [size]: Number(ms.toFixed(1)) };
  });
}
console.table(table);
