import { afterEach, describe, expect, it, vi } from "vitest";
import { FakeHost, standInCompletion, textOfPrompt } from "../../../testkit/src/engine/fake-host.ts";
import { edit, read, run, sourceText, work } from "../../../testkit/src/engine/work.ts";
import { contextFeature } from "../features/context/feature.ts";

/** The prompt once `calls` have left the tail. */
async function afterFolding(host, calls) {
  const chat = host.chat();
  await chat.turn("Work.", calls);
  for (const text of ["One.", "Two.", "Three.", "Four.", "Five."]) await chat.turn(text);
  await chat.command("ctx-flush", "force");
  return chat.user("Go on.").visible();
}
const passMinutes = (minutes) => vi.spyOn(Date, "now").mockReturnValue(Date.now() + minutes * 60_000);

afterEach(() => vi.restoreAllMocks());

describe("a valid request", () => {
  it("holds no half of a character that a host cut in two", async () => {
    await using host = new FakeHost();
    const text = await afterFolding(host, [run("greet", `const greeting = "${"😀".slice(0, 1)}`)]);
    expect([text.includes("const greeting"), text.isWellFormed()]).toEqual([true, true]);
  });

  it("holds no blank step where there was only reasoning", async () => {
    await using host = new FakeHost({ settings: { clear_reasoning_age: 1, protected_tags: 0 } });
    const chat = host.chat();
    await chat.user("Think.").step("", [], { reasoning: "Thinking until the output ran out" }).user("And?").request();
    await chat.command("ctx-flush");
    expect((await chat.request()).tail[1]).toMatchObject({ reasoning: undefined, text: "…" });
  });

  it("holds no bound thinking from a reply that was on its way during a flush", async () => {
    await using host = new FakeHost({ model: { id: "test/claude-opus-5-5" }, settings: { fold: "threshold" } });
    const chat = host.chat();
    await work(chat, 6);
    await chat.user("Think.").request();
    await chat.command("ctx-flush");
    const { tail } = await chat.step("Done.", [], { reasoning: "Behind the old prefix" }).user("Next.").request();
    expect(tail.at(-2)).toMatchObject({ text: "Done.", reasoning: undefined });
  });

  it("shows nothing undone when a stale list arrives while it is being prepared", async () => {
    let interrupt = () => {};
    const slow = () => ({ annotate: async () => interrupt() ?? [] });
    await using host = new FakeHost({ features: [contextFeature, slow] });
    const chat = host.chat();
    await work(chat, 12);
    await chat.command("ctx-flush");
    const [session, stale] = [await chat.session(), chat.messages.slice(-4)];
    interrupt = () => void session.observe(stale);
    chat.messages.length = 8;
    const text = await chat.user("Another way.").visible();
    expect([text.match(/Task \d+\./g), text.includes("Another way.")]).toEqual([["Task 1.", "Task 1."], true]);
  });
});

describe("the current request", () => {
  const request = Array.from({ length: 130 }, (_, n) => `Rule ${n} must hold in every file.`).join("\n");

  it("stays whole through a long turn in a small window", async () => {
    await using host = new FakeHost({ model: { windowTokens: 16_000 } });
    const chat = host.chat();
    await chat.user(request).request();
    for (let step = 0; step < 20; step++) await chat.step("", [read(`file${step}`, 60)]).request();
    const { records } = await chat.request();
    expect(textOfPrompt({ records, tail: [] })).toContain(request);
  });

  it("stays whole when the user adds a word to it, and shrinks as a paste only later", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    const inRecords = async () => {
      await chat.command("ctx-flush", "force");
      return textOfPrompt({ ...(await chat.user("Go on.").request()), tail: [] }).includes(request.repeat(4));
    };
    await chat.turn(request.repeat(4), [], "Shall I start?");
    await chat.turn("Yes.", Array(8).fill(edit("a", "x", "y")));
    expect(await inRecords()).toBe(true);
    await work(chat.step("Done."), 6);
    expect(await inRecords()).toBe(false);
  });

  it("keeps room after a refusal that may not have been about size", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    chat.fixedText = sourceText("tools", 500);
    await chat.user("Look.").request();
    expect((await chat.session()).onProviderError("400 status code (no body)")).toBe(true);
    await chat.request();
    expect(await chat.step("", [read("a", 40)]).visible()).toContain(sourceText("a", 40));
  });

  it("is not squeezed out in silence by the system prompt", async () => {
    await using host = new FakeHost({ model: { windowTokens: 20_000 } });
    const chat = host.chat();
    chat.fixedText = sourceText("tools", 1000);
    await chat.user("Look.").request();
    expect(host.notices).toMatchObject([{ text: expect.stringContaining("almost no room") }]);
  });
});

describe("a historian in trouble", () => {
  it("goes past a stretch that the provider always refuses", async () => {
    await using host = new FakeHost();
    host.answer = (request) =>
      request.prompt.includes("Forbidden") ? Promise.reject(new Error("content filter")) : standInCompletion(request);
    const chat = host.chat();
    await chat.turn("Forbidden.");
    for (let round = 0; round < 4; round++) {
      await work(chat, 10);
      passMinutes(31);
    }
    expect((await chat.view()).history.chain.at(-1)?.end).toBeGreaterThan(200);
  });

  it("pays once for each stretch when the store is found corrupt in mid-session", async () => {
    await using host = new FakeHost({ settings: { background_tokens_per_day: 200_000 } });
    const chat = host.chat();
    await work(chat, 22);
    const { store } = host.engine;
    const file = store.db;
    store.read((db) => {
      if (db === file) throw Object.assign(new Error("database disk image is malformed"), { errcode: 11, errno: 11 });
    });
    file.close();
    await work(chat, 10);
    const starts = host.completions.map(({ prompt }) => /first="(\d+)"/.exec(prompt)[1]);
    expect([store.replaced, starts]).toEqual([true, [...new Set(starts)]]);
  });

  it("leaves digests with the opening of every reply", async () => {
    await using host = new FakeHost({ model: { windowTokens: 64_000 }, settings: { historian: { disable: true } } });
    const chat = host.chat();
    const openings = Array.from({ length: 100 }, (_, n) => `Finding ${n} is that the cache is cold.`);
    await chat.user("Investigate.").request();
    for (const text of openings) await chat.step(`${text}\n${sourceText("x", 12)}`, [run("ls")]).request();
    await chat.command("ctx-flush");
    const text = await chat.visible();
    expect(text).toContain("<ctx-digest");
    expect(openings.filter((opening) => !text.includes(opening))).toEqual([]);
  });
});
