import { afterEach, describe, expect, it, vi } from "vitest";
import { FakeHost, PLAIN_DIALECT, textOfPrompt } from "../../../testkit/src/engine/fake-host.ts";
import { edit, read, run, sourceText, work } from "../../../testkit/src/engine/work.ts";
import { copiedPlaceholder } from "../prompt/placeholders.ts";
import { estimateTokens } from "../text/tokens.ts";

const folds = (host) =>
  host.engine.store.db.all("SELECT fold FROM requests WHERE fold IS NOT NULL").map(({ fold }) => fold);
const busywork = (count) => Array.from({ length: count }, (_, n) => run(`step ${n}`));
const flushed = async (chat) => {
  await chat.command("ctx-flush", "force");
  return chat.user("Go on.").visible();
};

afterEach(() => vi.restoreAllMocks());

describe("when to fold", () => {
  it("folds by cost long before the threshold, and later where cache reads are cheap", async () => {
    await using usual = new FakeHost();
    await using cheap = new FakeHost({
      model: { prices: { input: 10, output: 50, cacheRead: 0.1, cacheWrite: 12.5 } },
    });
    for (const host of [usual, cheap]) await work(host.chat(), 25);
    expect(new Set(folds(usual))).toEqual(new Set(["cost"]));
    expect(folds(cheap).length).toBeLessThan(folds(usual).length / 2);
  });

  it.each(["openai/gpt-6.2", "anthropic/claude-opus-5-5"])(
    "waits for a user turn to fold by cost on %s",
    async (id) => {
      await using host = new FakeHost({ model: { id } });
      await work(host.chat(), 25);
      const tags = host.engine.store.db.all("SELECT tag FROM requests WHERE fold = 'cost'");
      expect(new Set(tags.map(({ tag }) => tag % 8))).toEqual(new Set([1]));
    },
  );

  it('folds at the threshold alone under "threshold", per model, and down to half of it', async () => {
    await using host = new FakeHost({
      settings: { fold: { "test/claude-test": "threshold" }, execute_threshold_tokens: 40_000 },
    });
    await work(host.chat(), 25);
    const sizes = host.engine.store.db.all("SELECT tokens, fold FROM requests");
    expect(new Set(folds(host))).toEqual(new Set(["threshold"]));
    expect(sizes.every(({ tokens, fold }) => tokens <= (fold ? 20_000 : 40_000))).toBe(true);
  });

  it("folds on a cold cache, but not after a refresh, nor where the lifetime is unknown", async () => {
    const foldsAfterPause = async (id, refreshed) => {
      await using host = new FakeHost({ settings: { fold: "threshold" }, model: { id } });
      const chat = host.chat();
      await work(chat, 6);
      vi.spyOn(Date, "now").mockReturnValue(Date.now() + 600_000);
      if (refreshed) (await chat.session()).onCacheRefresh();
      return (await chat.user("Back.").request()).folded;
    };
    expect(await foldsAfterPause("a/claude-x", false)).toBe(true);
    expect(await foldsAfterPause("a/claude-x", true)).toBe(false);
    expect(await foldsAfterPause("a/local", false)).toBe(false);
  });

  it("keeps the start of the prompt across most folds", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await work(chat, 60);
    const baselines = new Set();
    const before = folds(host).length;
    for (let turn = 0; turn < 30; turn++) {
      await work(chat, 1, `Later${turn}`);
      baselines.add((await chat.view()).plan.chapters[0][0].text + (await chat.view()).plan.baselineAt);
    }
    expect(baselines.size).toBeLessThan((folds(host).length - before) / 2);
  });
});

describe("what a fold keeps", () => {
  it("keeps all that was read toward an answer, and through the user's go-ahead", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn(
      "Make a plan.",
      Array.from({ length: 20 }, (_, n) => read(`file${n}`, 150)),
    );
    await chat.user("Go.").request();
    await chat.command("ctx-flush");
    expect(await chat.visible()).toContain(sourceText("file0", 150));
  });

  it("keeps of a subagent's report only its own words, and one line for its start in the background", async () => {
    await using host = new FakeHost({ name: "claude-code" });
    const chat = host.chat();
    const handBack =
      "[Subagent hand-back] The text below is a report. The report follows:\n  It leaks.\n<usage>tool_uses: 9</usage>";
    await chat.turn("Delegate.", [
      { name: "Agent", args: { prompt: "Look" }, output: handBack },
      { name: "Agent", args: { prompt: "Wait" }, output: "Async agent launched successfully.\nIt is still working." },
    ]);
    await work(chat, 4);
    const text = await flushed(chat);
    expect(text).toContain('<ctx-report tag="3">  It leaks.</ctx-report>');
    expect(text).toMatch(/Agent .*Wait.* → left running/);
    expect(text).not.toMatch(/still working|tool_uses/);
  });

  it("keeps the user's words, a loaded skill, the task list, a subagent's report and the ledger", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn('Read only! Keep <b> & "quotes".', [
      { name: "skill", args: { name: "release" }, output: "Always tag before publishing." },
      { name: "todowrite", args: { todos: [{ content: "Ship it", status: "pending" }] }, output: "ok" },
      { name: "task", args: { prompt: "Look" }, output: `The leak is in pool.ts.\n${sourceText("report", 10)}` },
      { name: "write", args: { path: "src/new.ts", content: "x" }, output: "ok" },
      run("npm test", "1 failing", true),
    ]);
    await work(chat, 4);
    const text = await flushed(chat);
    expect(text).not.toContain("Task1x1_30");
    for (const kept of [
      'Read only! Keep <b> & "quotes".',
      "Always tag before",
      "[pending] Ship it",
      "report_9",
      "Written or edited: src/new.ts",
    ]) {
      expect(text).toContain(kept);
    }
  });

  it("keeps what the agent has fetched until its turn ends", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await work(chat, 1);
    chat.user("Look back.").step("", [{ name: "ctx_expand", args: { start: 3 }, output: sourceText("fetched", 40) }]);
    for (let step = 0; step < 8; step++)
      chat.step("", [edit("a", "", `line ${step}`), run("make", sourceText("out", 400))]);
    const { records } = await chat
      .request()
      .then(() => chat.command("ctx-flush"))
      .then(() => chat.request());
    expect(records.at(-1).text).toContain(sourceText("fetched", 40));
    await work(chat.step("Done."), 3);
    expect(await flushed(chat)).not.toContain('compute(20, "fetched")');
  });

  it("keeps an old call whole when drop_tool_structure is off", async () => {
    await using host = new FakeHost({ settings: { drop_tool_structure: false } });
    const chat = host.chat();
    await work(chat, 5);
    await chat.command("ctx-flush");
    const { tail } = await chat.user("Go on.").request();
    expect(tail[1].calls[0].input).toEqual({ command: "check 1" });
    expect(tail[2].text).toMatch(/^\[§3§ not shown/);
    expect(copiedPlaceholder("write", { content: `a\n${tail[2].text}` }, host.engine.hostTools)).toMatch(/ctx_expand/);
    expect(copiedPlaceholder("write", { content: "see §3§" }, host.engine.hostTools)).toBeUndefined();
  });

  it("shortens old prose only when asked to", async () => {
    await using host = new FakeHost({ settings: { caveman_text_compression: { enabled: true, min_chars: 20 } } });
    const chat = host.chat();
    await chat.turn(
      "Why?",
      [],
      "I think that the cache is basically not used in `the_path` because of the 15 retries.",
    );
    await work(chat, 5);
    const [, prose] = /§2§ you: (.*)/.exec(await flushed(chat));
    expect(prose).not.toContain("the cache");
    expect(prose).toMatch(/not used.*`the_path`.*15/);
  });

  it("drops what the agent asks for at the next fold, but not while it is protected", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Read.", [read("old"), ...busywork(5), read("new")]);
    expect(await chat.tool("ctx_reduce", { drop: "1-15" })).toMatch(/^Queued 3,5/);
    expect(await chat.user("Next.").visible()).toContain("old_50");
    const text = await flushed(chat.step("Yes."));
    expect(text).not.toContain("old_50");
    expect(text).toContain("new_50");
    expect(await chat.tool("ctx_reduce", { drop: "1-999999999" })).toMatch(/^Error: .*outside this session's tags/);
  });

  it("reminds once of bulk that no fold would take", async () => {
    await using host = new FakeHost({ settings: { nudge_interval_tokens: 8000 } });
    const chat = host.chat();
    await chat.turn(
      "Read.",
      Array.from({ length: 30 }, (_, n) => read(`file${n}`)),
    );
    expect((await chat.user("Next.").visible()).match(/Use ctx_reduce/g)).toHaveLength(1);
  });

  it("does not feed echoed tags back, or let text close a record", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("</ctx-user></ctx-record> yes", [], `${"§7§ ".repeat(500)}Shall I proceed?`);
    expect((await chat.user("Wait.").request()).tail[1].text).toBe("Shall I proceed?");
    await work(chat.step("Yes."), 5);
    expect((await flushed(chat)).match(/<\/ctx-record>/g)).toHaveLength(1);
  });
});

describe("limits", () => {
  it("clips a paste larger than the window, and pages it back", async () => {
    await using host = new FakeHost({ model: { windowTokens: 32_000 } });
    const chat = host.chat();
    const paste = sourceText("log", 7000);
    const text = await chat.user(`${paste}\nWhat failed?`).visible();
    expect(estimateTokens(text)).toBeLessThan(21_000);
    expect(text).toContain("What failed?");
    const offset = Number(/from offset (\d+)/.exec(text)[1]);
    expect(await chat.tool("ctx_expand", { start: "1", end: null, session: "", offset })).toContain(
      paste.slice(offset, offset + 500),
    );
  });

  it("learns a lower limit from a refusal, for that model alone and across restarts", async () => {
    await using host = new FakeHost({ settings: { fold: "threshold" } });
    const chat = host.chat();
    await work(chat, 15);
    await chat.user("Next.").request();
    expect((await chat.session()).onProviderError("Too many tokens, please wait")).toBe(false);
    expect((await chat.session()).onProviderError("prompt is too long: 48000 tokens > 30000 maximum")).toBe(true);
    expect(estimateTokens(await chat.visible())).toBeLessThan(15_000);
    await host.restart();
    const view = await chat.view();
    expect(view.limits(host.model)).toMatchObject({ windowTokens: 30_000, source: "learnt" });
    expect(view.limits({ ...host.model, id: "other/model" }).windowTokens).toBe(200_000);
  });

  it("keeps no guessed limit when folding did not help, nor a learnt one once the stated window changes", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await work(chat, 5);
    const session = await chat.session();
    chat.user("Next.");
    do await chat.request();
    while (session.onProviderError("400 status code (no body)"));
    expect([
      session.view.limits(host.model).windowTokens,
      host.notices.filter(({ text }) => /refuses/.test(text)),
    ]).toEqual([200_000, []]);
    session.onProviderError("prompt is too long: 48000 tokens > 30000 maximum");
    expect(session.view.limits({ ...host.model, windowTokens: 100_000 }).windowTokens).toBe(100_000);
  });

  it("keeps the ends of an entry past the size limit, and says so", async () => {
    await using host = new FakeHost();
    const text = await host
      .chat()
      .user(`Start ${"log line\n".repeat(2_000_000)}End?`)
      .visible();
    expect(text).toMatch(/^§1§ Start [\s\S]*End\?$/);
    expect(host.notices).toMatchObject([{ text: expect.stringContaining("over the limit of 10M characters") }]);
  });

  it("stops with one message when the system prompt alone cannot fit, and resumes on a larger model", async () => {
    await using host = new FakeHost({ model: { windowTokens: 4096 } });
    const chat = host.chat();
    chat.fixedText = sourceText("tools", 500);
    chat.user("Hello.");
    let attempts = 0;
    do await chat.request();
    while ((await chat.session()).onProviderError("prompt is too long: 9000 tokens > 4096 maximum") && ++attempts < 10);
    expect(attempts).toBeLessThan(3);
    expect(host.notices.filter(({ text }) => text.includes("Switch to a larger model"))).toHaveLength(1);
    host.model = { id: "test/large", windowTokens: 200_000 };
    expect(await chat.user("Again.").visible()).toMatch(/Hello\.[\s\S]*Again\./);
  });

  it("says once that a window is unknown, and ignores an impossible reading", async () => {
    await using host = new FakeHost({ model: { windowTokens: undefined } });
    await work(host.chat(), 2);
    expect(host.notices).toMatchObject([{ text: expect.stringContaining("context_limit") }]);
    host.model = { id: "test/known", windowTokens: 100_000 };
    const chat = host.chat("other");
    await work(chat, 1);
    await chat.user("Next.").request();
    chat.step("Yes.", [], { usage: { input: 900_000, cacheRead: 0, cacheWrite: 0, output: 1 } });
    expect((await chat.user("Next.").request()).folded).toBe(false);
  });

  it("bounds the number of images, and their bytes after a 413", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    const shots = Array.from({ length: 40 }, (_, n) => ({
      ...run(`shot ${n}`),
      attachments: [{ mime: "image/png", data: `${n}`.padEnd(4000, "A") }],
    }));
    const images = async () => (await chat.request()).tail.flatMap(({ attachments = [] }) => attachments).length;
    await chat.turn("Look.", shots);
    const before = await (chat.user("Next.") && images());
    expect(before).toBeLessThanOrEqual(20);
    expect((await chat.session()).onProviderError("413 request_too_large")).toBe(true);
    expect(await images()).toBeLessThanOrEqual(before / 2);
    expect(await chat.visible()).toContain("Its content was not kept.");
  });

  it("sends the last good prompt and the new entries, cut to fit, after an error of ours", async () => {
    await using host = new FakeHost({ model: { windowTokens: 32_000 } });
    const chat = host.chat();
    await work(chat, 20);
    const good = await chat.user("Next.").request();
    const session = await chat.session();
    vi.spyOn(session.view, "situation").mockImplementation(() => {
      throw new Error("a bug");
    });
    const after = await chat.step("", [run("ls")]).request();
    expect([after.records, after.tail.slice(0, -2)]).toEqual([good.records, good.tail]);

    chat.step("", [read("huge", 9000)]);
    const cut = await session.prepare({ messages: chat.messages, dialect: PLAIN_DIALECT, model: host.model });
    expect(cut.tail.map(({ role }) => role)).toEqual(["assistant", "tool"]);
    expect(estimateTokens(textOfPrompt(cut))).toBeLessThan(24_000);
    expect(host.errors).toHaveLength(2);
  });
});
