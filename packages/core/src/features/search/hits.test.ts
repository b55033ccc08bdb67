import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { FakeHost } from "../../../../testkit/src/engine/fake-host.ts";
import { estimateTokens } from "../../text/tokens.ts";

const NOTHING = "Nothing found beyond what is in view.";
let host: FakeHost;
const search = (query, more = {}) => host.chat("asker").tool("ctx_search", { query, ...more });
const hitsOf = async (query, more = {}) =>
  (await search(query, more))
    .split(/^\[§.*\]\n/m)
    .slice(1)
    .map((hit) => hit.trim());
const bash = (command, output, isError = false) => ({ name: "bash", args: { command }, output, isError });
const read = (path, output) => ({ name: "read", args: { path }, output });
const edit = (path, output = "Edit applied successfully.", isError = false) => ({
  name: "edit",
  args: { path, oldText: "one", newText: "two" },
  output,
  isError,
});
const filler = (lines) => Array.from({ length: lines }, (_, n) => `const value${n} = ${n};`).join("\n");

beforeEach(() => {
  host = new FakeHost({ settings: { protected_tags: 0 } });
});

afterEach(async () => {
  await host.close();
  expect(host.errors).toEqual([]);
});

describe("which passages are hits", () => {
  it("puts what was said before the files that hold the same words", async () => {
    const reads = Array.from({ length: 300 }, (_, n) => read(`f${n}.ts`, `retry(${n}); // backoff ${n}`));
    await host.chat("one").turn("Never retry without a backoff.");
    await host.chat("two").turn("Look.", reads);
    expect((await hitsOf("backoff retry"))[0]).toBe("Never retry without a backoff.");
  });

  it("puts the user's words first when the query asks for them", async () => {
    await host.chat("one").turn("Keep the logs short.");
    await host.chat("two").turn("Go.", [], "The logs rotate daily.");
    expect((await hitsOf("logs"))[0]).toContain("daily");
    expect((await hitsOf("what did the user say of the logs"))[0]).toContain("short");
  });

  it("weighs the subject of a question about the user above its reporting words", async () => {
    for (const id of ["one", "two", "three"]) await host.chat(id).turn(`Keep the logs of ${id} short.`);
    await host.chat("four").turn("Each user may send a request.");
    expect((await hitsOf("what did the user request for logs"))[0]).toContain("short");
  });

  it("marks the lines that an edit took out, and shows those that it kept once", async () => {
    const args = { path: "theme.json", oldText: "name: dusk\nglow: red", newText: "name: dusk\nglow: teal" };
    await host.chat("one").turn("Go.", [{ name: "edit", args, output: "Edit applied successfully." }]);
    expect((await hitsOf("glow"))[0]).toContain("oldText: (removed) glow: red\nnewText: name: dusk\nglow: teal");
  });

  it("calls only the first of a step's two edits of a file outdated", async () => {
    const adding = (newText) => ({
      name: "edit",
      args: { path: "a.ts", oldText: "x", newText },
      output: "Edited a.ts",
    });
    await host
      .chat("one")
      .step("", [adding("x\nwalrus"), adding("x\nnarwhal")])
      .step("Done.")
      .user("Next.")
      .request();
    expect((await hitsOf("walrus"))[0]).toContain("file changed later");
    expect((await hitsOf("narwhal"))[0]).not.toMatch(/file changed later|oldText/);
  });

  it("hides a removed secret that only the lines around it give away", async () => {
    const manifest = (value) => `apiVersion: v1\nkind: Secret\ndata:\n  uplink: ${value}\n`;
    const args = { path: "app.yaml", oldText: manifest("cXVva2thTWFybWFsYWRl"), newText: manifest("bmV3ZXJWYWx1ZQ==") };
    await host.chat("one").turn("Go.", [{ name: "edit", args, output: "Edit applied successfully." }]);
    const found = await search("uplink");
    expect(found).toContain("uplink");
    expect(found).not.toMatch(/cXVva2th|bmV3ZXJW/);
  });

  it("matches no single letter of a word, and says when a quotation is in no hit", async () => {
    await host.chat("one").turn("Press ctrl+k when the line exceeds the limit.");
    expect(await search("deploy to k8s")).toBe(NOTHING);
    expect(await search('"exceeds terminal width"')).toContain("None of these holds the quoted words");
    expect(await search('"exceeds the limit"')).not.toContain("None of these");
  });

  it("does not take a pasted stack trace for what the user said", async () => {
    const trace = [1, 2, 3].map((n) => `    at stripeZebra (/zoo/zebra/stripes.ts:${n}:1)`).join("\n");
    await host.chat("one").turn("Never repaint a zebra.");
    await host.chat("two").turn(trace);
    expect((await hitsOf("what did the user say of zebra stripes"))[0]).toBe("Never repaint a zebra.");
  });

  it("puts a declaration before the uses", async () => {
    const uses = [1, 2, 3].map((n) => read(`use${n}.ts`, `feedZebra(${n});`));
    await host.chat().turn("Go.", [read("zoo.ts", "export function feedZebra(kilos: number) {"), ...uses]);
    expect((await hitsOf("feedZebra"))[0]).toBe("zoo.ts:\nexport function feedZebra(kilos: number) {");
  });

  it("shows a task list once, as it last stood", async () => {
    const tasks = ["Paint the zebra black and white", "Feed the otter twice a day", "Count the herons at the pond"];
    const chat = host.chat();
    for (const done of [0, 1, 2, 3]) {
      const todos = tasks.map((content, n) => ({ content, status: n < done ? "completed" : "pending" }));
      await chat.turn(`Step ${done}.`, [
        { name: "todowrite", args: { todos }, output: JSON.stringify(todos, null, 2) },
      ]);
    }
    const found = await search("paint zebra");
    expect(found.match(/Paint the zebra/g)).toHaveLength(1);
    expect(found).not.toContain("pending");
  });

  it("counts a file once, though its lines have moved", async () => {
    await host.chat().turn(
      "Go.",
      [1, 5, 9].map((n) => read("a.ts", `${n}: const zebra = 1;\n${n + 1}: export {};`)),
    );
    expect((await search("zebra")).match(/zebra/g)).toHaveLength(1);
  });

  it.each([
    "Edit applied successfully.",
    "Successfully replaced text in a.ts.",
    "Success. Updated the following files:\nM a.ts",
  ])("never shows %j, but does show the diagnostics after it", async (output) => {
    await host.chat().turn("Go.", [edit("a.ts", output), edit("b.ts", `${output}\n\nERROR [3:1] zebra is unused`)]);
    expect(await search(output)).not.toMatch(/success/i);
    expect(await search("zebra unused")).toContain("ERROR [3:1] zebra is unused");
  });

  it.each([
    ["retryCount", "maxRetryCount = 3"],
    ["MAX_RETRY_COUNT", "maxRetryCount = 3"],
    ["this.maxRetryCount()", "maxRetryCount = 3"],
    ["src/retry-count.ts:12", "see retry-count.ts"],
  ])("gives no hit for %s that lacks it", async (query, line) => {
    await host.chat("one").turn("Count each retry in src, up to the max.");
    expect(await search(query)).toBe(NOTHING);
    await host.chat("two").turn("Go.", [bash("make", line)], "Fine.");
    expect(await hitsOf(query)).toEqual([`$ make\n${line}`]);
  });

  it("fills 2,000 tokens by default, and fewer when the rest is noise", async () => {
    for (let n = 0; n < 40; n++)
      await host
        .chat(`s${n}`)
        .user(`The build of part ${n} is ${"rather slow and ".repeat(20)}done.`)
        .request();
    await host.chat("last").turn("The zebra quagga build broke.");
    expect(estimateTokens(await search("slow build"))).toBeGreaterThan(1800);
    expect(estimateTokens(await search("slow build"))).toBeLessThan(2050);
    expect(await search("zebra quagga build")).not.toContain("slow");
  });

  it("does not call a folded entry visible because one of its lines is", async () => {
    const chat = host.chat();
    await chat.turn("Explain: zebra linker warning", [
      bash("make", `${filler(200)}\nzebra linker warning\n${filler(200)}`),
    ]);
    for (let n = 0; n < 20; n++) await chat.turn(`Next ${n}.`, [bash("make", filler(200))]);
    await chat.command("ctx-flush");
    expect(await chat.visible()).toContain("zebra linker warning");
    const found = await chat.tool("ctx_search", { query: "zebra linker warning" });
    expect(found).toContain("[§3§ bash result");
    expect(found).toContain("[Matches that you can see already: §1§ user.]");
  });

  it("says whose tag it is when the prompt shows another session's words", async () => {
    const before = host.chat("before");
    await before.turn("Look into the build.", [bash("make", "built")], "The zebra linker was at fault.");
    await before.request();
    const chat = host.chat("after").user("Hello.");
    expect(await chat.visible()).toContain("The zebra linker was at fault.");
    expect(await chat.tool("ctx_search", { query: "zebra linker" })).toContain(
      "[Matches that you can see already: §4§ assistant in session=before.]",
    );
  });
});

describe("what a hit brings", () => {
  it("gives a question its answer, from the end of the turn", async () => {
    await host.chat().turn("Which port does staging use?", [read("a.ts", filler(400))], "It is 8443.");
    expect(await hitsOf("staging port", { limit: 1 })).toEqual([
      "Which port does staging use?\n→ §4§ assistant: It is 8443.",
    ]);
  });

  it("gives the agent's question the user's answer, unless that was undone", async () => {
    const chat = host.chat();
    await chat.turn("Go.", [], "Shall I drop the zebra table?");
    await chat.turn("No, never.");
    expect(await search("drop zebra table", { limit: 1 })).toContain("→ §3§ user: No, never.");
    (await chat.session()).observe(chat.messages.slice(0, 2), { whole: true });
    expect(await search("drop zebra table")).not.toContain("never");
  });

  it("gives a command its result, in one hit and without secrets", async () => {
    await host
      .chat()
      .turn("Go.", [bash("deploy --zebra API_TOKEN=hunter2okapi99", "DB_PASSWORD=hunter2okapi99\nrelease 41")]);
    const hits = await hitsOf("deploy zebra", { sources: ["tool"] });
    expect(hits).toEqual([expect.stringMatching(/deploy --zebra[\s\S]*release 41/)]);
    expect(hits[0] + (await search("release 41"))).not.toContain("hunter2");
  });

  it("does not show with a result what its command wrote to a secrets file", async () => {
    await host.chat().turn("Go.", [bash("echo 'STRIPES=okapi99okapi' >> .env && make", "zebra built")]);
    expect(await search("zebra built")).toContain("zebra built");
    expect((await search("zebra built")) + (await search("okapi99okapi"))).not.toContain("okapi");
  });

  it("shows that an edit failed, so that its text is not taken for the file's", async () => {
    const failed = {
      ...edit("zoo.ts", "Could not find the text.", true),
      args: { path: "zoo.ts", newText: "zebra()" },
    };
    await host.chat().turn("Go.", [failed]);
    expect(await search("zebra", { limit: 1 })).toContain("zebra()\n→ §3§ edit result: Could not find the text.");
  });

  it("gives an error what the agent said and changed next", async () => {
    const chat = host.chat().user("Go.");
    chat.step("", [bash("tsc", "error TS2304: Cannot find name 'zebra'.", true)]);
    chat.step("An import is missing.", [edit("wrong.ts", "No such file", true)]);
    await chat
      .step("", [edit("zoo.ts")])
      .step("Fixed.")
      .user("Thanks.")
      .request();
    expect(await hitsOf("TS2304", { limit: 1 })).toEqual([
      "$ tsc\nerror TS2304: Cannot find name 'zebra'.\n→ §4§ assistant: An import is missing.\n→ §7§ edit result: changed zoo.ts",
    ]);
  });

  it("says when more lines match than it shows", async () => {
    const lines = (name, count) => Array.from({ length: count }, (_, n) => `${name} ${n}\n${filler(90)}`).join("\n");
    await host.chat().turn("Go.", [bash("make", lines("zebra", 9)), bash("make", lines("otter", 1))]);
    expect(await search("zebra", { limit: 1 })).toContain("[more lines match]");
    expect(await search("otter", { limit: 1 })).not.toContain("more lines");
  });

  it("says when its file was changed later, in any session and by any spelling", async () => {
    const chat = host.chat("one");
    await chat.turn("Go.", [edit("zoo.ts"), read("zoo.ts", "const zebra = 1;")]);
    await chat.turn("On.", [edit("zoo.ts", "No match", true), edit("other/zoo.ts")]);
    expect(await search("zebra")).not.toContain("changed later");
    await host.chat("two").turn("Go.", [edit(join(host.engine.directory, "zoo.ts"))]);
    expect(await search("zebra")).toMatch(/const zebra = 1;\n\[file changed later, at §3§ session=\w+\]/);
  });

  it("says when its file is newer on disk, though no entry has changed it", async () => {
    const file = join(host.engine.directory, "zoo.ts");
    writeFileSync(file, "const zebra = 1;");
    await sleep(50);
    await host
      .chat("one")
      .step("", [read("zoo.ts", "const zebra = 1;")])
      .step("Done.")
      .user("Next.")
      .request();
    expect(await search("zebra")).not.toContain("newer");
    await sleep(50);
    writeFileSync(file, "const zebra = 22;");
    expect(await search("zebra")).toContain("const zebra = 1;\n[the file on disk is newer]");
  });

  it("takes a command by Codex's name for it too", async () => {
    await host.chat("one").turn("Go.", [{ name: "exec_command", args: { cmd: "make all" }, output: "zebra built" }]);
    expect((await hitsOf("zebra"))[0]).toBe("$ make all\nzebra built");
  });

  it("shows the best hit with the paragraph after it", async () => {
    const paragraphs = ["The zebra broke the build.", "The cause was a stale lock."].map(
      (text) => `${text} ${"Well. ".repeat(40)}`,
    );
    await host.chat().turn("Go.", [], paragraphs.join("\n"));
    expect(await hitsOf("zebra", { limit: 1 })).toEqual([paragraphs.join("\n").trim()]);
  });

  it("marks where a long message goes on", async () => {
    const chatter = "Some words on another subject. ".repeat(30);
    await host.chat().turn("Go.", [], `${chatter}The zebra is fed. ${chatter}`);
    expect((await hitsOf("zebra"))[0]).toMatch(/^… .*The zebra is fed.* …$/);
  });
});

describe("narrowing", () => {
  it("keeps to a speaker, and counts an answer to a question tool as the user's", async () => {
    const asked = { name: "question", args: {}, output: "User chose: zebra three" };
    await host.chat().turn("zebra one", [bash("make", "zebra out"), asked], "zebra two");
    expect((await hitsOf("zebra", { from: "user" })).sort()).toEqual(["User chose: zebra three", "zebra one"]);
    expect(await hitsOf("zebra", { from: "agent" })).toEqual(["zebra two"]);
  });

  it("does not take a subagent's prompt for the user's words", async () => {
    await host.chat("child", { parentId: "parent" }).turn("Find the zebra.");
    expect(await search("zebra", { from: "user" })).toBe(NOTHING);
    expect(await search("zebra", { from: "agent" })).toContain("Find the zebra.");
  });

  it("reaches an old message behind thousands of newer matches", async () => {
    const chat = host.chat().user("zebra first");
    for (let n = 0; n < 1500; n++) chat.step(`zebra ${n}`);
    (await chat.session()).observe(chat.messages, { whole: true });
    expect(await hitsOf("zebra", { from: "user" })).toEqual(["zebra first"]);
  });

  it("keeps to what comes from a file or names it", async () => {
    const reads = ["src/zoo.ts", "src/kazoo.ts", "src/zoo.tsx", "lib/zoo.ts"].map((path, n) =>
      read(path, `zebra(${n})`),
    );
    await host.chat().turn("The zebra is in src/zoo.ts.", reads, "A zebra it is.");
    expect((await hitsOf("zebra", { file: "src/zoo.ts" })).sort()).toEqual([
      "The zebra is in src/zoo.ts.",
      "src/zoo.ts:\nzebra(0)",
    ]);
    expect(await hitsOf("zebra", { file: "zoo.ts" })).toHaveLength(3);
  });

  it("keeps to a time, with both of its ends", async () => {
    for (const day of [13, 14, 15])
      await host
        .chat(`d${day}`)
        .user(`zebra ${day}`, { time: new Date(2025, 5, day, 23).getTime() })
        .request();
    expect(await hitsOf("zebra", { since: "2025-06-14" })).toEqual(["zebra 15", "zebra 14"]);
    expect(await hitsOf("zebra", { until: "14 June 2025" })).toEqual(["zebra 14", "zebra 13"]);
    expect(await search("zebra", { since: "yesterday" })).toBe(NOTHING);
    expect(await search("zebra", { since: "the refactoring" })).toMatch(/`since` must be a date/);
    expect(await search("zebra", { since: "2025-06-15", until: "2025-06-13" })).toMatch(/not be later/);
  });
});
