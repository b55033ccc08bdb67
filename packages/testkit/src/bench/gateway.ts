// What the Codex gateway adds to a step of a long thread: `npm run bench -- gateway`.
import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { loadavg } from "node:os";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { replyOf } from "../../../codex/src/gateway/events.ts";
import { commandOf } from "../hosts/codex-tools.ts";
import { bodyOf, message, printedRun, scriptItems, startBareGateway } from "../hosts/codex-wire.ts";
import { quantile } from "../hosts/play.ts";
import type { Call } from "../provider/script.ts";
import { generateSession } from "../sessions/generate.ts";
import { runScript, startTable, wholeNumber } from "./lib/script.ts";

const WINDOW_TOKENS = 272_000;
/** About what Codex holds just before it compacts. */
const MOST_OWN_BYTES = WINDOW_TOKENS * 0.8 * 4;
/** The gateway archives and indexes while a model thinks. */
const THINKING_MS = 50;
const SUMMARY =
  "Another language model started to solve this problem and produced a summary.\n<ctx-record></ctx-record>";

function itemsOfCall(call: Call, id: string): object[] {
  if (call.name === "edit" || call.name === "write") {
    const lines = String(call.args.newText ?? call.args.content).replace(/^/gm, "+");
    const patch = `*** Begin Patch\n*** Add File: ${call.args.path}\n${lines}\n*** End Patch`;
    return scriptItems(id, `text(await tools.apply_patch(${JSON.stringify(patch)}))`, ["{}"]);
  }
  const script = `text(await tools.exec_command(${JSON.stringify({ cmd: commandOf(call) })}))`;
  return scriptItems(id, script, [printedRun(call.output ?? "")]);
}

/** A generated session as what each request adds to the one before, which is two entries. */
function additions(count: number): object[][] {
  const added: object[][] = [];
  for (let seed = 1; added.length < count; seed++) {
    for (const { user, steps } of generateSession({ seed, turns: 100, pauses: 0 }).turns) {
      const lastWords = added.length > 0 ? [message("assistant", "Done.", `msg_${added.length}_a`)] : [];
      added.push([...lastWords, message("user", user, `msg_${added.length}_u`)]);
      for (const call of steps.flatMap(({ calls = [] }) => calls))
        added.push(itemsOfCall(call, `call_${added.length}`));
    }
  }
  return added.slice(0, count);
}

function cpuMs(): number {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

/** A long history that arrives at once takes a while to index. */
async function untilIdle(): Promise<void> {
  for (let before = 0; cpuMs() - before > 10; await sleep(1000)) before = cpuMs();
}

/** On the clock, and on the processor. Only the second says much on a busy machine. */
const now = (): { ms: number; cpuMs: number } => ({ ms: performance.now(), cpuMs: cpuMs() });

/** When the provider last had a whole request, and when it answered. */
let [received, answered] = [now(), now()];

/** A step's time without the model's: until the provider has the request, and from its answer until Codex has that. */
async function timeOfPost(url: string, headers: Record<string, string>, body: readonly Buffer[]) {
  const start = now();
  const posting = request(`${url}/responses`, { method: "POST", headers });
  for (const piece of body) posting.write(piece);
  const [response] = await once(posting.end(), "response");
  const answer = await text(response);
  if (response.statusCode !== 200) throw new Error(answer);
  const end = now();
  const spent = (clock: "ms" | "cpuMs"): number => received[clock] - start[clock] + end[clock] - answered[clock];
  return { ms: spent("ms"), cpuMs: spent("cpuMs") };
}

/** The times of `steps` steps, each sent straight to the provider and through the gateway. */
async function measure(upstreamUrl: string, all: readonly object[][], steps: number, isCompacted: boolean) {
  await using wire = await startBareGateway({ upstreamUrl, windowTokens: WINDOW_TOKENS });
  const post = (items: readonly object[], about: object): Promise<unknown> =>
    timeOfPost(wire.url ?? "", { ...wire.headers, "x-codex-turn-metadata": JSON.stringify(about) }, [
      Buffer.from(bodyOf(items)),
    ]);
  let items = all.slice(0, -steps).flat();
  await post(items, {});
  if (isCompacted) {
    let kept = all.length;
    for (let bytes = 0; bytes < MOST_OWN_BYTES && kept > 1; ) bytes += JSON.stringify(all[--kept]).length;
    kept = Math.min(kept, all.length - steps);
    await post([...all.slice(0, kept).flat(), message("user", "Summarise.")], { request_kind: "compaction" });
    items = [message("user", SUMMARY, "msg_summary"), ...all.slice(kept, -steps).flat()];
    await post(items, { window_number: 1 });
  }
  await untilIdle();
  // Made once, since the garbage of a whole body at each step would be charged to the gateway.
  const known = Buffer.from(bodyOf(items));
  const inputEnd = known.lastIndexOf("]");
  let news = "";
  const samples = [];
  for (const added of all.slice(-steps)) {
    news += added.map((item) => `,${JSON.stringify(item)}`).join("");
    const body = [known.subarray(0, inputEnd), Buffer.from(news), known.subarray(inputEnd)];
    const direct = await timeOfPost(upstreamUrl, {}, body);
    const through = await timeOfPost(wire.url ?? "", wire.headers, body);
    samples.push({
      directMs: direct.ms,
      addedMs: through.ms - direct.ms,
      addedCpuMs: through.cpuMs - direct.cpuMs,
      megabytes: (known.length + news.length) / 1e6,
    });
  }
  return samples;
}

await runScript(
  { entries: ["10000", "Entries in the thread before the timed steps"], steps: ["300", "Steps to time"] },
  async (options) => {
    const steps = wholeNumber("steps", options.steps);
    const all = additions(Math.ceil(wholeNumber("entries", options.entries) / 2) + steps);
    const provider = createServer(async (incoming, response) => {
      await once(incoming.resume(), "end");
      received = now();
      await sleep(THINKING_MS);
      answered = now();
      response.writeHead(200, { "content-type": "text/event-stream" }).end(replyOf([]));
    });
    await once(provider.listen(0, "127.0.0.1"), "listening");
    const upstreamUrl = `http://127.0.0.1:${(provider.address() as AddressInfo).port}`;
    console.log("A step's time without the model's: the request's way to the provider, and the reply's way back.\n");
    const printRow = startTable([
      "Codex's own copy",
      "Body, MB",
      "Direct p50, ms",
      "Added p50",
      "Added p95",
      "Added CPU p50",
    ]);
    for (const isCompacted of [true, false]) {
      const samples = await measure(upstreamUrl, all, steps, isCompacted);
      const at = (figure: keyof (typeof samples)[number], share = 0.5): number =>
        quantile(
          samples.map((sample) => sample[figure]),
          share,
        );
      const label = isCompacted ? "one window" : "never compacted";
      printRow([label, at("megabytes"), at("directMs"), at("addedMs"), at("addedMs", 0.95), at("addedCpuMs")]);
    }
    console.log(`\nLoad average: ${loadavg()[0]?.toFixed(1)}`);
    provider.close().closeAllConnections();
  },
);
