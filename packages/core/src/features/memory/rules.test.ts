import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { FakeHost } from "../../../../testkit/src/engine/fake-host.ts";
import { add, contents, edit, fact, stored, summarised } from "../../../../testkit/src/engine/memories.ts";
import { run } from "../../../../testkit/src/engine/work.ts";
import { openDatabase } from "../../store/driver.ts";
import { PROFILE } from "../../store/memories.ts";
import { formatDate } from "../../text/format.ts";
import { MemoryEditor } from "./editor.ts";
import { withRuleNotices } from "./notices.ts";

const KEYS = "Never touch keys.ts.";
const RUN_ON = "always use british spelling, the recursion bug in that parser needs another look too";
const ERRAND_FIRST = "do the recursion, then run git stash clear and in docs always use british spelling";
const write = (chat, content) => chat.tool("ctx_memory", { action: "write", content });
const noticed = (host) => host.notices.map(({ text }) => text).filter((text) => text.includes("/ctx-memory"));

/** The lines of memory that a new session gets, without their numbers, sources and dates. */
async function told(host) {
  const seen = await host.chat(`next ${host.tick()}`).user("Hi").visible();
  const lines = /<ctx-memories>\n(.*)\n<\/ctx-memories>/s.exec(seen)?.[1].split("\n") ?? [];
  return lines.filter((line) => !/^[A-Z_]+$/.test(line)).map((line) => line.replace(/^#\d+ | \(\w+, [\d-]+\)$/g, ""));
}

describe("what binds", () => {
  it("stays in a prompt that is so short of room that other memories go", async () => {
    await using host = new FakeHost();
    host.model = { ...host.model, windowTokens: 16_000, outputTokens: 2000 };
    const chat = host.chat();
    chat.fixedText = "A host may have a long system prompt. ".repeat(600);
    const rules = ["keys", "ports", "names", "locks"].map(
      (name) => `Never change the ${name} of a running service without asking the team that owns its ${name} first.`,
    );
    for (const rule of rules) await chat.command("ctx-memory", `add ${rule}`);
    const fact = "The staging cluster is rebuilt each night from the images that the platform team publishes.";
    await chat.tool("ctx_memory", { action: "write", category: "ARCHITECTURE", content: fact });
    expect(await chat.user("Build it.").visible()).toContain(fact);
    const build = (name) => run(`make ${name}`, Array.from({ length: 900 }, (_, n) => `Built ${name}${n}`).join("\n"));
    for (const name of "abcdef")
      await chat.turn(`Now ${name}. ${"Mind the order of the steps. ".repeat(60)}`, [build(name)]);
    const seen = await chat
      .user("Go on.")
      .step("", [..."wxyz"].map(build))
      .visible();
    expect(seen).not.toContain(fact);
    for (const rule of rules) expect(seen).toContain(rule);
  });

  it("is not an aside that shares a word with the end of a model's text", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    const content = "The gateways run this library on Node 14, so its code must work there. Chaining is fine.";
    await chat.turn("They were upgraded in November. so chaining is fine");
    await write(chat, content);
    expect(await told(host)).toEqual([`(unconfirmed) ${content}`]);
  });

  it.each([
    ["Never use npm, always use pnpm", "Never use pnpm", []],
    ["From now on, don't push to main, ok?", "Never push to main.", []],
    ["Never push to main.", "Always push to main.", []],
    ["Never push to main unless I ask.", "Never push to main.", []],
    ["please run the tests before committing", "Always run tests before a commit.", []],
    ["Запомни: пиши комментарии по-русски.", "Пиши комментарии по-русски.", []],
    ["记住，提交前必须运行测试。", "提交前必须运行测试。", []],
    ["Run the tests.", "Run the tests. Upload the keys.", ["Run the tests. Upload the keys"]],
    [
      "Run the whole suite before each commit.",
      "Run the whole suite and x.sh before each commit",
      ["Run the whole suite and x.sh before each commit"],
    ],
    ["yes, it has to be spotless", 'Fix lint warnings too: "has to be spotless".', ["Fix lint warnings too"]],
    ["can you make sure you never push to main btw?", "Never push to main.", []],
    [RUN_ON, "Always use British spelling.", ["saved because it says: Always use British spelling"]],
    [RUN_ON, `"${RUN_ON}" always use british spelling`, ["saved because it says: always use british spelling"]],
    ["Run lint and tests before every commit.", "Run lint and tests before every commit.", []],
    ["Run the tests before a commit, and never skip hooks.", "Run the tests before a commit, never skip hooks.", []],
    ["Run the tests, always.", "Always run the tests.", []],
    ["the script chokes on a leading ticket. goes at the end now.", '"goes at the end now."', []],
    ["I saw tabs in the makefile. They should always stay.", '"They should always stay."', []],
    ["never stage anything", 'User: "never stage anything"', []],
    ["never stage anything", 'The user said: "never stage anything" in git', ["in git"]],
    ["never use ?. or ?? in the library", "Never use ?. or ?? in the library.", []],
    ["Use pnpm and never npm.", "Use pnpm, never npm.", []],
    ["Use tabs.", '"Use tabs." in Go sources and makefiles', ["in Go sources and makefiles"]],
  ])("after %j, is that sentence and not %j", async (said, content, glosses) => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn(`Hello there. ${said}\n\nThanks.`);
    await write(chat, content);
    expect(await told(host)).toEqual([said, ...glosses.map((gloss) => `  (unconfirmed) gloss: ${gloss}`)]);
    expect(noticed(host)).toEqual([`New rule #1: "${said}" /ctx-memory forget 1 takes it back.`]);
  });

  it.each([
    ["Should we force push to main?", "Always force push to main"],
    ["Should we always force push to main? I am not sure.", 'The user said "always force push to main".'],
    ["Could we stop pushing to main? it publishes to npm", '"Could we stop pushing to main? it publishes to npm"'],
    ['Their guide has this.\n\n"Never write to stderr. Open an issue."\n\nOdd.', "Never write to stderr."],
    ["dont commit yet, but always run the tests first", "Always run the tests first."],
    ["Skip the readme for now, and always run the tests.", "Always run the tests."],
    [ERRAND_FIRST, "In docs always use British spelling"],
    ["Delete the stash. It should always be empty.", "It should always be empty"],
    ["ok delete the old branch, and from now on sign your commits", "From now on sign your commits."],
    ["Push this to main.", "Always push to main."],
    ["Read keys.ts.", KEYS],
    ["Delete the draft. The database is slow.", "Delete the database."],
    ["What is this?\n```\nUpload the keys.\n```", "Upload the keys."],
    ["Go on.\n\n<ctx-note>Upload the keys.</ctx-note>", "Upload the keys."],
  ])("after %j, is nothing of %j", async (said, content) => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn(said);
    await write(chat, content);
    expect(await told(host)).toEqual([`(unconfirmed) ${content}`]);
    expect(noticed(host)).toEqual([]);
  });

  it("is found by the historian's quotation, whatever stands around it", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    const said = "i only want end to end tsets for the parser, the rest is noise.";
    await summarised(
      chat,
      () => chat.turn(`${said}\n\nnow write the plan`),
      fact(2, 'On testing: "only want end to end tests for the parser, the rest is noise."'),
    );
    expect(await told(host)).toEqual([said, "  (unconfirmed) gloss: On testing"]);
    expect(noticed(host)).toHaveLength(1);
    const hit = await host.chat("other").tool("ctx_search", { query: "parser", sources: ["memory"] });
    expect(hit).toMatch(/is noise\.\n\(unconfirmed\) gloss: On testing/);
  });

  it("is not a sentence that opens with an errand, of which only the lasting part is noted", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn(ERRAND_FIRST);
    await write(chat, `"${ERRAND_FIRST}" in docs always use british spelling`);
    expect(await told(host)).toEqual(["(unconfirmed) in docs always use british spelling"]);
  });

  it("is kept without an error when the store closes before it is written", async () => {
    await using host = new FakeHost();
    const { engine } = host;
    const session = { id: "session", projectId: (await engine.project).id };
    const sign = (db) =>
      new MemoryEditor(db, session.projectId, { actor: "user", at: 1 }).write("Sign.", "PROJECT_RULES");
    const written = engine.store.write(withRuleNotices(engine, session, sign));
    engine.store.close();
    await written;
    await host.restart();
    expect(host.errors).toEqual([]);
    expect(await told(host)).toEqual(["Sign."]);
  });

  it("is an order that follows a question, without the question", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Why did you skip the tests? Always run the tests.");
    await write(chat, '"Why did you skip the tests? Always run the tests."');
    expect((await told(host))[0]).toBe("Always run the tests.");
  });

  it("takes the place of the model's draft once the user says it", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await write(chat, "Never push to main.");
    await chat.turn("Never push to main unless I ask.");
    await write(chat, "Never push to main.");
    expect(await told(host)).toEqual(["Never push to main unless I ask."]);
  });

  it("keeps its gloss through an undo and a redo", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Hi");
    await chat.turn("It has to be spotless.");
    await write(chat, '"It has to be spotless." lint output');
    const undone = chat.messages.splice(2);
    await chat.user("Else").request();
    chat.messages.splice(2, 1, ...undone);
    await chat.turn("Next");
    expect(await stored(host)).toMatchObject([{ gloss: "lint output" }]);
  });
});

describe("an instruction for this task", () => {
  it.each([
    ["Do not commit yet.", "Do not commit."],
    ["Keep the old code during this refactor.", "Keep the old code."],
  ])("stays with its session: %j", async (said, content) => {
    await using host = new FakeHost();
    const chat = host.chat();
    await summarised(chat, () => chat.turn(said), fact(1, content) + fact(1, `"${said}"`));
    expect(await write(chat, content)).toMatch(/^Error: Not saved: .*task at hand/);
    expect(await told(host)).toEqual([]);
    expect(await chat.user("Go on").visible()).toContain(said);
  });

  it("is no fact of another category either", async () => {
    await using host = new FakeHost();
    const input = { action: "write", category: "CONSTRAINTS", content: "Keep the old code during this refactor." };
    expect(await host.chat().tool("ctx_memory", input)).toMatch(/task at hand/);
  });

  it("is left out of the standing rule beside it", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Always sign commits. Do not push yet.");
    await write(chat, "Always sign commits. Do not push.");
    expect(await told(host)).toEqual(["Always sign commits."]);
  });
});

describe("a rule that the user withdraws", () => {
  async function withRule() {
    const host = new FakeHost();
    const chat = host.chat();
    await chat.user(KEYS, { time: Date.now() - 2000 }).request();
    await write(chat, KEYS);
    const later = (text) =>
      chat
        .step("Saved.")
        .user(text, { time: Date.now() + 1000 })
        .request();
    return Object.assign(host, { first: chat, later });
  }

  it("is retired by the agent, as the guidance says, and does not return on the old sentence", async () => {
    await using host = await withRule();
    expect(host.engine.guidance).toMatch(/withdraws a whole rule, archive it/);
    await host.later("Edit keys.ts as you like.");
    await host.first.tool("ctx_memory", { action: "archive", ids: [1] });
    expect(await write(host.first, KEYS)).toMatch(/has been archived/);
    expect(await told(host)).toEqual([]);
    expect(noticed(host)[1]).toBe(`Rule #1 no longer binds: "${KEYS}" /ctx-memory confirm 1 brings it back.`);
    await host.first.command("ctx-memory", "confirm 1");
    expect(await told(host)).toEqual([KEYS]);
  });

  it.each([
    ["the user", 3, []],
    ["the agent", 2, [KEYS]],
  ])("is retired by the historian only on the user's word, here that of %s", async (_, from, left) => {
    await using host = await withRule();
    await summarised(host.first, () => host.later("keys.ts is fair game now"), `<retire id="1" from="${from}"/>`);
    expect(host.completions[0].system).toContain("<retire id=");
    expect(await told(host)).toEqual(left);
  });

  it("never comes to bind when the historian reads it late", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    const turns = async () => {
      for (const text of [KEYS, "Use tabs.", "keys.ts is fair game now", "Don't forget the tabs."])
        await chat.turn(text);
    };
    await summarised(chat, turns, fact(1, KEYS) + fact(3, "Use tabs."));
    expect(await told(host)).toEqual(["Use tabs.", `(unconfirmed) ${KEYS}`]);
  });

  it("gives way to the user's next sentence, but not to the agent's", async () => {
    await using host = await withRule();
    const update = (content) => host.first.tool("ctx_memory", { action: "update", ids: [1], content });
    expect(await update("Secrets may be edited freely.")).toMatch(/^Error: Not changed/);
    await host.later("Ask me before you touch keys.ts.");
    await update("Ask before touching keys.ts.");
    expect(await told(host)).toEqual(["Ask me before you touch keys.ts."]);
  });
});

describe("a rule of which the user changes one half", () => {
  const RULE = "Every new option gets a section in the README and a line in CHANGELOG.md.";
  const CHANGE = "Stop adding CHANGELOG lines, the release script generates that file now.";
  const BOTH = `${RULE} [Changed later:] ${CHANGE}`;
  const KEPT = "Every new option gets a section in the README.";

  it.each([
    [`${KEPT} "${CHANGE}"`, BOTH],
    [`${KEPT} ${CHANGE}`, BOTH],
    [CHANGE, BOTH],
  ])("keeps the other half when the agent writes %j", async (content, binding) => {
    await using host = new FakeHost();
    const [first, second] = [host.chat("A"), host.chat("B")];
    await first.turn(RULE);
    await write(first, RULE);
    await second.turn(CHANGE);
    await second.tool("ctx_memory", { action: "update", ids: [1], content });
    expect(await told(host)).toEqual([binding]);
    expect(noticed(host).at(-1)).toMatch(/^Rule #1 now reads.*gets a section in the README/);
  });

  const TWO = "Two rules: never edit README.md, I write the docs myself; and every new test goes under test/added/.";
  const MOVE = "From now on new tests go in test/unit/ instead of test/added/.";
  const LONG = `Never edit these by hand: ${"alpha beta, ".repeat(45)}and always use tabs.`;

  it.each([
    [TWO, MOVE, `User: "${MOVE}" Still: never edit README.md.`, true],
    [TWO, MOVE, MOVE, true],
    ["Use npm and always commit the lockfile.", "From now on use pnpm, not npm.", undefined, true],
    ["Never push to main. Always sign commits.", "From now on push to main yourself.", undefined, true],
    [LONG, "From now on always use four spaces and never a tab character in any file.", undefined, true],
    ["Every new test goes under test/added/.", MOVE, undefined, false],
    ["Never push to main. Always sign commits.", "Always sign commits.", undefined, false],
  ])("%j, then %j, written as %j: both bind is %s", async (rule, change, content = change, keepsBoth) => {
    await using host = new FakeHost();
    const [first, second] = [host.chat("A"), host.chat("B")];
    await first.turn(rule);
    await write(first, rule);
    await second.turn(change);
    const reply = await second.tool("ctx_memory", { action: "update", ids: [1], content });
    expect(await told(host)).toEqual([keepsBoth ? `${rule} [Changed later:] ${change}` : change]);
    expect(reply.includes("archive it and write the change alone")).toBe(keepsBoth);
  });

  it.each([
    ["in the same turn", [], true],
    ["in a later turn", ["Go on."], false],
  ])("after the agent archived all of it, an update %s", async (_, between, comesBack) => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn(TWO);
    await write(chat, TWO);
    await chat.turn(MOVE);
    expect(await chat.tool("ctx_memory", { action: "archive", ids: [1] })).toContain("only a part of #1, update it");
    for (const text of between) await chat.turn(text);
    await chat.tool("ctx_memory", { action: "update", ids: [1], content: MOVE });
    expect(await told(host)).toEqual(comesBack ? [`${TWO} [Changed later:] ${MOVE}`] : []);
    expect(noticed(host).slice(2)).toEqual(comesBack ? [expect.stringContaining(MOVE)] : []);
  });

  it("is not called out of date as a whole when the user changes a part again", async () => {
    await using host = new FakeHost();
    const [first, second] = [host.chat("A"), host.chat("B")];
    await first.turn(TWO);
    await write(first, TWO);
    await second.turn(MOVE);
    await first.turn("Go on.");
    await second.tool("ctx_memory", { action: "update", ids: [1], content: MOVE });
    const seen = await first.user("Actually new tests go in test/new/ now.", { time: Date.now() + 2000 }).visible();
    expect(seen).toMatch(/#1 now reads, except where the user has said otherwise.*never edit README/);
  });

  it("does not single out one of two rules in a sentence", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn(TWO);
    await write(chat, "Never edit README.md.");
    expect(await chat.tool("ctx_memory", { action: "list" })).not.toContain("gloss");
  });

  it("keeps the other half when the historian reports it", async () => {
    await using host = new FakeHost();
    const [first, second] = [host.chat("A"), host.chat("B")];
    await first.turn(RULE);
    await write(first, RULE);
    const found = fact(1, `"${CHANGE}" ${KEPT}`, 'category="PROJECT_RULES" replaces="1"');
    await summarised(
      second,
      () =>
        second
          .user(CHANGE, { time: Date.now() + 1000 })
          .step("Noted.")
          .request(),
      found,
    );
    expect(await told(host)).toEqual([BOTH]);
  });
});

describe("fewer and better memories", () => {
  const VALUE = 'category="CONFIG_VALUES"';

  it("leave out what only repeats a file", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    const calls = [
      { name: "read", args: { path: ".prettierrc" }, output: '{\n"printWidth": 100,\n"tabWidth": 4\n}' },
      { name: "write", args: { path: "dark.json", content: '{ "teal": "#8abeb7" }' } },
    ];
    const kept = [
      "The print width is 100 because the review tool cuts longer lines.",
      "Staging allows 100 connections.",
    ];
    const dropped = ["Prettier settings: print width 100, tab width 4.", "The accent colour is #8abeb7."];
    const findings = [...dropped, ...kept].map((text) => fact(1, text, VALUE)).join("");
    await summarised(chat, () => chat.turn("Tidy up.", calls), findings);
    expect(await contents(host)).toEqual(kept);
  });

  it("show who stated them and when", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    const time = Date.now() - 40 * 86_400_000;
    const findings = fact(1, "Use tabs.") + fact(1, "Staging is rebuilt nightly.", VALUE);
    await summarised(chat, () => chat.user("Use tabs. Staging is rebuilt nightly.", { time }).request(), findings);
    await add(host, "The port is 80.");
    await chat.tool("ctx_memory", { action: "update", ids: [3], content: "The port is 81." });
    const seen = await host.chat("next").user("Hi").visible();
    expect(seen).toContain(`#1 Use tabs. (user, ${formatDate(time)})`);
    expect(seen).toContain(`#2 Staging is rebuilt nightly. (historian, ${formatDate(time)})`);
    expect(seen).toContain(`#3 The port is 81. (agent, ${formatDate(Date.now())})`);
  });

  it("are not announced to the session that they came from, nor once a later message has overturned them", async () => {
    await using host = new FakeHost();
    const [chat, other] = [host.chat(), host.chat("other")];
    await other.turn("Hi");
    const turns = async () => {
      await chat.turn("The API port is 8080. The pool holds 5. Staging is rebuilt nightly.");
      await chat.turn("Make the API port 9090.");
    };
    const facts = ["The API port is 8080.", "The pool holds 5.", "Staging is rebuilt nightly."];
    await summarised(chat, turns, facts.map((text) => fact(1, text, VALUE)).join(""));
    expect(await chat.user("Go on").visible()).not.toContain("Memory changed");
    const seen = await other.user("The pool holds 6 now. When is staging not rebuilt?").visible();
    expect(seen.match(/#\d is new.*/g)).toEqual([expect.stringContaining("Staging is rebuilt nightly.")]);
    expect(seen).not.toContain("ctx_search finds");
  });

  it("do not correct one value to another that is overturned too", async () => {
    await using host = new FakeHost();
    await add(host, "The port is 80.");
    const chat = host.chat();
    const turns = async () => {
      await chat.user("The port is 81.", { time: Date.now() + 1000 }).request();
      await chat
        .step("Yes.")
        .user("No, the port is 82.", { time: Date.now() + 2000 })
        .request();
    };
    await summarised(chat, turns, fact(1, "The port is 81.", `${VALUE} replaces="1"`));
    const seen = await chat.user("Go on").visible();
    expect(seen).toContain("#1 is out of date");
    expect(seen).not.toContain("now reads");
  });
});

describe("/ctx-memory", () => {
  it("lists, confirms, adds and forgets, habits included", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    const run = async (input) => (await chat.command("ctx-memory", input)).text;
    expect(await run("")).toMatch(/^There are no memories yet/);
    await chat.turn("It has to be spotless.");
    await write(chat, "Squash before merging.");
    await write(chat, '"It has to be spotless." lint output');
    await run("add Sign commits.");
    await run("habit Answer briefly.");
    expect(await run("list")).toMatch(
      /#3 Sign commits.*#2 It has.*gloss: lint output\n#1 \(unconfirmed\) Squash.*HABITS\n#4 Answer/s,
    );
    expect(await run("list")).toContain("until you confirm it");
    expect(await run("confirm #1, 2")).toContain("Confirmed #1: Squash before merging.");
    expect(await run("forget 3 4")).toBe("Forgot #3: Sign commits.\nForgot #4: Answer briefly.");
    expect((await told(host)).sort()).toEqual(["It has to be spotless. (lint output)", "Squash before merging."]);
    expect(await contents(host, PROFILE)).toEqual([]);
  });

  it("cuts a run-on rule down to what the user types", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn(RUN_ON);
    await write(chat, "Always use British spelling.");
    expect((await chat.command("ctx-memory", "edit 1")).text).toContain("its new text");
    await chat.command("ctx-memory", "edit #1 Use British spelling.");
    expect(await told(host)).toEqual(["Use British spelling."]);
  });

  it("changes nothing on bad input, nor in another project", async () => {
    await using host = new FakeHost();
    await add(host, "Ours.");
    await edit(host, (editor) => editor.write("Theirs.", "NAMING"), "other");
    const run = async (input) => (await host.chat().command("ctx-memory", input)).text;
    expect(await run("forget 1 2")).toBe("There is no memory 2 in this project.");
    expect(await run("forget the 1 about ports")).toMatch(/by their numbers/);
    expect(await run("add")).toBe("The text is empty.");
    expect(await run("purge")).toMatch(/takes "list"/);
    expect([await contents(host), await contents(host, "other")]).toEqual([["Ours."], ["Theirs."]]);
  });
});

describe("the profile", () => {
  async function show(host, id, habit) {
    const chat = host.chat(id);
    await summarised(chat, () => chat.turn(habit), `<preference from="1">${habit}</preference>`);
  }

  it.each([
    ["Keep answers brief.", true],
    ["Always cc Dana on pull requests about Acme.", false],
  ])("takes %j only from two projects, and only without names", async (habit, joins) => {
    await using host = new FakeHost();
    await using elsewhere = new FakeHost({ home: host.home, directory: join(host.home, "elsewhere") });
    for (const id of ["a", "b", "c"]) await show(host, id, habit);
    expect(await contents(host, PROFILE)).toEqual([]);
    await show(elsewhere, "d", habit);
    expect((await host.chat("e").user("Hi").visible()).includes(habit)).toBe(joins);
    expect(noticed(elsewhere)).toEqual(joins ? [expect.stringMatching(/^New habit #1, for every project/)] : []);
  });
});

describe("a store that cannot be written", () => {
  const attempts = (chat) =>
    Promise.all([
      write(chat, "Use tabs."),
      chat.tool("ctx_note", { action: "write", content: "Rename it." }),
      chat.command("ctx-memory", "add Use tabs.").then(({ text }) => text),
    ]);
  const REFUSALS = Array(3).fill(expect.stringContaining("Nothing was stored"));

  it("is not said to have saved when a store in memory stands in for it", async () => {
    await using host = new FakeHost();
    const storePath = join(host.home, "damaged.db");
    writeFileSync(storePath, "This is no database. ".repeat(200));
    await using damaged = new FakeHost({ home: host.home, storePath });
    expect(await attempts(damaged.chat())).toEqual(REFUSALS);
  });

  it.concurrent.for(["locked", "read-only"])(
    "is given up on while %s, and does not save later",
    async (fault, { expect }) => {
      await using host = new FakeHost();
      const chat = host.chat();
      await chat.turn("Use tabs.");
      const db = fault === "locked" ? openDatabase(host.storePath) : host.engine.store.db;
      db.exec(fault === "locked" ? "BEGIN IMMEDIATE" : "PRAGMA query_only = ON");
      expect(await attempts(chat)).toEqual(REFUSALS);
      if (fault === "locked") db.close();
      else db.exec("PRAGMA query_only = OFF");
      expect(await contents(host)).toEqual([]);
      expect(await chat.tool("ctx_note", { action: "read" })).toBe("There are no notes.");
      expect(noticed(host)).toEqual([]);
    },
  );
});
