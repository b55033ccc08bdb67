// The command line's processor time, with one long session and with many short ones: `npm run bench -- commands`.
import { randomUUID } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { storePath, userConfigPath } from "@magic-context/core/settings";
import { FakeHost } from "../engine/fake-host.ts";
import { writeFile } from "../hosts/base.ts";
import { transcriptOf, transcriptPath } from "../hosts/claude-code-home.ts";
import { writeCodexThread } from "../hosts/codex-home.ts";
import { catalogOf } from "../hosts/models.ts";
import { piSessionFile, piSessionFolder } from "../hosts/pi-home.ts";
import { generateSession } from "../sessions/generate.ts";
import type { Turn } from "../sessions/session.ts";
import { runScript, startTable, wholeNumber } from "./lib/script.ts";
import { type Place, timeCommand } from "./lib/time-command.ts";
import { turnsOfSize } from "./lib/turns.ts";

const CATALOG = catalogOf({});
const SHORT_TURNS = 2;
const HOUR_MS = 3_600_000;

/** Each puts a session where its host would keep it. */
const WRITERS: Record<string, (place: Place, turns: readonly Turn[], endMs: number) => void> = {
  pi({ home, directory }, turns, endMs) {
    const { id, text } = piSessionFile(turns, directory, CATALOG, endMs);
    writeFile(join(piSessionFolder(home, directory), `${id}.jsonl`), text);
  },
  "claude-code"({ home, directory }, turns, endMs) {
    const session = { sessionId: randomUUID(), cwd: directory, model: CATALOG.large.id };
    writeFile(transcriptPath(home, directory, session.sessionId), transcriptOf(turns, session, endMs));
  },
  codex({ home, directory }, turns) {
    const id = writeCodexThread(home, directory, turns, CATALOG.providerId);
    const [path = ""] = globSync(join(home, `.codex/sessions/*/*/*/*${id}.jsonl`));
    // Threads with the same call ids would be taken for forks of each other.
    writeFile(path, readFileSync(path, "utf8").replaceAll('"call_id":"', `"call_id":"${id}`));
  },
};

const rpc = (id: number, method: string, params: object): object => ({ jsonrpc: "2.0", id, method, params });
const QUERY = "billing retry timeout";
const MCP_SEARCH = [
  rpc(1, "initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  }),
  rpc(2, "tools/call", { name: "ctx_search", arguments: { query: QUERY } }),
];

/** Processor milliseconds, by the name of each row. */
type Times = Map<string, number>;

function emptyHome(): FakeHost {
  const scratch = new FakeHost();
  writeFile(userConfigPath({ HOME: scratch.home }), { embedding: { provider: "off" } });
  return scratch;
}

async function timeLongSession(hosts: readonly string[], entries: number): Promise<Times> {
  const turns = turnsOfSize(entries);
  const times: Times = new Map();
  for (const host of hosts) {
    await using place = emptyHome();
    WRITERS[host]?.(place, turns, Date.now());
    const files = globSync(".*/**/*.jsonl", { cwd: place.home }).map((file) => join(place.home, file));
    times.set(`import --from ${host}`, await timeCommand(place, ["import", "--from", host]));
    times.set(`replay, of ${host}`, await timeCommand(place, ["replay", ...files]));
  }
  return times;
}

/** A new session looks for the files of the others, and is told where the last ones left off. */
async function timeNewSession({ home, directory }: Place): Promise<number> {
  await using host = new FakeHost({ home, directory, storePath: storePath({ HOME: home }) });
  const { store } = host.engine;
  await host.chat("first").turn("Hello.", []);
  // As if each had been run here. An imported session has no state, and its file is never looked for.
  const asIfLive = "UPDATE sessions SET kept_in = ?, state = (SELECT state FROM sessions WHERE id = 'first')";
  await store.write((db) => db.run(asIfLive, store.path));
  const chat = host.chat("new").user("Where were we?");
  const before = process.cpuUsage();
  const { records } = await chat.request();
  const { user, system } = process.cpuUsage(before);
  if (!records.some(({ text }) => text.includes("Where we left off"))) throw new Error("It was told of no session.");
  return (user + system) / 1000;
}

async function timeManySessions(hosts: readonly string[], sessions: number): Promise<Times> {
  const times: Times = new Map();
  for (const host of hosts) {
    await using place = emptyHome();
    const time = async (name: string, args = name.split(" "), requests?: object[]): Promise<unknown> =>
      times.set(name, await timeCommand(place, args, requests));
    for (let seed = 1; seed <= sessions; seed++) {
      WRITERS[host]?.(place, generateSession({ seed, turns: SHORT_TURNS }).turns, Date.now() - seed * HOUR_MS);
    }
    await time(`import --from ${host}`);
    if (host !== hosts.at(-1)) continue;
    await time("import again, with nothing new", ["import", "--from", host]);
    await time("search", ["search", QUERY]);
    await time("mcp: starting, and one search", ["mcp"], MCP_SEARCH);
    await time("project list");
    await time("project list .");
    times.set("A new session's first request", await timeNewSession(place));
    await time("forget --project --yes");
  }
  return times;
}

await runScript(
  {
    entries: ["100,10000", "Sizes of the one long session, or none"],
    sessions: ["10,300", `Numbers of sessions of ${SHORT_TURNS} turns in one project, or none`],
    hosts: [Object.keys(WRITERS).join(","), "Whose files are read"],
  },
  async (options) => {
    const hosts = options.hosts.split(",");
    const unknown = hosts.find((host) => !(host in WRITERS));
    if (unknown !== undefined) throw new Error(`--hosts takes ${Object.keys(WRITERS).join(", ")}, not "${unknown}".`);
    for (const [unit, measure] of [
      ["entries", timeLongSession],
      ["sessions", timeManySessions],
    ] as const) {
      if (options[unit] === "none") continue;
      const sizes = options[unit].split(",").map((size) => wholeNumber(unit, size));
      const columns: Times[] = [];
      for (const size of sizes) columns.push(await measure(hosts, size));
      const printRow = startTable(["Processor seconds".padEnd(32), ...sizes.map((size) => `${size} ${unit}`)]);
      for (const name of columns[0]?.keys() ?? []) {
        printRow([name, ...columns.map((times) => ((times.get(name) ?? 0) / 1000).toFixed(2))]);
      }
      console.log();
    }
  },
);
