// The core's own time for a request as a session grows, on a real store: `npm run bench -- core`.
import { setImmediate as nextTick } from "node:timers/promises";
import { type Chat, FakeHost } from "../engine/fake-host.ts";
import { quantile } from "../hosts/play.ts";
import { generateSession } from "../sessions/generate.ts";
import { runScript, startTable, wholeNumber } from "./lib/script.ts";

const TURNS_PER_SEED = 100;
/** While a session only grows to size, it makes a request at one step in this many. */
const GROWTH_STRIDE = 25;

/** Adds an endless session to a chat, and pauses wherever a host would make a request. */
function* requestsOf(chat: Chat): Generator<void, never> {
  for (let seed = 1; ; seed++) {
    for (const { user, steps } of generateSession({ seed, turns: TURNS_PER_SEED }).turns) {
      chat.user(user);
      for (const { text = "", calls, thinking } of steps) {
        yield;
        chat.step(text, calls, { reasoning: thinking });
      }
    }
  }
}

async function timed<T>(work: () => Promise<T>): Promise<[ms: number, result: T]> {
  const startedAtMs = performance.now();
  const result = await work();
  return [performance.now() - startedAtMs, result];
}

async function measure(entries: number, requests: number): Promise<(string | number)[]> {
  // Years of work pass in minutes here, so the day's limit on background calls must not bind.
  await using host = new FakeHost({ settings: { background_tokens_per_day: 1e12 } });
  const chat = host.chat();
  const session = requestsOf(chat);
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
  const [openMs] = await host.restart().then(() => timed(() => chat.request()));

  const plainMs: number[] = [];
  const foldMs: number[] = [];
  for (let request = 0; request < requests; request++) {
    await settle();
    session.next();
    const [ms, { folded }] = await timed(() => chat.request());
    (folded ? foldMs : plainMs).push(ms);
  }
  if (host.errors.length > 0) throw new Error(`The engine logged an error: ${host.errors[0]}`);

  await using stranger = new FakeHost();
  const unseen = Object.assign(stranger.chat(), { messages: chat.messages.slice(0, entries) });
  const [adoptMs] = await timed(() => unseen.request());
  const folds = foldMs.length > 0 ? [quantile(foldMs, 0.5), quantile(foldMs, 1)] : ["", ""];
  return [
    entries,
    quantile(plainMs, 0.5),
    quantile(plainMs, 0.99),
    foldMs.length,
    ...folds,
    Math.round(openMs),
    Math.round(adoptMs),
  ];
}

await runScript(
  {
    entries: ["100,1000,10000,100000", "Sizes of the session when timing starts"],
    requests: ["200", "Requests timed at each size"],
  },
  async (options) => {
    const sizes = options.entries.split(",").map((size) => wholeNumber("entries", size));
    const requests = wholeNumber("requests", options.requests);
    console.log(
      "Milliseconds. A first open is the first request after a restart, or in a session that the store has never seen.\n",
    );
    const printRow = startTable([
      "Entries",
      "Request p50",
      "Request p99",
      "Folds",
      "Fold p50",
      "Slowest fold",
      "First open",
      "First open, unseen",
    ]);
    for (const entries of sizes) printRow(await measure(entries, requests));
  },
);
