// The core's own time for requests, tools and commands as a session grows, on a real store: `npm run bench -- core`.
import { setImmediate as nextTick } from "node:timers/promises";
import { Search } from "@magic-context/core/search";
import { type Chat, FakeHost } from "../engine/fake-host.ts";
import { quantile } from "../hosts/play.ts";
import { runScript, startTable, wholeNumber } from "./lib/script.ts";
import { endlessTurns } from "./lib/turns.ts";

/** While a session only grows to size, it makes a request at one step in this many. */
const GROWTH_STRIDE = 60;
const REPEATS = 5;

type Use = (chat: Chat, round: number) => Promise<unknown>;

const USES: Record<string, Use> = {
  ctx_expand: (chat, round) => chat.tool("ctx_expand", { start: 1 + round, end: 40 }),
  "ctx_expand, from another session": (chat) =>
    chat.host.chat("other").tool("ctx_expand", { session: chat.info.id, start: 5 }),
  ctx_search: (chat, round) =>
    chat.tool("ctx_search", { query: chat.messages[round * 9]?.text.slice(0, 60) || "test" }),
  ctx_reduce: (chat) => chat.tool("ctx_reduce", { drop: `1-${chat.messages.length}` }),
  ctx_memory: (chat, round) =>
    chat.tool("ctx_memory", {
      action: "write",
      category: "CONFIG_VALUES",
      content: `Service ${round} listens on port ${8000 + round}.`,
    }),
  ctx_note: (chat, round) => chat.tool("ctx_note", { action: "write", content: `Look at case ${round} again.` }),
  "/ctx-status": (chat) => chat.command("ctx-status"),
  "/ctx-flush": (chat) => chat.command("ctx-flush"),
  "/ctx-recomp, then stop": (chat) => chat.command("ctx-recomp").then(() => chat.command("ctx-recomp", "stop")),
  "Request after an undo": (chat) => {
    chat.messages.length = chat.messages.findLastIndex(({ role }) => role === "user");
    return chat.user("Try another way.").request();
  },
  "First request of a fork": (chat, round) =>
    Object.assign(chat.fork(`fork-${round}`, 0), { messages: chat.messages }).request(),
};

/** Adds an endless session to a chat, and pauses wherever a host would make a request. */
function* requestsOf(chat: Chat, firstSeed: number): Generator<void> {
  for (const { user, steps } of endlessTurns(firstSeed)) {
    chat.user(user);
    for (const { text = "", calls, thinking } of steps) {
      yield;
      chat.step(text, calls, { reasoning: thinking });
    }
  }
}

const SHORT_TURNS = { "Request, in very short turns": false, "The same, with an extension's messages": true };

/** Turns that are too short for a fold to pay. An extension's message is the same each time, and so is its key. */
async function timeShortTurns(entries: number, requests: number, hasExtension: boolean): Promise<number[]> {
  await using host = new FakeHost({ settings: { background_tokens_per_day: 1e12 } });
  const chat = host.chat();
  const times: number[] = [];
  for (let turn = 0; times.length < requests; turn++) {
    chat.step("Yes.").user(`Is ${turn} done?`);
    if (hasExtension) chat.user("Be brief.", { key: "extension", foreign: true });
    const isTimed = chat.messages.length >= entries;
    if (!isTimed && turn % GROWTH_STRIDE !== 0) continue;
    const startedAtMs = performance.now();
    await chat.request();
    if (isTimed) times.push(performance.now() - startedAtMs);
    await chat.settle();
    host.completions.length = 0;
  }
  return times;
}

/** Each figure's samples, in milliseconds. */
async function measure(entries: number, requests: number, seed: number): Promise<Record<string, number[]>> {
  // Years of work pass in minutes here, so the day's limit on background calls must not bind.
  await using host = new FakeHost({ settings: { background_tokens_per_day: 1e12 } });
  const chat = host.chat();
  const session = requestsOf(chat, seed);
  const samples: Record<string, number[]> = { Request: [], "Request that folds": [] };
  const timed = async <T>(work: () => Promise<T>, nameOf: (result: T) => string): Promise<void> => {
    const startedAtMs = performance.now();
    const name = nameOf(await work());
    samples[name] = [...(samples[name] ?? []), performance.now() - startedAtMs];
  };
  const settle = async (): Promise<void> => {
    await chat.settle();
    await nextTick();
    host.completions.length = 0;
  };
  for (let step = 0; chat.messages.length < entries; step++) {
    session.next();
    if (step % GROWTH_STRIDE !== 0 && chat.messages.length < entries) continue;
    await chat.request();
    await settle();
  }
  await new Search(host.engine).catchUp();
  await timed(
    () => host.restart(),
    () => "Closing and starting",
  );
  await timed(
    () => chat.request(),
    () => "First request after a restart",
  );
  for (let request = 0; request < requests; request++) {
    await settle();
    session.next();
    await timed(
      () => chat.request(),
      ({ folded }) => (folded ? "Request that folds" : "Request"),
    );
  }
  // A host indexes at each pause, and these requests had none.
  await timed(
    () => new Search(host.engine).catchUp(),
    () => "Indexing what those requests added",
  );
  for (const [name, use] of Object.entries(USES)) {
    for (let round = 0; round < REPEATS; round++) {
      await settle();
      await timed(
        () => use(chat, round),
        () => name,
      );
    }
  }
  if (host.errors.length > 0) throw new Error(`The engine logged an error: ${host.errors[0]}`);

  await using stranger = new FakeHost();
  const unseen = Object.assign(stranger.chat(), { messages: chat.messages });
  await timed(
    () => unseen.request(),
    () => "First request in a session never seen",
  );
  for (const [name, hasExtension] of Object.entries(SHORT_TURNS)) {
    samples[name] = await timeShortTurns(entries, requests, hasExtension);
  }
  return samples;
}

await runScript(
  {
    entries: ["100,10000,100000", "Sizes of the session when timing starts"],
    requests: ["200", "Requests timed at each size"],
    seed: ["1", "Picks the generated session"],
  },
  async (options) => {
    const sizes = options.entries.split(",").map((size) => wholeNumber("entries", size));
    const columns: Record<string, number[]>[] = [];
    for (const entries of sizes) {
      columns.push(
        await measure(entries, wholeNumber("requests", options.requests), wholeNumber("seed", options.seed)),
      );
    }
    const printRow = startTable(["Median ms (slowest)".padEnd(38), ...sizes.map((size) => `${size} entries`)]);
    for (const name of Object.keys(columns[0] ?? {})) {
      const cell = (times: number[] = []): string =>
        `${quantile(times, 0.5)}${times.length > 1 ? ` (${quantile(times, 1)})` : ""}`;
      printRow([name, ...columns.map((samples) => cell(samples[name]))]);
    }
  },
);
