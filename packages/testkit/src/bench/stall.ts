// How long the event loop is held while one huge entry is stored and indexed: `npm run bench -- stall`.
import { Search } from "@magic-context/core/search";
import { FakeHost } from "../engine/fake-host.ts";
import { quantile } from "../hosts/play.ts";
import { Random } from "../sessions/random.ts";
import { runScript, wholeNumber } from "./lib/script.ts";

const HAN = { first: 0x4e00, last: 0x59ff };

/** The milliseconds between turns of the event loop while some work goes on. */
async function gapsDuring(work: () => Promise<unknown>): Promise<number[]> {
  const gaps: number[] = [];
  let lastAtMs = performance.now();
  const tick = (): void => {
    gaps.push(performance.now() - lastAtMs);
    lastAtMs = performance.now();
    next = setImmediate(tick);
  };
  let next = setImmediate(tick);
  await work();
  clearImmediate(next);
  return gaps;
}

await runScript({ chars: ["3000000", "Han characters in the entry"] }, async (options) => {
  const random = new Random(1);
  const length = wholeNumber("chars", options.chars);
  const output = Array.from({ length }, () => String.fromCodePoint(random.int(HAN.first, HAN.last))).join("");
  await using host = new FakeHost();
  const chat = host.chat();
  chat.user("Print it.").step("", [{ name: "bash", args: { command: "./print" }, output }]);
  await chat.request();
  const gaps = await gapsDuring(() => new Search(host.engine).catchUp());
  const longest = gaps.toSorted((a, b) => b - a).slice(0, 5);
  const slices = gaps.filter((gap) => gap >= 1);
  console.log(`${slices.length} slices of 1 ms or more, median ${quantile(slices, 0.5)} ms`);
  console.log(`The longest, in ms: ${longest.map((gap) => gap.toFixed()).join(", ")}`);
});
