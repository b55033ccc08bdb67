import { expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { read, sourceText } from "../../../testkit/src/engine/work.ts";
import { sumOf } from "../basics/numbers.ts";
import { fullText } from "../conversation/message.ts";
import { estimateTokens } from "../text/tokens.ts";

const OLLAMA = { model: { id: "ollama/qwen3" }, settings: { fold: "threshold" } };
const usageOf = (input) => ({ usage: { input, cacheRead: 0, cacheWrite: 0, output: 10 } });
const warningsOf = (host) => host.notices.filter(({ text }) => text.includes("silently cut"));

/** Runs `steps` requests on a server that drops the oldest messages, and returns how many of them it cut. */
async function runOn(chat, windowTokens, steps, extraTokens = () => 0) {
  let cuts = 0;
  chat.user("Work.");
  for (let step = 0; step < steps; step++) {
    const { records, tail } = await chat.request();
    const sizes = [...records.map(({ text }) => text), ...tail.map(fullText)].map(estimateTokens);
    const count = () => 1000 + extraTokens(step) + sumOf(sizes, (size) => size);
    if (count() > windowTokens) cuts++;
    while (count() > windowTokens) sizes.shift();
    await chat.step("", [read(`file${chat.messages.length}`, 30 + ((step * 37) % 60))], usageOf(count())).settle();
  }
  return cuts;
}

it("learns the window of a server that drops old messages, and says so once", async () => {
  await using host = new FakeHost(OLLAMA);
  const chat = host.chat();
  expect(await runOn(chat, 16_384, 60)).toBeLessThanOrEqual(3);
  expect((await chat.view()).limits(host.model).windowTokens).toBe(16_384);
  expect(warningsOf(host)).toHaveLength(1);
});

it("is not alarmed by a template that lists the tools only after a user's message", async () => {
  await using host = new FakeHost(OLLAMA);
  const chat = host.chat();
  for (const _ of [1, 2, 3]) await runOn(chat, 200_000, 4, (step) => (step === 0 ? 6000 : 0));
  expect(warningsOf(host)).toEqual([]);
});

it("notices at the first reply that the system prompt was cut, and lets go once it fits", async () => {
  await using host = new FakeHost(OLLAMA);
  const chat = host.chat();
  const windowAfter = async (reported) => {
    await chat.step("Hm.", [], usageOf(reported)).user("Again.").request();
    return (await chat.view()).limits(host.model).windowTokens;
  };
  chat.fixedText = sourceText("tools", 500);
  await chat.user("Hello.").request();
  expect([await windowAfter(2050), await windowAfter(2050), await windowAfter(9000)]).toEqual([4096, 4096, 200_000]);
  expect(warningsOf(host)).toHaveLength(1);
});
