import { execFileSync } from "node:child_process";
import { readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { copiesIn } from "../../../testkit/src/engine/meddler.ts";
import { edit, read, run, sourceText } from "../../../testkit/src/engine/work.ts";
import { pack } from "../store/packing.ts";

const at = (path, call) => ({ ...call, args: { ...call.args, path } });
const shell = (host, command) =>
  execFileSync("sh", ["-c", command], {
    cwd: host.directory,
    env: { PATH: process.env.PATH, HOME: host.home },
    stdio: "ignore",
  });
const commit = (host) => shell(host, "git init -q && git add -A && git -c user.name=t -c user.email=t@t commit -qm x");
const change = (host, path, from, to) => host.folder.write(path, host.folder.read(path).replaceAll(from, to));

/** The prompt once all that the chat has done so far has left the tail. */
async function folded(chat) {
  for (const text of ["One.", "Two.", "Three.", "Four.", "Five."]) await chat.turn(text);
  await (await chat.session()).controls.flush();
  return chat.user("Go on.").visible();
}
async function afterWork(host, calls, meanwhile = () => {}) {
  const chat = host.chat();
  await chat.turn("Work.", calls);
  meanwhile();
  return folded(chat);
}
const copyOf = (text, path) => copiesIn(text).has(path) && [...copiesIn(text).get(path).values()].join("\n");
const elementOf = (text, name) =>
  new RegExp(`<ctx-${name} [^>]*>\\n?(.*?)\\n?</ctx-${name}>`, "s").exec(text)?.[1] ?? "";
const noteOf = async (chat) => /<ctx-note>(.*?)<\/ctx-note>/s.exec((await chat.request()).tail.at(-1).text)?.[1] ?? "";

describe("the working set", () => {
  it("shows one version of a file that was read on two branches", async () => {
    await using host = new FakeHost();
    const other = sourceText("a", 30).replace("compute(7,", "compute(700,").replace("compute(9,", "compute(900,");
    const text = await afterWork(host, [read("a", 30), run("git checkout other"), { ...read("a"), output: other }]);
    expect(copyOf(text, "src/a.ts")).toBe(other);
    expect(text).not.toContain("compute(7,");
  });

  it("shows what a formatter has made of an edit", async () => {
    await using host = new FakeHost();
    const calls = [{ ...read("a", 30), args: { path: "src/a.ts", offset: 11 } }, edit("a", "compute(7,", "fixed(7,")];
    const text = await afterWork(host, calls, () => change(host, "src/a.ts", '"', "'"));
    expect(copyOf(text, "src/a.ts")).toBe(host.folder.read("src/a.ts").trim());
    expect(text).toContain("⋮ lines 11-40 of 40\n");
  });

  it.each([
    "0: zero is first\n1: then one\n2: then two\n3: then three\n4: then four\nname: levels",
    "id\tname\n1\tAda Lovelace\n2\tAlan Turing\n3\tGrace Hopper",
    "const first = compute(1);\r\nconst second = compute(2);",
  ])("gives each line as the file has it: %j", async (output) => {
    await using host = new FakeHost();
    expect(copyOf(await afterWork(host, [{ ...read("a"), output }]), "src/a.ts")).toBe(output.replace("\r", ""));
  });

  it.each([
    (lines) =>
      `<path>src/a.ts</path>\n<type>file</type>\n<content>\n${lines}\n\n(Showing lines 21-30 of 90. Use offset=31 to continue.)\n</content>`,
    (lines) => `Read file src/a.ts, lines 21-30\n${lines}\n[Output truncated. Continue reading with offset: 31]`,
    (lines) => `${lines.replace(/^\d+: /gm, "")}\n\n[60 more lines in file. Use offset=31 to continue.]`,
  ])("shows only the region that was read, wherever it has moved to (%#)", async (form) => {
    await using host = new FakeHost({ name: "opencode" });
    const lines = sourceText("a", 90).split("\n");
    host.folder.write("src/a.ts", lines.join("\n"));
    const output = form(
      lines
        .map((line, index) => `${index + 1}: ${line}`)
        .slice(20, 30)
        .join("\n"),
    );
    const calls = [{ name: "read", args: { path: "src/a.ts", offset: 21, limit: 10 }, output }];
    const text = await afterWork(host, calls, () => host.folder.write("src/a.ts", ["// new", ...lines].join("\n")));
    expect(elementOf(text, "file")).toBe(
      ["⋮ lines 22-31 of 91", ...lines.slice(20, 30), "⋮ not shown: the rest, to line 91"].join("\n"),
    );
    expect(text).not.toContain("a_50");
  });

  it("counts what the agent printed with a shell as read", async () => {
    await using host = new FakeHost();
    host.folder.write("src/a.ts", sourceText("a", 90));
    const text = await afterWork(host, [run("cd src && sed -n '1,5p' a.ts", sourceText("a", 5))]);
    expect(copyOf(text, "src/a.ts")).toBe(sourceText("a", 5));
  });

  it("tells a file from its namesake in another folder, and knows it by any spelling", async () => {
    await using host = new FakeHost();
    const text = await afterWork(host, [
      at(`${host.directory}/web/index.ts`, read("nested", 3)),
      at("./index.ts", read("top", 3)),
      at(`${host.directory}/index.ts`, edit("top", "top_1 =", "changed_1 =")),
    ]);
    expect([...copiesIn(text).keys()].sort()).toEqual(["index.ts", "web/index.ts"]);
    expect(elementOf(text, "files")).toBe("Written or edited: index.ts\nRead: web/index.ts");
  });

  it("reads no secrets file, and follows no link out of the project", async () => {
    await using host = new FakeHost();
    writeFileSync(join(host.home, "outside.ts"), sourceText("outside", 5));
    symlinkSync(join(host.home, "outside.ts"), join(host.directory, "link.ts"));
    const calls = [at(".env", read("env", 5)), { ...at("link.ts", read("outside", 5)), leavesFiles: true }];
    expect(await afterWork(host, calls)).not.toMatch(/<ctx-file |compute/);
  });

  it("leaves out a secret that the transcript never showed, and lines that it cannot give verbatim", async () => {
    await using host = new FakeHost();
    const key = `ghp_${"aB3dE5fG7h".repeat(4).slice(0, 36)}`;
    const added = `\nexport const deployToken = "${key}";\nconst end = "</ctx-file>";\nconst plain = 1;`;
    const text = await afterWork(host, [read("a", 3)], () => host.folder.write("src/a.ts", sourceText("a", 3) + added));
    expect(elementOf(text, "file")).toBe(`⋮ lines 1-3 of 6\n${sourceText("a", 3)}\n⋮ lines 6-6\nconst plain = 1;`);
    expect(text).not.toMatch(/ghp_|deployToken/);
  });

  it("shows no text, and reports no change, when the tools work on another machine", async () => {
    await using host = new FakeHost();
    host.folder.write("src/a.ts", sourceText("a", 10));
    const chat = host.chat();
    await chat.turn("Read.", [read("a", 10)]);
    const remote = [edit("a", "compute(7,", "fixed(7,"), read("b")].map((call) => ({ ...call, leavesFiles: true }));
    expect(await noteOf(chat.user("Edit.").step("", remote, { time: Date.now() + 5000 }))).toBe("");
    const text = await folded(chat.step("Done."));
    expect(text).not.toContain("<ctx-file ");
    expect(elementOf(text, "files")).toBe("Written or edited: src/a.ts\nRead: src/b.ts");
  });

  it("gives its room to the lines that hold a name which has just come up", async () => {
    await using host = new FakeHost({ settings: { working_set_tokens: 1200 } });
    const chat = host.chat();
    await chat.turn("Read.", [{ ...read("a"), output: sourceText("item", 300).replace("item_222", "retryBudget") }]);
    expect(await folded(chat)).not.toContain("retryBudget =");
    await chat.step("Yes.").turn("Now double retryBudget.");
    expect(copyOf(await folded(chat), "src/a.ts")).toContain("retryBudget =");
  });

  it("keeps the open boxes of a plan that the agent is ticking off", async () => {
    await using host = new FakeHost({ settings: { working_set_tokens: 400 } });
    const steps = [1, 2, 3].map((n) => `- [ ] Do step ${n}\n\n${sourceText(`prose${n}`, 60)}`);
    const calls = [{ ...read("a"), output: steps.join("\n\n") }, edit("a", "- [ ] Do step 1", "- [x] Do step 1")];
    expect(
      await afterWork(
        host,
        calls.map((call) => at("plan.md", call)),
      ),
    ).toContain("- [ ] Do step 2");
  });

  it("keeps a subfolder's rules that the agent has read, however much it works elsewhere", async () => {
    await using host = new FakeHost({ settings: { working_set_tokens: 400 } });
    const rules = { ...at("lib/AGENTS.md", read("a")), output: "Tag new methods with @since." };
    const edits = Array.from({ length: 30 }, (_, n) => edit("b", `b_${n} =`, `done_${n} =`));
    expect(copyOf(await afterWork(host, [rules, read("b"), ...edits]), "lib/AGENTS.md")).toBe(rules.output);
  });

  it("takes a read that the disk has overtaken out of the tail", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Read.", [read("a", 30), read("b", 30), edit("b", "compute(7,", "fixed(7,")]);
    change(host, "src/a.ts", "compute(7,", "compute(700,");
    await (await chat.session()).controls.flush();
    const text = await chat.user("Go on.").visible();
    expect(text).not.toContain('compute(7, "a")');
    expect(copyOf(text, "src/a.ts")).toContain("compute(700,");
    expect(text).toContain(sourceText("b", 30));
  });

  it.each([
    [
      "of the released version",
      ({ version: _, ...plan }) => ({ ...plan, recent: [{ part: "working-set", text: "old copy", tokens: 2 }] }),
    ],
    ["that does not parse", () => ({ chapters: "old copy" })],
    ["that is null", () => null],
  ])("is made afresh in place of a stored plan %s", async (_, damage) => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Work.", [read("a", 30)]);
    await folded(chat);
    const value = pack(damage((await chat.view()).plan));
    await host.engine.store.write((db) => db.run("UPDATE marks SET value = ? WHERE kind = 'plan'", value));
    await host.restart();
    const text = await chat.step("Yes.").user("Again.").visible();
    expect(text).toContain(sourceText("a", 30));
    expect([text.includes("old copy"), host.errors]).toEqual([false, []]);
  });
});

describe("a change between folds", () => {
  it.each([true, false])("is told from the agent's own edit just after a restart (changed: %s)", async (isChanged) => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Read.", [read("a", 9)]);
    await folded(chat);
    await host.restart();
    chat.step("", [edit("a", "compute(7,", "fixed(7,")]);
    if (isChanged) change(host, "src/a.ts", "compute(2,", "other(2,");
    expect(/Changed on disk.*src\/a.ts/.test(await noteOf(chat))).toBe(isChanged);
  });

  it("is named once on the newest entry, and leaves all before it as it was", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Read.", [read("a", 9), read("b", 9), read("c", 9)]);
    const before = await folded(chat);
    shell(host, "echo '// more' >> src/a.ts && rm src/b.ts && touch src/c.ts");
    chat.step("", [run("./fix.sh")]);
    expect(await noteOf(chat)).toMatch(
      /^\nChanged on disk[^:]*: src\/a.ts\nIn these, .*\nNo longer on disk: src\/b.ts\n/,
    );
    expect((await chat.visible()).startsWith(before)).toBe(true);
    expect(await noteOf(chat.step("", [run("ls")]))).toBe("");
  });

  it("says where a file has moved to, and when it is back as it was", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Read.", [read("a", 9)]);
    const noteAfter = (command) => {
      shell(host, command);
      return noteOf(chat.step("", [run(command)]));
    };
    await chat.user("Move it.").request();
    expect(await noteAfter("mv src/a.ts b.ts")).toBe("Moved: src/a.ts → b.ts");
    expect(await noteAfter("mv b.ts src/a.ts")).toBe("\nMoved: b.ts → src/a.ts\nBack as last shown: src/a.ts\n");
    await noteAfter("mv src/a.ts c.ts");
    expect(await noteAfter("echo more >> c.ts")).toMatch(/^\nChanged on disk[^:]*: c.ts\n/);
  });

  it("does not take another file's move for that of a file which was removed", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Read.", [read("a", 9), read("c", 9)]);
    await chat.user("Move them.").request();
    for (const command of ["mv src/a.ts b.ts && mv src/c.ts d.ts", "rm b.ts"]) {
      shell(host, command);
      await chat.step("", [run(command)]).request();
    }
    expect(await noteOf(chat)).toBe("No longer on disk: b.ts");
  });

  it("is named again when it comes back, is read and goes once more", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Read.", [read("a", 9)]);
    await chat.user("Go on.").request();
    for (const calls of [[run("./clean.sh")], [read("a", 9)]]) {
      chat.step("", calls);
      shell(host, "rm src/a.ts");
      expect(await noteOf(chat)).toBe("No longer on disk: src/a.ts");
    }
    expect(await noteOf(chat.step("", [run("ls")]))).toBe("");
  });

  it("is not the agent's own edit, but is a formatter that runs with it", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Read.", [read("a", 9)]);
    await chat.user("Edit.").request();
    expect(await noteOf(chat.step("", [edit("a", "a_1 =", "one ="), edit("a", "a_2 =", "two =")]))).toBe("");
    chat.step("", [edit("a", "a_3 =", "three =")]);
    change(host, "src/a.ts", '"', "'");
    expect(await noteOf(chat)).toContain("src/a.ts");
  });

  it("is noticed across a restart, and after an undo that leaves the files as they are", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Read.", [read("a", 9)]);
    await host.restart();
    shell(host, "echo '// more' >> src/a.ts");
    expect(await noteOf(chat.user("Back."))).toContain("src/a.ts");
    const kept = chat.step("Yes.").messages.length;
    await chat.turn("Edit.", [edit("a", "a_1 =", "one =")]);
    chat.messages.length = kept;
    expect(await noteOf(chat.user("Something else."))).toContain("src/a.ts");
  });

  it("to a project doc is named, and the next fold shows the new text", async () => {
    await using host = new FakeHost({ settings: { execute_threshold_tokens: 20_000 } });
    host.folder.write("ARCHITECTURE.md", "We use a queue.");
    const chat = host.chat();
    await chat.turn("Hello.");
    host.folder.write("ARCHITECTURE.md", "We use a log.");
    expect(await noteOf(chat.user("Next."))).toContain("ARCHITECTURE.md");
    while (!(await chat.step("", [run("make", sourceText("out", 100))]).request()).folded);
    expect(await chat.visible()).toMatch(/^(?![\s\S]*a queue)[\s\S]*We use a log/);
  });
});

describe("the ledger", () => {
  const added = edit("a", "compute(7,", "compute(7, extraFactor,");
  const readPart = { ...read("a", 9), args: { path: "src/a.ts", offset: 11 } };
  const [fix, unfix] = [edit("a", "compute(3,", "fixed(3,"), edit("a", "fixed(3,", "compute(3,")];
  it.each([
    ["an addition that was reworded", [read("a", 9), added], "extraFactor", "renamedFactor", false],
    ["the same, after the agent took back another edit", [read("a", 9), fix, unfix, added], "extra", "more", false],
    ["an addition that was taken out", [read("a", 9), added], " extraFactor,", "", true],
    ["the same, in a file that was read in part", [readPart, added], " extraFactor,", "", true],
    ["two edits of one line", [readPart, fix, edit("a", "fixed(3,", "mended(3,")], "mended(3,", "compute(3,", true],
  ])("calls edits undone only if the old text is back: %s", async (_, calls, from, to, isUndone) => {
    await using host = new FakeHost();
    const ledger = elementOf(await afterWork(host, calls, () => change(host, "src/a.ts", from, to)), "files");
    expect(/^Edits undone.*src\/a.ts/m.test(ledger)).toBe(isUndone);
    expect(/^Changed by a command.*src\/a.ts/m.test(ledger)).toBe(!isUndone);
  });

  it("follows a move of a file whose edit was reworded", async () => {
    await using host = new FakeHost();
    host.folder.write("src/a.ts", sourceText("a", 9));
    const command = "sed -i.old s/fixed/mended/ src/a.ts && mv src/a.ts b.ts";
    const text = await afterWork(host, [fix, run(command)], () => shell(host, command));
    expect(elementOf(text, "files")).toBe("Moved: src/a.ts → b.ts");
  });

  it("follows the disk and git", async () => {
    await using host = new FakeHost();
    const names = ["kept", "reverted", "moved", "renamed", "removed", "sed", "plain", "unseen"];
    for (const name of names) host.folder.write(`src/${name}.ts`, sourceText(name, 9));
    host.folder.write(".gitignore", "out/");
    commit(host);
    const chat = host.chat();
    const fix = (name) => edit(name, "compute(7,", "fixed(7,");
    await chat.turn("Work.", [...names.slice(0, -1).map((name) => read(name, 9)), fix("kept")]);
    commit(host);
    const write = (path) => ({ name: "write", args: { path, content: "export {};" }, output: "ok" });
    await chat.turn("More.", [fix("reverted"), fix("moved"), write("new.ts"), write("out/built.js")]);
    shell(host, "git checkout -- src/reverted.ts && mv src/moved.ts there.ts && git mv src/renamed.ts other.ts");
    shell(host, "rm src/removed.ts");
    for (const name of ["sed", "unseen"]) change(host, `src/${name}.ts`, "compute", "work");
    const text = await folded(chat);
    expect(elementOf(text, "files").split("\n")).toEqual([
      "New, uncommitted: new.ts",
      "Changed, uncommitted: src/sed.ts, src/unseen.ts",
      "Moved, uncommitted: src/moved.ts → there.ts, src/renamed.ts → other.ts",
      "Deleted, uncommitted: src/removed.ts",
      "Edited, with nothing uncommitted: src/kept.ts",
      "Written or edited: out/built.js",
      "Edits undone since (reverted, stashed or on another branch): src/reverted.ts",
      "Changed by a command, a script or the user after your last read or edit (any copy below is current): src/sed.ts",
      "Read: src/plain.ts",
    ]);
    expect([...copiesIn(text).keys()].join()).not.toMatch(/moved|renamed|unseen/);
    expect(copyOf(text, "src/reverted.ts")).toBe(readFileSync(join(host.directory, "src/reverted.ts"), "utf8"));
  });

  it.each([
    ["mv src/a.ts b.ts", "src/a.ts", "b.ts", "b.ts"],
    ["cd src && mv a.ts ..", "src/a.ts", "a.ts", "a.ts"],
    ["mv src/*.ts .", "src/a.ts", "a.ts", "a.ts"],
    ["mv src lib", "src", "lib", "lib/a.ts"],
  ])("follows `%s` without git", async (command, from, to, name) => {
    await using host = new FakeHost();
    const move = () => renameSync(join(host.directory, from), join(host.directory, to));
    expect(elementOf(await afterWork(host, [read("a", 9), run(command)], move), "files")).toBe(
      `Moved: src/a.ts → ${name}`,
    );
  });

  it("names a removed file without git", async () => {
    await using host = new FakeHost();
    const text = await afterWork(host, [read("a"), run("rm src/a.ts")], () => rmSync(join(host.directory, "src/a.ts")));
    expect(elementOf(text, "files")).toBe("Deleted: src/a.ts");
  });

  it("reads a patch's deletions and moves", async () => {
    await using host = new FakeHost();
    const patchText = `*** Begin Patch
*** Delete File: src/a.ts
*** Update File: src/b.ts
*** Move to: src/c.ts
@@
-export const b_1 = compute(1, "b");
+export const one = 1;
*** End Patch`;
    const text = await afterWork(host, [read("a", 3), read("b", 3), { name: "apply_patch", args: { patchText } }]);
    expect(elementOf(text, "files")).toBe("Written or edited: src/c.ts\nMoved: src/b.ts → src/c.ts\nDeleted: src/a.ts");
  });

  const one = { oldText: "a_1 =", newText: "one =" };
  it.each([JSON.stringify([one]), JSON.stringify(one), one])(
    "reads Pi's edits as %j, after a restart too",
    async (edits) => {
      await using host = new FakeHost();
      const chat = host.chat();
      await chat.turn("Work.", [read("a", 3), { name: "edit", args: { path: "src/a.ts", edits } }]);
      await host.restart();
      const text = await folded(chat);
      expect(elementOf(text, "files")).toBe("Written or edited: src/a.ts");
      expect(copyOf(text, "src/a.ts")).toContain("one =");
    },
  );
});

describe("the map", () => {
  it("names what has left by file, with today's line numbers, and nothing that has been renamed", async () => {
    await using host = new FakeHost({ settings: { working_set_tokens: 0 } });
    const output =
      "export class Pool {\n  acquire(name: string): Lease {\n    return this.leaseTable.get(oldName);\n  }\n}";
    const text = await afterWork(
      host,
      [{ ...read("a"), output }, run("grep -r Idle /etc", `${"ok\n".repeat(50)}see maxIdleTime\n${"ok\n".repeat(50)}`)],
      () => host.folder.write("src/a.ts", `// A pool.\n${output.replace("oldName", "newName")}`),
    );
    expect(elementOf(text, "map")).toContain("src/a.ts: Pool:2 acquire:3; mentions leaseTable");
    expect(text).toContain("maxIdleTime");
    expect(text).not.toContain("oldName");
  });
});
