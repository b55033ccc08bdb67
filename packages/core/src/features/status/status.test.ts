import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { FakeHost } from "../../../../testkit/src/engine/fake-host.ts";
import { openDatabase } from "../../store/driver.ts";
import { headerOf, legendOf, savingOf } from "./layout.ts";
import { PARTS } from "./part-styles.ts";
import { widthOf } from "./spans.ts";
import { readStatus } from "./status.ts";
import { barOf } from "./terminal.ts";

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const read = (name) => ({ name: "read", args: { path: name }, output: `const ${name} = compute(1);\n`.repeat(300) });
const partsWith = (sizes) => ({
  parts: Object.fromEntries(PARTS.map((part, index) => [part, sizes[index] ?? 0])),
  promptTokens: sum(sizes),
});

async function statusOf(chat, now) {
  await chat.settle();
  const db = openDatabase(chat.host.storePath, { readOnly: true });
  const status = readStatus(db, chat.info.id, chat.host.engine, now);
  db.close();
  return status;
}

async function work(chat, turns) {
  for (let turn = 0; turn < turns; turn++) await chat.turn(`Task ${turn}`, [read(`a${turn}`), read(`b${turn}`)]);
}

describe("a session's status", () => {
  it("is anchored on the usage that the provider reported", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    (await chat.session()).describe({ systemPrompt: "You are a careful agent. ".repeat(200) });
    await chat.user("Hello").request();
    chat.step("Hi.", [], { usage: { input: 345, cacheRead: 0, cacheWrite: 12_000, output: 2 } });
    (await chat.session()).observe(chat.messages);

    const status = await statusOf(chat);
    expect(status).toMatchObject({ measured: true, totalTokens: 12_345, requests: 1 });
    expect(status.promptTokens - 12_345).toBeGreaterThan(0);
    expect(status.promptTokens - 12_345).toBeLessThan(15);
    expect(status.parts.system).toBeGreaterThan(800);
    expect(status.parts.tools).toBeGreaterThan(10_000);
    expect(headerOf(status)).toMatchObject({ left: { text: "6% / 65%" }, right: { text: "12.4k / 200k" } });
    expect(status.cost.bare).toBeLessThan(status.cost.ours);
  });

  it("leaves out what the host has taken from the middle of its list", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.user("Hello").step("A long reply. ".repeat(1000)).user("Go on").step("Done.").user("Thanks").request();
    const before = await statusOf(chat);
    chat.messages.splice(1, 1);
    await chat.request();
    expect((await statusOf(chat)).parts.conversation).toBeLessThan(before.parts.conversation / 10);
  });

  it("follows queued drops, a flush and an undo", async () => {
    await using host = new FakeHost({ settings: { fold: "threshold", protected_tags: 4 } });
    const chat = host.chat();
    await work(chat, 8);
    await chat.tool("ctx_reduce", { drop: "3,5" });
    const before = await statusOf(chat);
    expect(before.queuedDrops.count).toBe(2);

    await chat.command("ctx-flush");
    const flushed = await statusOf(chat);
    expect(flushed.queuedDrops.count).toBe(0);
    expect(flushed.parts.history).toBeGreaterThan(0);
    expect(flushed.promptTokens).toBeLessThan(before.promptTokens * 0.75);
    await chat.turn("Next");
    expect(await statusOf(chat)).toMatchObject({ folds: 1, lastMiss: { miss: "flush" } });

    chat.messages.length = 6;
    await chat.turn("Another way");
    expect(await statusOf(chat)).toMatchObject({ compartments: 0, parts: { history: 0 } });
  });

  it("counts background calls against the saving, and shows the historian's error", async () => {
    await using host = new FakeHost({ model: { windowTokens: 40_000 } });
    const chat = host.chat();
    await work(chat, 25);
    const working = await statusOf(chat);
    expect(working.compartments).toBeGreaterThan(0);
    expect(working.background.cost).toBeGreaterThan(working.background.tokens);

    host.answer = () => Promise.reject(new Error("quota\u001bexhausted"));
    await work(chat, 25);
    expect((await chat.command("ctx-status")).text).toMatch(/Historian: failing \(.*quota exhausted/);
  });

  it("prices each request and background call by the model that served it", async () => {
    const pricesOf = (input) => ({ input, output: 5 * input, cacheRead: input / 10, cacheWrite: input });
    await using host = new FakeHost({ model: { windowTokens: 40_000, prices: pricesOf(15) } });
    const chat = host.chat();
    await work(chat, 25);
    const dear = await statusOf(chat);
    host.model = { ...host.model, id: "test/cheap", prices: pricesOf(0.001) };
    await chat.turn("Next");
    const cheap = await statusOf(chat);
    expect(dear.background.cost).toBeGreaterThan((dear.background.tokens * 15) / 1e6);
    expect(cheap.cost).toEqual({
      ours: expect.closeTo(dear.cost.ours),
      bare: expect.closeTo(dear.cost.bare),
      unit: "dollars",
    });
  });

  it("names the window's source, the cache's life, and the dreamer's need of a model", async () => {
    await using host = new FakeHost({ settings: { context_limit: 100_000 } });
    const chat = host.chat();
    expect((await chat.command("ctx-status")).text).toMatch(/no request yet/);
    await chat.turn("Hello");
    const { text } = await chat.command("ctx-status");
    expect(text).toContain("Window: 100k tokens for test/claude-test, from context_limit");
    expect(text).toContain("Threshold: 65k tokens, 65% of the window");
    expect(text).toMatch(/Cache: warm for [45] min/);
    expect(text).toContain("dreamer.model");
  });
});

describe("the layout", () => {
  it("fills the bar exactly, and gives an empty part no width", () => {
    const sizes = fc.array(fc.oneof(fc.constant(0), fc.nat(50), fc.nat(200_000)), { minLength: 8, maxLength: 8 });
    const property = fc.property(sizes, fc.integer({ min: 1, max: 120 }), (tokens, width) => {
      const bar = barOf(partsWith(tokens), width);
      expect(widthOf(bar)).toBe(sum(tokens) > 0 ? width : 0);
      if (width >= 8) expect(bar.filter(({ text }) => text)).toHaveLength(tokens.filter(Boolean).length);
    });
    fc.assert(property, { seed: 1 });
  });

  it("lists Conversation even when it is empty", () => {
    expect(legendOf(partsWith([10, 5])).map(({ label }) => label)).toEqual([
      "System",
      "Tool definitions",
      "Conversation",
    ]);
  });

  it("shows a loss as a loss", () => {
    expect(savingOf({ cost: { ours: 3.6, bare: 3, unit: "dollars" } })).toBe("-$0.60 (-20%)");
  });

  it("shows no saving or loss that rounds to nothing", () => {
    expect(savingOf({ cost: { ours: 0.006, bare: 0.003, unit: "dollars" } })).toBe("none yet");
  });
});
