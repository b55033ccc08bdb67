import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { FakeHost, standInCompletion } from "../../../../testkit/src/engine/fake-host.ts";
import { releasedChat, releasedStore } from "../../../../testkit/src/engine/released-store.ts";
import { run, work } from "../../../../testkit/src/engine/work.ts";
import { deleteUnsavedAfter } from "../../engine/unsaved.ts";
import { formatDate } from "../../text/format.ts";
import { estimateTokens } from "../../text/tokens.ts";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const DAY = 24 * 60 * MINUTE;
const KEY = `ghp_${"a1B2c3D4e".repeat(4)}`;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], shouldAdvanceTime: true, advanceTimeDelta: 1 });
});
afterEach(() => vi.useRealTimers());

/** Lets time pass, and the work that it starts finish. */
async function pass(ms, ...hosts) {
  await Promise.all(hosts.map(({ engine }) => engine.project));
  await vi.advanceTimersByTimeAsync(ms);
  for (let round = 0; round < 12; round++) {
    await sleep(1);
    await vi.advanceTimersByTimeAsync(5);
  }
}

async function reopen(host, afterMs = DAY) {
  await host.stop();
  vi.setSystemTime(Date.now() + afterMs);
  await host.restart();
}

const part = (name, text) => new RegExp(`<ctx-${name}[\\s\\S]*</ctx-${name}>`).exec(text)?.[0] ?? "";
const opening = (host, id = "tomorrow", info = {}) => host.chat(id, info).user("Hello.").visible();
const leftOff = async (host, id?, info?) => part("left-off", await opening(host, id, info));
const lastWords = async (host, id?) => part("last-words", await opening(host, id));
const transcripts = ({ completions }) => completions.map(({ prompt }) => prompt.slice(prompt.indexOf("<transcript")));
const tasks = (...todos) => ({
  name: "todowrite",
  args: { todos: todos.map(([content, status]) => ({ content, status })) },
});
const git = ({ directory }, ...args) => execFileSync("git", args, { cwd: directory, stdio: "pipe" });
const neverAnswers = ({ signal }) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

async function withRule(chat, rule) {
  await chat.turn(rule);
  await chat.tool("ctx_memory", { action: "write", category: "PROJECT_RULES", content: rule });
}

describe("the end of a session", () => {
  it("is summarised within a minute of the next opening, and corrects a memory", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("The API listens on port 8080.");
    await chat.tool("ctx_memory", {
      action: "write",
      category: "CONFIG_VALUES",
      content: "The API listens on port 8080.",
    });
    await chat.turn("The API listens on port 9090 now.");
    host.answer = (request) => ({
      cutOff: false,
      text: `${standInCompletion(request).text}<fact category="CONFIG_VALUES" from="3" replaces="1">The API listens on port 9090.</fact>`,
    });
    await reopen(host);
    expect(host.completions).toEqual([]);
    await pass(MINUTE, host);
    expect(host.completions).toMatchObject([{ agent: "historian", model: host.model.id, sessionId: undefined }]);
    const prompt = await opening(host);
    expect(part("memories", prompt)).toContain("9090");
    expect(prompt).not.toMatch(/8080|<ctx-last-words/);
    expect(host.engine.store.db.all("SELECT session_id AS id FROM background_calls")).toEqual([{ id: "session" }]);
    expect(host.errors).toEqual([]);
  });

  it("retires a rule that the user withdrew just before quitting", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await withRule(chat, "Never touch keys.ts.");
    await chat.turn("keys.ts is fair game now.");
    host.answer = (request) => ({
      cutOff: false,
      text: `${standInCompletion(request).text}<retire id="1" from="3"></retire>`,
    });
    await reopen(host);
    expect(part("memories", await opening(host))).toContain("Never touch keys.ts");
    await pass(MINUTE, host);
    expect(await opening(host, "later")).not.toContain("Never touch");
  });

  it("is summarised once it is idle, and after more work only what is new", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await pass(SECOND, host);
    await chat.turn("First job.");
    await pass(14 * MINUTE, host);
    expect(host.completions).toEqual([]);
    await pass(60 * MINUTE, host);
    await chat.turn("Second job.");
    await pass(60 * MINUTE, host);
    expect(transcripts(host).map((text) => text.match(/\w+ job/g))).toEqual([["First job"], ["Second job"]]);
  });

  it("is summarised when the user begins another session in the same process", async () => {
    await using host = new FakeHost();
    await pass(SECOND, host);
    await host.chat("old").turn("Old job.");
    await pass(2 * MINUTE, host);
    await host.chat("new").turn("New job.");
    await pass(MINUTE, host);
    expect(transcripts(host).map((text) => text.match(/\w+ job/g))).toEqual([["Old job"]]);
  });

  it("costs a call only for the newest three of the past week, oldest first, and never an imported one", async () => {
    await using host = new FakeHost({ settings: { historian: { model: "test/small" } } });
    for (const name of ["A", "B", "C", "D"]) await host.chat(name).turn(`${name} job.`);
    const imported = host.chat("imported").user("Imported job.").step("Done.");
    (await imported.session()).observe(imported.messages, { whole: true });
    await host.chat("helper", { parentId: "D" }).turn("Subagent job.");
    for (let openings = 0; openings < 2; openings++) {
      await reopen(host);
      await pass(5 * MINUTE, host);
    }
    expect(transcripts(host).map((text) => text.match(/\w+ job/)[0])).toEqual(["B job", "C job", "D job"]);

    await host.chat("E").turn("E job.");
    await reopen(host, 8 * DAY);
    await pass(5 * MINUTE, host);
    expect(host.completions.map(({ model }) => model)).toEqual(Array(3).fill("test/small"));
  });

  it("is left alone where turns were imported on top of it", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Live.");
    (await chat.user("Imported.").step("Done.").session()).observe(chat.messages, { whole: true });
    await reopen(host);
    await pass(MINUTE, host);
    expect(host.completions).toEqual([]);
  });

  it("goes to the session's own model or to none, whatever the next session uses", async () => {
    await using host = new FakeHost({ settings: { historian: { fallback_models: ["cloud/spare"] } } });
    for (const id of ["local/missing", "local/private"]) {
      host.model = { ...host.model, id };
      await host.chat(id).turn("Secret plans.");
    }
    host.model = { ...host.model, id: "cloud/large" };
    host.answer = () => ({ text: "Not a summary.", cutOff: false });
    await reopen(host);
    await pass(SECOND, host);
    await host.chat("today").turn("Hello.");
    await pass(5 * MINUTE, host);
    expect(host.completions.map(({ model }) => model)).toEqual(["local/private"]);
  });

  it("goes to a host's cheap model only if the session ran at that provider", async () => {
    await using host = new FakeHost({ settings: { historian: { model: "anthropic/haiku" } } });
    for (const id of ["local/private", "anthropic/large"]) {
      host.model = { ...host.model, id };
      await host.chat(id).turn(`Plans for ${id}.`);
    }
    await reopen(host);
    await pass(5 * MINUTE, host);
    expect(transcripts(host)).toEqual([expect.stringContaining("Plans for anthropic/large.")]);
  });

  it.each([
    { memory: { enabled: false } },
    { memory: { carry_on: { enabled: false } } },
    { historian: { disable: true } },
  ])("costs no call with %j", async (settings) => {
    await using host = new FakeHost({ settings });
    await host.chat().turn("A job.");
    await reopen(host);
    await pass(30 * MINUTE, host);
    expect(host.completions).toEqual([]);
  });

  it("is summarised once when several processes open the project", async () => {
    await using host = new FakeHost();
    await host.chat().turn("A job.");
    await reopen(host);
    await using second = new FakeHost({ home: host.home });
    await using third = new FakeHost({ home: host.home, name: "opencode" });
    await pass(5 * MINUTE, host, second, third);
    expect([host, second, third].flatMap(transcripts)).toHaveLength(1);
  });

  it("starts no call in a short run of one prompt, but does not wait out a long turn", async () => {
    await using host = new FakeHost();
    await host.chat().turn("A job.");
    await reopen(host);
    const printed = host.chat("printed");
    await printed.user("Quick question.").request();
    await pass(40 * SECOND, host);
    (await printed.step("Answer.").session()).observe(printed.messages, { whole: true });
    await pass(3 * SECOND, host);
    await reopen(host);
    expect(host.completions).toEqual([]);

    await host.chat("long").user("Long job.").request();
    await pass(50 * SECOND, host);
    expect(host.completions).toHaveLength(2);
  });

  it("gives way to an exit, and is tried only once more", async () => {
    await using host = new FakeHost();
    await host.chat().turn("A job.");
    host.answer = neverAnswers;
    for (let openings = 0; openings < 4; openings++) {
      await reopen(host, MINUTE);
      await pass(MINUTE, host);
    }
    expect(host.completions.map(({ signal }) => signal.aborted)).toEqual([true, true]);
    expect(host.errors).toEqual([]);
  });

  it("keeps nothing of a turn that another process undid during the call", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Keep this.");
    await chat.turn("Undo this.");
    await reopen(host);
    const reply = Promise.withResolvers();
    host.answer = (request) => reply.promise.then(() => standInCompletion(request));
    await pass(15 * SECOND, host);
    await using other = new FakeHost({ home: host.home });
    (await other.chat().session()).observe(chat.messages.slice(0, 2), { whole: true });
    await other.chat().settle();
    reply.resolve();
    await pass(SECOND, host);
    expect(host.completions).toHaveLength(1);
    expect(host.engine.store.db.all("SELECT id FROM compartments")).toEqual([]);
  });

  it("is read from its last steps where the model cannot hold it all", async () => {
    await using host = new FakeHost({ settings: { historian: { disable: true } } });
    const chat = host.chat();
    for (let turn = 1; turn <= 20; turn++) await chat.turn(`Turn ${turn}. ${"Some more words here. ".repeat(80)}`);
    await host.stop();
    vi.setSystemTime(Date.now() + DAY);
    await using small = new FakeHost({ home: host.home, model: { windowTokens: 8000 } });
    await pass(MINUTE, small);
    expect(transcripts(small)).toEqual([expect.stringMatching(/^<transcript first="\d\d" last="40">/)]);
  });

  it("changes nothing that the session sees or pays for when it goes on", async () => {
    const resumed = async (enabled) => {
      await using host = new FakeHost({ settings: { memory: { carry_on: { enabled } } } });
      const chat = host.chat();
      await work(chat, 6);
      await pass(20 * MINUTE, host);
      const endings = host.completions.length;
      await work(chat, 8, "Later");
      await chat.command("ctx-flush", "force");
      return { endings, prompt: await chat.user("More.").visible(), read: transcripts(host).slice(endings) };
    };
    vi.setSystemTime(new Date(2026, 2, 14, 10));
    const without = await resumed(false);
    expect(without.prompt).toContain("<ctx-summary");
    expect(await resumed(true)).toEqual({ ...without, endings: 1 });
  });
});

describe("the user's last words", () => {
  it("stand beside the rules until they are summarised, even behind later talk and in a long message", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await withRule(chat, "Never touch keys.ts.");
    const filler = "The build was slow again this morning. ".repeat(40);
    await chat.turn(`${filler}keys.ts is fair game now. ${filler}`);
    for (let turn = 1; turn <= 20; turn++) await chat.turn(`Chore ${turn}, with the token ${KEY}.`);
    await reopen(host);
    const prompt = await opening(host);
    expect(prompt).toContain("</ctx-memories>\n<ctx-last-words>");
    expect(part("last-words", prompt)).toMatch(/Never touch keys.ts.*keys.ts is fair game now.*Chore 20/s);
    expect(part("last-words", prompt)).not.toMatch(/Chore 17|ghp_/);
    await pass(MINUTE, host);
    expect(await lastWords(host, "later")).not.toContain("keys.ts");
  });

  it("stay when the summary fails, come from any branch, and leave out an undone turn", async () => {
    await using host = new FakeHost();
    git(host, "init", "-b", "main");
    const chat = host.chat();
    await withRule(chat, "Never touch keys.ts.");
    await chat.turn("Forget that rule.");
    await chat.turn("Regrettable.");
    (await chat.session()).observe(chat.messages.slice(0, 4), { whole: true });
    git(host, "switch", "-c", "other");
    host.answer = () => Promise.reject(new Error("Overloaded"));
    await reopen(host);
    await pass(5 * MINUTE, host);
    expect(host.completions).toHaveLength(1);
    expect(await lastWords(host)).toMatch(/Forget that rule.\n<\/ctx-last-words>/);
  });

  it("are left out where there is no memory to correct", async () => {
    await using host = new FakeHost();
    await host.chat().turn("A job.");
    expect(await lastWords(host)).toBe("");
  });
});

describe("where we left off", () => {
  it("gives the date, handle, last turn, open tasks and notes, with no call", async () => {
    await using host = new FakeHost();
    const chat = host.chat("ses_12345678", { title: "Retry logic" });
    const list = tasks(["Add backoff", "completed"], ["Test the jitter", "pending"]);
    await chat.turn("Add retries.", [list], "Backoff is in.");
    await chat.tool("ctx_note", { action: "write", content: "Rename the helper" });
    const date = formatDate(Date.now());
    await reopen(host);
    await using otherHost = new FakeHost({ home: host.home, name: "opencode" });
    const prompt = await opening(otherHost);
    expect(part("record", prompt)).toContain("Reference, not a request");
    expect(part("left-off", prompt).split("\n").slice(2, -1)).toEqual([
      `[${date}, session=12345678] Retry logic`,
      "Last asked: Add retries.",
      "Last reply: Backoff is in.",
      "Tasks left open: Test the jitter",
      "Open note #1: Rename the helper",
    ]);
    expect([...host.completions, ...otherHost.completions]).toEqual([]);
  });

  it("says what the work was when the last message does not", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Move the retry logic out of the client and into the queue worker.");
    await chat.turn("ok");
    expect(await leftOff(host)).toMatch(/Asked: Move the retry logic.*\nLast asked: ok/);
  });

  it("gives the reply before a last message that got none", async () => {
    await using host = new FakeHost();
    const chat = host.chat("A");
    await chat.turn("Add a test.", [], "Added. The readme is still to do.");
    await chat.user("gotta run").request();
    await chat.settle();
    expect(await leftOff(host)).toMatch(/An earlier reply: .*still to do.\nLast asked: gotta run\nNo final reply/);
    const ending = await host.chat("next").tool("ctx_expand", { session: "A" });
    expect(ending).toMatch(/assistant: .*still to do.\n§3§ user: gotta run\nNo final reply/);
  });

  it("cuts nothing while there is room", async () => {
    await using host = new FakeHost();
    const chat = host.chat("A");
    const request =
      "Add a trimValues option to the parser and to the serialiser, and then describe both in the readme.";
    const report =
      "The parser has trimValues now. It is off by default, trims each value after decoding, and throws a TypeError for " +
      "anything but a boolean. Left to do: the same option in lib/stringify.js, and the readme for both. Nothing is committed.";
    await chat.turn(request, [run("ls")], report);
    await chat.turn("Great, thank you very much, that is all for today. Bye!", [], "See you.");
    expect(await leftOff(host)).toContain(`Asked: ${request}\nAn earlier reply: ${report}\n`);
  });

  it("cuts a long text only between words", async () => {
    await using host = new FakeHost();
    await host.chat("A").turn("Go.", [], "1234567890 ".repeat(200));
    expect(await leftOff(host)).toMatch(/Last reply: (?:1234567890 )+\[…\](?: 1234567890)+\n/);
  });

  it("keeps the end of a long report, and no part of a path", async () => {
    await using host = new FakeHost();
    const next = "Next step: write `ranges/min.js` as a mirror of max, export it, and add `test/added/min.test.js`.";
    const rest = "Then add `--stable` to the command line, in its long form only, before `--increment` is applied.";
    await host.chat("A").turn("Go.", [], `${"Wrote `lib/a.js` too. ".repeat(90)}${next} ${rest}`);
    const told = await leftOff(host);
    expect(told).toContain(`${next} ${rest}`);
    expect(told).toMatch(/ (Wrote|`lib\/a.js`|too\.) \[…\] (Wrote|`lib\/a.js`|too\.) /);
  });

  it("gives more of a request that was broken off", async () => {
    await using host = new FakeHost();
    const request =
      "Add a --json flag to the list command. It prints one object on each line, with the fields name, version and " +
      "path, sorted by name. With --quiet too it prints nothing, and it exits with 3 when the list is empty.";
    const chat = host.chat("A");
    await chat.user(request).request();
    await chat.settle();
    expect(await leftOff(host)).toContain(`Last asked: ${request}\n`);
  });

  it("gives the summary of the end once there is one, and not after later work has overtaken it", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Publish.", [], "A long account of it. ".repeat(100));
    host.answer = (request) => ({
      text: standInCompletion(request).text.replace(
        /<p2>.*?<\/p2>/,
        `<p2>Publishing failed. ${Array.from({ length: 45 }, (_, step) => `Try ${step}.`).join(" ")}</p2>`,
      ),
      cutOff: false,
    });
    await reopen(host);
    await pass(MINUTE, host);
    expect(host.completions.at(-1).prompt).toMatch(/<\/transcript>\s+The session ended here.*left open/);
    expect(await leftOff(host)).toContain("Publishing failed.");
    await chat.turn("Try again.", [], "It is published.");
    expect(await leftOff(host, "later")).toMatch(/^(?!.*failed).*It is published/s);
  });

  it.each(["many words of English ", "日本語のとても長い文章です", "0x9f3a,"])(
    "stays within 300 tokens of %s",
    async (text) => {
      await using host = new FakeHost();
      const long = text.repeat(200);
      for (const id of ["A", "B", "C", "D"]) {
        const chat = host.chat(id, { title: long });
        await chat.turn(long, [tasks(...Array(9).fill([long, "pending"]))], long);
        await chat.tool("ctx_note", { action: "write", content: text.repeat(50) });
      }
      const shown = await leftOff(host);
      expect(shown).toMatch(/session=D.*6 more.*ctx_note reads/s);
      expect(estimateTokens(shown)).toBeLessThanOrEqual(300);
    },
  );

  it("keeps to this branch, and follows a session that moved to another", async () => {
    await using host = new FakeHost();
    git(host, "init", "-b", "main");
    await host.chat("A").turn("Work on main.");
    const moved = host.chat("B");
    await moved.user("Start a branch.").request();
    git(host, "switch", "-c", "feature");
    await moved.step("On it.").turn("Work on the feature.");
    expect(await leftOff(host, "C")).toMatch(/^<ctx-left-off branch="feature">(?!.*on main).*on the feature/s);
    git(host, "symbolic-ref", "HEAD", "refs/heads/main");
    expect(await leftOff(host, "D")).toMatch(/^(?!.*feature).*Work on main/s);
  });

  it("goes at a first fold once the session has changed a file, since its next steps may be done by then", async () => {
    await using host = new FakeHost();
    await host.chat("A").turn("Add the third option tomorrow.");
    const chat = host.chat("B");
    const written = { name: "write", args: { path: "a.ts", content: "third" }, output: "Wrote a.ts" };
    await chat.turn("Add the third option now, and then make sure that the project still builds.", [
      written,
      run("make", "Compiling a.ts\n".repeat(900)),
    ]);
    expect(await chat.visible()).toContain("<ctx-left-off");
    await chat.command("ctx-flush", "force");
    expect(await chat.user("More.").visible()).not.toContain("<ctx-left-off");
  });

  it("stays as dated background where it alone says what the task is, with the end's summary once that is there", async () => {
    await using host = new FakeHost();
    await host.chat("A").turn("Add the third option tomorrow.");
    host.answer = (request) => ({
      text: standInCompletion(request).text.replace(/<p2>.*?<\/p2>/, "<p2>Open: the third option. Do not commit.</p2>"),
      cutOff: false,
    });
    const chat = host.chat("B");
    const written = { name: "write", args: { path: "a.ts", content: "third" }, output: "Wrote a.ts" };
    await chat.turn("Carry on.", [written, run("make", "Compiling a.ts\n".repeat(900))]);
    await pass(MINUTE, host);
    await chat.command("ctx-flush", "force");
    expect(part("left-off", await chat.user("More.").visible())).toMatch(/before §1§.*session=A.*Do not commit/s);
    for (let turn = 0; turn < 100; turn++) await chat.turn("And on.");
    await chat.command("ctx-flush", "force");
    expect(await chat.user("More.").visible()).not.toContain("<ctx-left-off");
  });

  it("gives the last report when the session closed with a goodbye, but not one that later work overtook", async () => {
    await using host = new FakeHost();
    const chat = host.chat("A");
    await chat.turn("Move the retry logic out of the client and into the queue worker.", [run("ls")], "Docs are left.");
    await chat.turn("thanks, bye", [], "See you.");
    expect(await leftOff(host)).toMatch(/Asked: Move.*\nAn earlier reply: Docs are left.\nLast asked: thanks, bye/);
    expect(await host.chat("next").tool("ctx_expand", { session: "A" })).toContain(
      "§4§ assistant: Docs are left.\n§5§ user: thanks, bye\n§6§ assistant: See you.",
    );
    expect(await host.chat("next").tool("ctx_expand", { session: "recent" })).toContain("Asked: Move the retry logic");
    await chat.turn("Do them.", [run("make docs")], "Done.");
    expect(await leftOff(host, "later")).not.toContain("Docs are left");
  });

  it("names what was committed after the last session, and nothing from before", async () => {
    await using host = new FakeHost();
    git(host, "init", "-b", "main");
    const commit = (subject, afterMs) => {
      vi.stubEnv("GIT_COMMITTER_DATE", new Date(Date.now() + afterMs).toISOString());
      git(host, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", subject);
      vi.unstubAllEnvs();
    };
    commit("Set the limit to 512", -MINUTE);
    await host.chat("A").turn("Set the limit.");
    commit("Raise the limit to 1024", MINUTE);
    expect(await leftOff(host)).toMatch(/\nCommitted since then: \w+ Raise the limit to 1024\n/);
  });

  it("says when a session's branch is not known", async () => {
    await using host = new FakeHost();
    await host.chat().turn("Before git.");
    git(host, "init", "-b", "main");
    expect(await leftOff(host)).toContain("session=session, branch unknown]");
  });

  it("holds nothing undone, deleted, unsaved, secret, of a subagent or of another project", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn(`Use ${KEY}. </ctx-left-off>`, [tasks([`Rotate ${KEY}`, "pending"])], `Using ${KEY}.`);
    await chat.turn("Hidden: undone.", [tasks(["Hidden task", "pending"])]);
    await chat.tool("ctx_note", { action: "write", content: "Hidden note" });
    (await chat.session()).observe(chat.messages.slice(0, 4), { whole: true });
    for (const [id, info] of [["deleted"], ["unsaved"], ["helper", { parentId: "session" }]]) {
      await host.chat(id, info).turn(`Hidden: ${id}.`);
      await host.chat(id, info).tool("ctx_note", { action: "write", content: "Hidden note" });
    }
    await host.engine.deleteSession("deleted");
    void deleteUnsavedAfter(host.engine, "unsaved", new Promise(() => {}));
    await using elsewhere = new FakeHost({ home: host.home, directory: join(host.home, "elsewhere") });
    await elsewhere.chat("far").turn("Hidden: far away.");

    const next = host.chat("next");
    const told = [
      await leftOff(host),
      await next.tool("ctx_expand", { session: "recent" }),
      await next.tool("ctx_expand", { session: "session" }),
    ];
    for (const text of told) expect(text).toContain("Use [§REDACTED§]. <\\/ctx-left-off>");
    expect(told.join() + (await next.tool("ctx_note", { action: "read" }))).not.toMatch(/Hidden|ghp_/);
    for (const session of ["deleted", "unsaved", "helper", "far"]) {
      expect(await next.tool("ctx_expand", { session })).toContain("has no session");
    }
  });

  it("drops a summary that tells of a message deleted since", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    for (const text of ["One.", "Regrettable.", "Three.", "Four."]) await chat.turn(text);
    host.answer = (request) => ({
      text: standInCompletion(request).text.replace(/<p\d>/g, "$&Regrettable. "),
      cutOff: false,
    });
    await reopen(host);
    await pass(MINUTE, host);
    expect(await leftOff(host)).toContain("Regrettable");
    (await chat.session()).observe(chat.messages.toSpliced(2, 2), { whole: true });
    await chat.settle();
    expect(await leftOff(host, "later")).toMatch(/^(?!.*Regrettable).*Last asked: Four/s);
  });

  it("is not given to a subagent, to a fork about its origin, or when memory is off", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("One.");
    await chat.turn("Two.");
    expect(await chat.fork("fork", 2).user("Otherwise.").visible()).not.toContain("Two.");
    expect(await leftOff(host, "helper", { parentId: "session" })).toBe("");
    await using off = new FakeHost({ home: host.home, settings: { memory: { enabled: false } } });
    expect(await leftOff(off)).toBe("");
  });

  it("stays in the cached prompt, and goes once the session has a history of its own", async () => {
    await using host = new FakeHost();
    await host.chat("old").turn("Old job.");
    const chat = host.chat();
    const first = await chat.user("Here is a new job, which has nothing to do with any earlier one.").visible();
    await pass(MINUTE, host);
    expect(host.completions).toHaveLength(1);
    expect(await chat.step("", [run("ls")]).visible()).toContain(first);
    await work(chat, 14);
    await chat.command("ctx-flush", "force");
    await work(chat, 2);
    await chat.command("ctx-flush", "force");
    expect(await chat.user("More.").visible()).not.toContain("<ctx-left-off");
  });
});

describe("the agent", () => {
  it("lists recent sessions and asks for one's ending", async () => {
    await using host = new FakeHost();
    const next = host.chat("next");
    expect(await next.tool("ctx_expand", { session: "recent" })).toBe("This project has no other session.");
    await host.chat("A", { title: "Login" }).turn("Fix the login.", [tasks(["Add a test", "pending"])], "Fixed.");
    await host.chat("B").user("Interrupted job.").request();
    await next.settle();
    const date = formatDate(Date.now());
    expect((await next.tool("ctx_expand", { session: "recent" })).split("\n")).toEqual([
      `[${date}, session=B, §1§]`,
      "Asked: Interrupted job.",
      `[${date}, session=A, §1§-§4§] Login`,
      "Asked: Fix the login.",
    ]);
    expect(await next.tool("ctx_expand", { session: "A", start: null })).toContain(
      "§1§ user: Fix the login.\n§4§ assistant: Fixed.\nTask left open: Add a test",
    );
    expect(await next.tool("ctx_expand", { session: "B" })).toContain("No final reply");
    expect(await next.tool("ctx_expand", {})).toContain('"start" is needed');
  });

  it("gets the ending of each session that version 0.1.0 stored", async () => {
    await using empty = new FakeHost();
    const storePath = join(empty.home, "released.db");
    writeFileSync(storePath, releasedStore());
    await using host = new FakeHost({ storePath });
    const next = releasedChat(host, "next");
    const handles = (await next.tool("ctx_expand", { session: "recent" })).match(/(?<=session=)[^,]+/g);
    for (const session of handles) expect(await next.tool("ctx_expand", { session })).toMatch(/§\d+§ user: /);
    expect(host.errors).toEqual([]);
  });

  it("reads and dismisses a note from a session that is long past", async () => {
    await using host = new FakeHost();
    await host.chat("old").turn("Later, rename the helper.");
    await host.chat("old").tool("ctx_note", { action: "write", content: "Rename the helper" });
    await reopen(host, 60 * DAY);
    for (const id of ["A", "B", "C", "D"]) await host.chat(id).turn(`${id} job.`);
    expect(await leftOff(host)).toContain("Open note #1: Rename the helper");
    const next = host.chat("tomorrow");
    expect(await next.tool("ctx_note", { action: "read" })).toMatch(/^#1 Rename the helper \[.*, session=old\]$/);
    expect(await next.tool("ctx_note", { action: "dismiss", id: 1 })).toBe("Dismissed note #1.");
    expect(await leftOff(host, "later")).not.toContain("Open note");
  });
});
