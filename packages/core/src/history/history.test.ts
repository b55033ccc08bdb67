import { describe, expect, it } from "vitest";
import { FakeHost, standInCompletion } from "../../../testkit/src/engine/fake-host.ts";
import { read, run, work } from "../../../testkit/src/engine/work.ts";

const count = (host, table, where = "1") =>
  host.engine.store.db.get(`SELECT count(*) AS n FROM ${table} WHERE ${where}`).n;
const tagsOf = (prompt) => prompt.tail.flatMap(({ text }) => /^§(\d+)§/.exec(text)?.[1] ?? []).map(Number);

describe("the entry tree", () => {
  it("takes undone work and its summaries away, and brings both back on redo", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await work(chat, 30);
    await chat.command("ctx-flush");
    const whole = [...chat.messages];
    const calls = host.completions.length;

    chat.messages = whole.slice(0, 16);
    const undone = await chat.user("Another way.").visible();
    await chat.settle();
    expect(undone).toContain("Task 2.");
    expect(undone).not.toMatch(/Task 3\.|Work item/);
    expect(count(host, "entries", "abandoned")).toBe(whole.length - 16);

    chat.messages = whole;
    const redone = await chat.user("Carry on.").visible();
    await chat.settle();
    expect(redone).toContain("Work item");
    expect(redone).not.toContain("Another way.");
    expect(count(host, "entries", "abandoned")).toBe(1);
    expect(host.completions.length).toBe(calls);
  });

  it("gives a fork its parent's prompt at no cost, and keeps its drops from the parent", async () => {
    await using host = new FakeHost();
    const parent = host.chat();
    await work(parent, 30);
    const before = await parent.user("Next.").request();
    await parent.settle();
    const [entries, calls] = [count(host, "entries"), host.completions.length];

    const fork = parent.fork("fork");
    expect(await fork.request()).toMatchObject({ records: before.records, tail: before.tail });
    await fork.tool("ctx_reduce", { drop: `1-${entries}` });
    await fork.settle();
    expect([count(host, "entries"), host.completions.length]).toEqual([entries, calls]);
    await host.restart();
    expect((await parent.view()).lastSituation.drops.size).toBe(0);
    expect((await fork.view()).lastSituation.drops.size).toBeGreaterThan(0);
  });

  it("keeps later tags when a message appears or vanishes in the middle", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    for (const text of ["One.", "Two.", "Three."]) await chat.turn(text);
    chat.messages.splice(2, 2);
    expect(tagsOf(await chat.user("Four.").request())).toEqual([1, 5, 7]);
    chat.messages.splice(2, 0, { key: "late", role: "user", time: 5, text: "Late." });
    expect(tagsOf(await chat.step("Yes.").user("Five.").request())).toEqual([1, 8, 5, 7, 10]);
  });

  it("takes an undo for one even if its next prompt was first seen behind the undone turns", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await work(chat, 12);
    await chat.command("ctx-flush");
    (await chat.user("Another way.").session()).observe(chat.messages.slice(-4));
    chat.messages.splice(8, 88);
    expect(await chat.visible()).not.toMatch(/Task [2-9]|Work item/);
    expect(await chat.tool("ctx_search", { query: "Finished Task 5" })).not.toContain("Task 5");
  });

  it("keeps a message that vanished from the middle out of records, search and other sessions, until it returns", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("One.");
    await chat.turn("The zebra is private.");
    await work(chat, 5);
    await chat.command("ctx-flush");
    const whole = [...chat.user("Next.").messages];
    const seen = async () => {
      const prompt = await chat.visible();
      await host.restart();
      const hits = await host.chat("other").tool("ctx_search", { query: "zebra" });
      const page = await host.chat("other").tool("ctx_expand", { session: "session", start: 1, end: 4 });
      return [prompt, hits, page].map((text) => text.includes("private"));
    };
    chat.messages = whole.toSpliced(2, 1);
    expect(await seen()).toEqual([false, false, false]);
    chat.messages = whole;
    expect((await seen()).slice(1)).toEqual([true, true]);
  });

  it.each(["user", "assistant"])(
    "writes a summary again without the %s message deleted from under it",
    async (role) => {
      await using host = new FakeHost();
      host.answer = (request) => {
        const { text } = standInCompletion(request);
        return { text: request.prompt.includes("zebra") ? text.replaceAll("Work item", "zebra") : text, cutOff: false };
      };
      const chat = host.chat();
      await chat.turn("One.");
      await (role === "user" ? chat.turn("The zebra is private.") : chat.turn("Two.", [], "The zebra is private."));
      await work(chat, 15);
      await chat.command("ctx-flush");
      expect(await chat.user("Next.").visible()).toMatch(/zebra \d/);

      chat.messages = chat.messages.filter(({ text }) => !text.includes("zebra"));
      for (const text of ["Now.", "Later."]) {
        await chat.turn(text);
        await host.restart();
        expect(await host.chat("other").tool("ctx_search", { query: "zebra" })).not.toMatch(/zebra (is|\d)/);
        expect(await chat.visible()).not.toContain("zebra");
        await chat.command("ctx-flush");
      }
      expect((await chat.view()).history.chain[0].start).toBe(1);
    },
  );

  it("is not thrown by a message that another extension adds afresh to every request", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.user("Go.").request();
    for (let step = 0; step < 5; step++) {
      chat.step("", [run("ls")]).user("Remember to test.");
      await chat.request();
      chat.messages.pop();
    }
    await chat.settle();
    expect(count(host, "entries", "abandoned")).toBe(0);
  });

  it("stores new content under a known key as a revision with the same tag", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Use port 80.");
    chat.messages[0] = { ...chat.messages[0], text: "Use port 81." };
    await chat.user("Next.").request();
    await host.restart();
    expect(await chat.tool("ctx_expand", { start: 1 })).toContain("Use port 81.");
  });

  it.each([
    ["forgets the old words of a prompt that was reworded", "The horse is public.", false],
    ["keeps its summaries when a prompt is only wrapped", "<reminder>The zebra is private.</reminder>", true],
  ])("%s", async (_, text, stays) => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("The zebra is private.");
    await work(chat, 15);
    await chat.command("ctx-flush");
    const [first] = (await chat.view()).history.chain;
    chat.messages[0] = { ...chat.messages[0], text };
    for (const length of [chat.messages.length, chat.messages.length - 2]) {
      await host.restart();
      chat.messages.length = length;
      expect((await chat.user("Next.").visible()).includes("zebra")).toBe(stays);
    }
    expect(count(host, "compartments", `id = ${first.id}`)).toBe(Number(stays));
  });

  it("adopts a session that the host compacted before we saw it", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    chat
      .user("Keep the old API.")
      .step("", [read("api")])
      .step("Read.")
      .user("Now the tests.");
    chat.compact("The host's account: we read the API.", 4);
    const text = await chat.visible();
    expect(text).toContain("The host's account");
    expect(text).toContain("Keep the old API.");
    expect(text).toContain("§5§ Now the tests.");
    expect(await chat.tool("ctx_expand", { start: 3 })).toContain("api_99");
  });

  it("takes up the plan of another process that went on with the session", async () => {
    await using first = new FakeHost();
    await using second = new FakeHost({ home: first.home });
    const chat = first.chat();
    await chat.turn("Begin.");
    const elsewhere = Object.assign(second.chat(), { messages: chat.messages });
    await work(elsewhere, 15);
    const there = await elsewhere.user("Next.").request();
    await elsewhere.settle();
    expect(there.records).not.toEqual([]);
    expect(await chat.request()).toEqual({ ...there, folded: false });
  });

  it("stays deleted when another process deletes it, and is archived whole if it goes on", async () => {
    await using host = new FakeHost();
    await using other = new FakeHost({ home: host.home });
    const chat = host.chat();
    await work(chat, 15);
    const [open, calls] = [await chat.session(), host.completions.length];
    await other.engine.deleteSession("session");

    open.observe(chat.step("A late reply.").messages.slice(-2));
    open.controls.historian.setRebuild({ generation: 1, ranges: [{ start: 1, end: 8 }] });
    await open.controls.historian.start();
    await host.engine.store.settled();
    expect([count(host, "sessions"), count(host, "entries"), host.completions.length]).toEqual([0, 0, calls]);

    await chat.turn("Go on.");
    expect(count(host, "entries")).toBe(chat.messages.length);
    await host.restart();
    expect(await chat.tool("ctx_expand", { start: 1 })).toContain(chat.messages[0].text);
    expect(host.errors).toEqual([]);
  });

  it("deletes a session's subagents with it", async () => {
    await using host = new FakeHost();
    await host.chat().turn("Look into the zebra.");
    await host.chat("child", { parentId: "session" }).turn("The zebra is private.");
    await host.engine.deleteSession("session");
    expect([count(host, "sessions"), count(host, "entries")]).toEqual([0, 0]);
  });

  it("deletes with a session only what no other holds", async () => {
    await using host = new FakeHost();
    const parent = host.chat();
    await work(parent, 15);
    const fork = parent.fork("fork", 8);
    await fork.turn("Only in the fork.");
    await host.engine.deleteSession("session");
    expect([
      count(host, "entries"),
      count(host, "entries", "session_id = 'fork'"),
      count(host, "compartments"),
    ]).toEqual([10, 10, 0]);
    await host.engine.deleteSession("fork");
    expect(["entries", "marks", "requests"].map((table) => count(host, table))).toEqual([0, 0, 0]);
  });
});

it("keeps no copy of text that is long past, and reads it back from the store", async () => {
  await using host = new FakeHost({ settings: { historian: { disable: true } } });
  const chat = host.chat();
  for (let turn = 0; turn < 1400; turn++) chat.user(`Is ${turn} done?`).step(`Yes, ${turn} is.`);
  await chat.user("Next.").request();
  await host.engine.store.settled();
  const { path } = (await chat.view()).history;
  expect(path[1].message).not.toBe(chat.messages[1]);
  expect(path[1].message).toEqual(chat.messages[1]);
  expect(path.at(-2).message).toBe(chat.messages.at(-2));
});
