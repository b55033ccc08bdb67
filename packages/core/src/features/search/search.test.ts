import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, describe, expect, it, vi } from "vitest";
import { FakeHost, type FakeHostOptions } from "../../../../testkit/src/engine/fake-host.ts";
import { LocalEmbedder } from "../../embedding/local.ts";
import { MissingRuntime } from "../../embedding/runtime.ts";
import { insertCompartment } from "../../store/compartments.ts";
import { openDatabase } from "../../store/driver.ts";
import { readProjectIndex } from "../../store/passages.ts";
import { describePause } from "../pauses/feature.ts";
import { typedText } from "./hint.ts";
import { rebuildIndex } from "./indexer.ts";
import { findMatches } from "./matches.ts";
import { parseQuery } from "./query.ts";
import { searchOf } from "./search.ts";
import { visibleTo } from "./visible.ts";

const NOTHING = "Nothing found beyond what is in view.";
const hosts: FakeHost[] = [];
const start = (options?: FakeHostOptions) => hosts[hosts.push(new FakeHost(options)) - 1] as FakeHost;
const bash = (output: string, command = "make") => [{ name: "bash", args: { command }, output }];
const search = (host: FakeHost, query: string, more = {}) => host.chat("asker").tool("ctx_search", { query, ...more });
const count = (host: FakeHost, from: string) =>
  host.engine.store.db.get<{ n: number }>(`SELECT count(*) AS n FROM ${from}`)?.n;
const filler = (lines: number) => Array.from({ length: lines }, (_, n) => `compiling module number ${n}`).join("\n");

afterEach(async () => {
  for (const host of hosts.splice(0).reverse()) {
    await host.close();
    expect(host.errors).toEqual([]);
  }
});

describe("keyword search", () => {
  it.each([
    ["const parseHttpRequest = 1", "http request"],
    ["MAX_RETRY_COUNT = 5", "maxRetryCount"],
    ["see src/net/x-y.ts:12", "net/x-y.ts"],
    ['E: ECONNREFUSED (it\'s "down")', 'econnrefused "down'],
    ["the workers were crashing", "worker crashes"],
    ["we rewrote it", "rewrite"],
    ["数据库连接失败了", "连接"],
    ["用Redis缓存", "redis"],
    ["データベースの接続エラー", "接続"],
    ["ошибка подключения", "ошибки"],
    ["id toolu_019tYDrbzifrra2KYzmYqWvk", "019tYDrbzifrra2KYzmYqWvk"],
    ["café au lait", "CAFE"],
    ["to be or not to be", "not to be"],
  ])("finds the line %j by %j, deep in a long output", async (line, query) => {
    const host = start();
    await host.chat().turn("Go.", bash(`${filler(900)}\n${line}\n${filler(300)}`));
    expect((await search(host, query, { limit: 1 })).split("\n")).toContain(line);
  });

  it("shows a matching line that stands among many repeats of a like one", async () => {
    const host = start();
    const repeats = `expected a semicolon after a statement\n${filler(3)}\n`.repeat(150);
    await host.chat().turn("Go.", bash(`expected a semicolon to end the class\n${repeats}`));
    expect(await search(host, "semicolon expected")).toContain("to end the class");
  });

  it("reads through colour codes", async () => {
    const host = start();
    await host.chat().turn("Go.", bash("\x1b[31mzebra\x1b[0m \x1b[1mDB_PASSWORD\x1b[0m=hunter2zebra99"));
    expect(await search(host, "zebra", { limit: 1 })).toMatch(/\nzebra DB_PASSWORD=\[§REDACTED§\]$/);
  });

  it("takes any text as a query", async () => {
    const host = start();
    await host.chat().turn("NEAR AND OR NOT");
    const piece = fc.oneof(
      fc.constantFrom(...'"*^:-(){}@', " OR ", "NEAR(", "\0", "\ud83d"),
      fc.string({ unit: "binary" }),
    );
    const property = fc.asyncProperty(
      fc.array(piece),
      async (pieces) => !/^Error/.test(await search(host, `.${pieces.join("")}`)),
    );
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it("refuses a bad limit or an overlong query", async () => {
    const host = start();
    expect(await search(host, "x", { limit: -1 })).toMatch(/limit must be/);
    expect(await search(host, "x".repeat(5000))).toMatch(/up to 4000/);
  });

  it("gives a handle that ctx_expand takes", async () => {
    const host = start();
    await host.chat("an-earlier-session").turn("Go.", bash(`${filler(900)}\nzebra crossing`));
    const [, tag, session, offset] = /§(\d+)§.*session=(\S+), offset=(\d+)/.exec(await search(host, "zebra")) ?? [];
    expect(await host.chat("asker").tool("ctx_expand", { start: tag, session, offset })).toContain("zebra crossing");
  });

  it("finds a reply by its question, and a message by its date", async () => {
    const host = start();
    await host.chat().turn("Which port does staging listen on?", [], "8443.");
    expect(await search(host, "staging port")).toContain("8443.");
    for (const month of [2, 5, 8])
      await host
        .chat(`m${month}`)
        .user(`Released build ${month}.`, { time: new Date(2025, month, 14, 9).getTime() })
        .request();
    expect(await search(host, "what was released on 14 June 2025?", { limit: 1 })).toContain("build 5");
  });

  it("puts a statement before a question on the same subject, unless the question is quoted", async () => {
    const host = start();
    await host.chat("one").turn("The zebra cache expires hourly.");
    await host.chat("two").turn("Is the zebra cache stale, or expiring?");
    expect(await search(host, "when do caches for zebras expire", { limit: 1 })).toContain("hourly");
    expect(await search(host, "Is the zebra cache stale, or expiring?", { limit: 1 })).toContain("stale");
  });

  it("finds an old line made of words that later became common", async () => {
    const host = start();
    const chat = host.chat().user("alpha beta together");
    for (let n = 0; n < 4200; n++) chat.step(`Step ${n} is ${n < 2100 ? "alpha" : "beta"}`);
    (await chat.session()).observe(chat.messages, { whole: true });
    expect(await search(host, "alpha beta", { limit: 1 })).toContain("alpha beta together");
  });
});

describe("what is no hit", () => {
  it("leaves out what is in the prompt, until it is folded away", async () => {
    const host = start({ settings: { protected_tags: 0 } });
    const chat = host.chat();
    await chat.turn("Build the zebra.", bash(`${filler(200)}\nzebra linker warning\n${filler(200)}`));
    expect(await chat.tool("ctx_search", { query: "zebra" })).toBe(
      `${NOTHING}\n[Matches that you can see already: §3§ bash result.]`,
    );
    for (let n = 0; n < 20; n++) await chat.turn(`Next ${n}.`, bash(filler(200)));
    await chat.command("ctx-flush");
    expect(await chat.visible()).not.toContain("linker warning");
    const found = await chat.tool("ctx_search", { query: "zebra" });
    expect(found).toContain("zebra linker warning");
    expect(found).not.toContain("Build the zebra.");
  });

  it("leaves out our own text, earlier searches and other projects", async () => {
    const host = start();
    await host
      .chat()
      .turn("Hi <ctx-note>zebra</ctx-note>", [{ name: "ctx_search", args: { query: "zebra" }, output: "zebra" }]);
    const other = start({ home: host.home, directory: join(host.home, "other") });
    await other.chat("elsewhere").turn("zebra");
    expect(await search(host, "zebra")).toBe(NOTHING);
    expect(await other.chat("second").tool("ctx_search", { query: "zebra" })).toContain("zebra");
  });

  it("offers a session nothing that it has undone, even while the store is locked", async () => {
    const host = start();
    const chat = host.chat();
    await chat.turn("One.");
    await chat.turn("Rename zebraStripeCounter.", bash(filler(2000)));
    await searchOf(host.engine).catchUp();
    const other = openDatabase(host.storePath);
    other.exec("BEGIN IMMEDIATE");
    chat.messages.length = 2;
    const prompt = await chat.user("Where is zebraStripeCounter?").visible();
    const session = await chat.session();
    const request = { query: "zebraStripeCounter", visible: visibleTo(session.view), waitMs: 0 };
    const { hits } = await searchOf(host.engine).find(session.view.projectId, request);
    other.close();
    expect([hits, prompt.includes("History has")]).toEqual([[], false]);
  });

  it("follows an undo and a redo, and forgets a deleted session", async () => {
    const host = start();
    const chat = host.chat();
    await chat.turn("One.");
    await chat.turn("Try the zebra.");
    const session = await chat.session();
    const tiers = {
      title: "Stripes",
      p1: "A zebra summary.",
      p2: "",
      p3: "",
      p4: "",
      importance: 1,
      type: "other",
    } as const;
    const place = { entryId: session.view.history.path[3]?.id ?? "", entryTag: 4, start: 1, end: 4, generation: 0 };
    await host.engine.store.write((db) =>
      insertCompartment(
        db,
        session.view.history.row.rootId ?? "",
        { ...tiers, ...place, kind: "summary", readFrom: 1, retractions: 0 },
        0,
      ),
    );
    session.observe(chat.messages.slice(0, 2), { whole: true });
    expect(await search(host, "zebra")).not.toContain("zebra");
    session.observe(chat.messages, { whole: true });
    expect(await search(host, "zebra", { sources: ["compartment"] })).toMatch(
      /^\[§1§-§4§ summary.*\nStripes\nA zebra summary.$/,
    );
    await host.engine.deleteSession("session");
    expect([count(host, "passages"), count(host, "passage_terms('zebra')")]).toEqual([0, 0]);
  });

  it("neither indexes nor shows a secret", async () => {
    const host = start();
    await host.chat().turn("Go.", bash("DB_PASSWORD=hunter2zebra99\nDB_HOST=example.test"));
    expect(await search(host, "hunter2zebra99")).toBe(NOTHING);
    expect(await search(host, "db password")).toContain("DB_PASSWORD=[§REDACTED§]");
  });
});

describe("other sources", () => {
  it("finds the current wording of memories and notes, and no memory when memory is off", async () => {
    const host = start();
    const chat = host.chat();
    await chat.turn("Hi.");
    await chat.tool("ctx_memory", { action: "write", category: "NAMING", content: "Queues are named after zebras." });
    await chat.tool("ctx_note", { action: "write", content: "Feed the zebra." });
    expect(await search(host, "zebra")).toMatch(/memory 1[\s\S]*note 1|note 1[\s\S]*memory 1/);
    await chat.tool("ctx_memory", { action: "update", ids: [1], content: "Queues are named after otters." });
    await chat.tool("ctx_note", { action: "update", id: 1, content: "Feed the heron." });
    expect(await search(host, "zebra")).toBe(NOTHING);
    expect(await search(host, "otter heron")).toMatch(/otters[\s\S]*heron|heron[\s\S]*otters/);
    expect(
      await search(start({ home: host.home, settings: { memory: { enabled: false } } }), "otter", {
        sources: ["memory"],
      }),
    ).toBe(NOTHING);
  });

  it("follows the commits, amended ones too", async () => {
    const { home } = start();
    const directory = join(home, "repository");
    mkdirSync(directory);
    const git = (...args: string[]) =>
      execFileSync("git", ["-c", "user.name=A", "-c", "user.email=a@example.test", ...args], { cwd: directory });
    git("init", "-q");
    git("commit", "--allow-empty", "-m", "Begin");
    writeFileSync(join(directory, "stripes.ts"), "");
    git("add", ".");
    git("commit", "-m", "Paint the zebra");
    const host = start({ home, directory, settings: { memory: { git_commit_indexing: { enabled: true } } } });
    expect(await search(host, "stripes.ts")).toMatch(/^\[commit \w{10}, .*\nPaint the zebra/);
    git("commit", "--amend", "-m", "Paint the otter");
    expect(await search(host, "paint")).toMatch(/^[^z]*otter[^z]*$/);
    expect(count(host, "commits")).toBe(2);
  });

  it("indexes each entry once when two hosts share a store, and after a rebuild", async () => {
    const host = start();
    await host.chat().turn("The zebra.");
    await Promise.all([host, start({ home: host.home })].map(({ engine }) => searchOf(engine).catchUp()));
    expect(count(host, "passages")).toBe(2);
    await rebuildIndex(host.engine.store);
    expect(count(host, "passages")).toBe(2);
    expect(await search(host, "zebra")).toContain("The zebra.");
  });
});

it("says that the embedding runtime is missing once for a store, not at each start", async () => {
  const embed = vi.spyOn(LocalEmbedder.prototype, "embed").mockRejectedValue(new MissingRuntime());
  const settings = { embedding: { provider: "local" } };
  const first = start({ settings });
  await first.chat().turn("The zebra.");
  const second = start({ settings, home: first.home });
  for (const host of [first, second]) {
    expect(await search(host, "zebra")).toContain("The zebra.");
    await host.engine.store.settled();
  }
  expect([first.notices, second.notices]).toMatchObject([[{ text: expect.stringContaining("setup") }], []]);
  embed.mockRestore();
});

describe("hints", () => {
  async function withPast(options?: FakeHostOptions) {
    const host = start(options);
    await host
      .chat("past")
      .turn("Why is the webhook signature rejected?", bash(filler(50)), "The webhook signature uses a rotated salt.");
    await searchOf(host.engine).catchUp();
    return host;
  }

  it("suggests a search, once, without the content", async () => {
    // Otherwise the prompt would show the past session's last reply already.
    const chat = (await withPast({ settings: { memory: { carry_on: { enabled: false } } } })).chat("now");
    // The first searches of a process are too slow for a busy machine to finish in time.
    for (let n = 0; n < 20 && !(await chat.visible()).includes("ctx_search"); n++)
      chat.user("The webhook signature is rejected again.");
    const visible = await chat.user("The webhook signature is rejected again.").visible();
    expect(visible.match(/<ctx-note>History has something.*ctx_search "[^"]*webhook/g)).toHaveLength(1);
    expect(visible).not.toContain("salt");
  });

  it.each([
    "Add a dark mode to the settings page.",
    "ok, continue",
    "Thanks <system-reminder>webhook signature rejected</system-reminder>",
  ])("stays silent on %j", async (prompt) =>
    expect(await (await withPast()).chat("now").user(prompt).visible()).not.toContain("ctx_search"),
  );

  it("stays silent on a prompt of small words alone, though history has the same", async () => {
    const host = await withPast();
    await host.chat("other").turn("where were we", bash(filler(50)), "Nowhere yet.");
    await searchOf(host.engine).catchUp();
    const chat = host.chat("now");
    for (let n = 0; n < 5; n++) expect(await chat.user("where were we").visible()).not.toContain("ctx_search");
  });

  it("can look at the newest passages alone", async () => {
    const { engine } = await withPast();
    const [{ db }, { id }] = [engine.store, await engine.project];
    const count = (newest?: number) =>
      findMatches(db, readProjectIndex(db, id, newest), parseQuery("webhook")).ids.length;
    expect([count(), count(1)]).toEqual([2, 1]);
  });

  it("reads only what the user typed", () => {
    expect(typedText("§4§ <b>Why</b><ctx-note>x</ctx-note>\n```\ncode\n```<!-- y -->")).toBe("Why");
  });
});

describe("time", () => {
  const now = new Date(2026, 2, 18, 12).getTime();
  it("words a pause, and says nothing of a short one", () => {
    const after = (minutes: number) => describePause(now, now + minutes * 60_000);
    expect([9, 25, 180, 4320].map(after)).toEqual([
      undefined,
      "Sent 25 minutes later.",
      "Sent 3 hours later.",
      "Sent 3 days later, on 2026-03-21.",
    ]);
  });

  it.each([true, false])("marks the message after a pause if enabled is %s", async (enabled) => {
    const chat = start({ settings: { temporal_awareness: { enabled } } }).chat();
    await chat.turn("One.");
    expect((await chat.user("Two.", { time: Date.now() + 7_200_000 }).visible()).includes("Sent 2 hours later")).toBe(
      enabled,
    );
  });
});
