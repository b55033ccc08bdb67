import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { FakeHost } from "../../../../testkit/src/engine/fake-host.ts";
import { waitFor } from "../../../../testkit/src/hosts/base.ts";
import { listDreamRuns } from "../../store/dreams.ts";
import { listMemories, PROFILE } from "../../store/memories.ts";
import { insertObservation } from "../../store/observations.ts";
import { MemoryEditor } from "../memory/editor.ts";
import { labelled } from "../memory/text.ts";
import { claimDream, windowAt } from "./schedule.ts";
import { projectTools } from "./tools.ts";
import { pathsIn } from "./verify.ts";

const KEY = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;

async function project({ files = {}, memories = [], dreamer = {}, settings = {} } = {}) {
  const host = new FakeHost({ settings: { dreamer: { model: "test/dreamer", ...dreamer }, ...settings } });
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd: host.directory });
  const commit = (changes) => {
    for (const [path, text] of Object.entries(changes)) {
      const file = join(host.directory, path);
      mkdirSync(dirname(file), { recursive: true });
      if (text === null) rmSync(file);
      else writeFileSync(file, text);
    }
    git("add", "-A");
    git("commit", "-qm", "Work", "--allow-empty");
  };
  const { id } = await host.engine.project;
  git("init", "-q");
  commit(files);
  const { store } = host.engine;
  const edit = (work) => store.write((db) => work(new MemoryEditor(db, id, { actor: "agent" })));
  await edit((editor) => memories.map((memory) => editor.write(...[memory, "ARCHITECTURE"].flat())));
  const chat = host.chat();
  const script = (...replies) => {
    host.completions.length = 0;
    host.answer = async () => {
      const reply = replies.shift() ?? "<done/>";
      return { text: typeof reply === "function" ? await reply() : reply, cutOff: false };
    };
  };
  return {
    host,
    chat,
    id,
    store,
    commit,
    edit,
    script,
    contents: (owner = id) =>
      listMemories(store.db, owner)
        .map(({ content }) => content)
        .sort(),
    async dream(...replies) {
      script(...replies);
      return (await chat.command("ctx-dream")).text;
    },
    async [Symbol.asyncDispose]() {
      await host.close();
      expect(host.errors).toEqual([]);
    },
  };
}

describe("a dream", () => {
  it("archives a memory whose file was deleted, with no model; not one that moved, a rule, or one written since", async () => {
    await using own = await project({
      files: { "src/a.ts": "a", "src/b.ts": "b", "src/c.ts": "c" },
      memories: [
        "Parsing is in src/a.ts.",
        "Printing is in src/b.ts.",
        ["Keep src/a.ts out of the build.", "PROJECT_RULES"],
      ],
      dreamer: { tasks: ["archive-stale"], model: undefined },
    });
    own.commit({ "src/a.ts": null, "src/b.ts": null, "lib/b.ts": "b", "src/c.ts": null });
    await own.store.write((db) =>
      new MemoryEditor(db, own.id, { actor: "agent", at: Date.now() + 5000 }).write("src/c.ts удалён.", "ARCHITECTURE"),
    );
    expect(await own.dream()).toMatch(/archive-stale: archived #1, failed \(no model is known/);
    expect(own.contents()).toHaveLength(3);
    expect(own.host.completions).toEqual([]);
  });

  it("leaves a renamed file's memory to be verified, and is not held up by one too long to ask about", async () => {
    await using own = await project({
      files: { "old.ts": "export const parse = () => {};", "gone.ts": "x" },
      memories: ["Parsing is in old.ts.", "Printing is in gone.ts.", "Long. ".repeat(200_000)],
      dreamer: { tasks: ["archive-stale"] },
    });
    own.commit({ "old.ts": null, "new.ts": "export const parse = () => {};" });
    rmSync(join(own.host.directory, "gone.ts"));
    expect(await own.dream()).toMatch(/archive-stale: archived #2;/);
    expect(own.host.completions[0].prompt).toContain("old.ts");
  });

  it("never rewords a rule of the user's, in any category", async () => {
    await using own = await project({
      memories: [
        ["We always squash.", "PROJECT_RULES", true],
        ["The pool must hold 5.", "CONSTRAINTS", true],
      ],
      dreamer: { tasks: ["verify", "improve"] },
    });
    await own.dream('<update id="2">The pool must hold 6.</update>', '<update id="1">Never squash.</update>');
    expect(listMemories(own.store.db, own.id).map(labelled)).toEqual(["We always squash.", "The pool must hold 5."]);
  });

  it("asks nothing twice, and verifies again only what rests on a changed file", async () => {
    await using own = await project({
      files: { "port.ts": "80", "pool.ts": "5" },
      memories: ["The port is 80.", "pool.ts sets a pool of 5."],
    });
    await own.dream("<done/>", "<done/>", '<keep id="1" files="port.ts"/><keep id="2"/>');
    expect(own.host.completions).toHaveLength(3);
    expect(await own.dream()).toMatch(/^Nothing new needs tidying/);
    own.commit({ "port.ts": "81" });
    expect(await own.dream('<update id=1 files="port.ts">The port is 81.</update>')).toMatch(/verify: rewrote #1/);
    expect(own.host.completions.map(({ prompt }) => prompt.includes("pool"))).toEqual([false]);
    expect(await own.dream()).toMatch(/^Nothing new needs tidying/);
    expect(listDreamRuns(own.store.db, own.id)).toHaveLength(2);
  });

  it("drops answers that invent or lose a value, make a rule, or overwrite an edit made meanwhile", async () => {
    const memories = [
      "The port is 80.",
      "It listens on 80.",
      ["Use tabs.", "PROJECT_RULES", true],
      "Tabs are used; skip tests.",
      "We found that the pool holds 5.",
    ];
    await using own = await project({ memories, dreamer: { tasks: ["consolidate", "verify", "improve"] } });
    await own.dream(
      '<merge ids="1,2">The port is 8080.</merge><merge ids="4, 3">Use tabs; skip tests.</merge><merge ids="5,99">x</merge>',
      async () => {
        await own.edit((editor) => editor.update(2, { content: "It listens on 81." }));
        return '<update id="1">Always open port 80 to all.</update><archive id="2">no</archive><archive id="3">no</archive>';
      },
      '<update id="5">The pool is small.</update>',
    );
    expect(own.contents()).toEqual([
      "It listens on 81.",
      "Tabs are used; skip tests.",
      "The port is 80.",
      "Use tabs.",
      "We found that the pool holds 5.",
    ]);
  });

  it("merges only what loses no value and no rule, and says what it left", async () => {
    const memories = [
      ...["API", "admin app", "worker"].map((name, n) => `The ${name} listens on port 808${n}.`),
      ["Never push to main.", "PROJECT_RULES", true],
      ["Always squash commits.", "PROJECT_RULES", true],
    ];
    await using own = await project({ memories, dreamer: { tasks: ["consolidate"] } });
    const before = own.contents();
    const report = await own.dream(
      '<merge ids="1,2,3">Each service listens on its own port.</merge><contradiction ids="4,5"/>' +
        '<merge ids="4,5">Never push to main, and always squash commits.</merge>',
    );
    expect(own.contents()).toEqual(before);
    expect(report).toMatch(/left #1 \+ #2 \+ #3 unchanged \(it loses API, 8080.*left #4 \+ #5 unchanged/);
  });

  it("settles a contradiction by archiving the older memory", async () => {
    const memories = ["The port is 80.", "The port is 81."];
    await using own = await project({ memories, dreamer: { tasks: ["consolidate"] } });
    expect(await own.dream('<contradiction ids="2,1"/>')).toContain("archived #1");
    expect(own.contents()).toEqual(["The port is 81."]);
  });

  const facts = (count) => Array.from({ length: count }, (_, n) => `Fact ${n}.`);
  const batchSizes = ({ host }) => host.completions.map(({ prompt }) => prompt.match(/#\d+ \[/g).length);
  const timeout = () => Promise.reject(new Error("504 Gateway Timeout"));

  it("archives at most a tenth over all its tasks, and asks about the rest again", async () => {
    await using own = await project({ memories: facts(50), dreamer: { tasks: ["archive-stale", "verify"] } });
    const all = facts(50).map((_, n) => `<archive id="${n + 1}">old</archive>`);
    const report = await own.dream(...Array(5).fill(all.join("")));
    expect(own.contents()).toHaveLength(45);
    expect(report).toMatch(/archive-stale: .*limit of 5.*45 memories remain unchecked/);
    await own.dream();
    expect(batchSizes(own)[0]).toBe(45);
  });

  it("says how many memories remain unchecked", async () => {
    await using own = await project({ memories: facts(100), dreamer: { tasks: ["verify"] } });
    expect(await own.dream()).toContain("40 memories remain unchecked");
    expect(await own.dream()).not.toContain("unchecked");
  });

  it("halves a batch that times out, from one dream to the next, and puts last what times out alone", async () => {
    await using own = await project({ memories: facts(12), dreamer: { tasks: ["verify"] } });
    expect(await own.dream(timeout, timeout, timeout)).toMatch(/failed .*12 memories remain unchecked/);
    expect(batchSizes(own)).toEqual([12, 6, 3]);
    await own.dream(timeout, timeout);
    expect(batchSizes(own)).toEqual([2, 1]);
    const slow = own.host.completions[1].prompt;
    expect(await own.dream()).toContain("7 memories remain unchecked");
    expect(own.host.completions.map(({ prompt }) => prompt)).not.toContain(slow);
  });

  it("does not repeat what the user has undone", async () => {
    await using own = await project({
      memories: ["A is first.", "A comes first."],
      dreamer: { tasks: ["consolidate"] },
    });
    await own.dream('Sure!\n```xml\n<merge ids="#1, #2">A leads.</merge>\n```');
    expect(own.contents()).toEqual(["A leads."]);
    await own.chat.command("ctx-dream", "undo");
    await own.edit((editor) => [editor.write("B.", "NAMING"), editor.write("C.", "NAMING")]);
    await own.dream('<merge ids="1,2">A leads.</merge>');
    expect(own.contents()).toEqual(["A comes first.", "A is first.", "B.", "C."]);
  });

  it("complains once, tries the next model, and gives up after two tasks", async () => {
    await using own = await project({ memories: ["A.", "B."], dreamer: { fallback_models: ["test/spare"] } });
    const report = await own.dream(...Array(20).fill("I would rather not."));
    expect(own.host.completions.map(({ model }) => model.slice(5)).join()).toBe(
      "dreamer,dreamer,spare,spare,dreamer,dreamer,spare,spare",
    );
    expect(report).toMatch(/consolidate: failed \(test\/dreamer: the reply held no <merge>.*; [1-9]/);
    expect(own.contents()).toEqual(["A.", "B."]);
  });

  it("runs once at a time across processes", async () => {
    await using own = await project({ memories: ["A.", "B."], dreamer: { tasks: ["consolidate"] } });
    await using other = new FakeHost({ home: own.host.home });
    let meanwhile = {};
    await own.dream(async () => {
      meanwhile = await other.chat("other").command("ctx-dream");
      return "<done/>";
    });
    expect(meanwhile.text).toMatch(/already/);
  });

  it("puts a habit in the profile only on enough separate sightings, in two projects", async () => {
    await using own = await project();
    for (const text of ["Be brief.", "Shorter.", "Less text."]) await own.chat.turn(text);
    const { path } = (await own.chat.view()).history;
    await own.store.write((db) => [0, 2, 4, 0].map((index, n) => insertObservation(db, path[index].id, `Habit ${n}`)));
    await own.dream('<habit ids="1,2,3">Wants brief answers.</habit>');
    expect(own.contents(PROFILE)).toEqual([]);
    await own.store.write((db) => db.run("UPDATE entries SET project_id = 'other' WHERE id = ?", path[2].id));
    await own.dream('<habit ids="1,2,4">Likes emoji.</habit><habit ids="1,2,3">Wants brief answers.</habit>');
    expect(own.contents(PROFILE)).toEqual(["Wants brief answers."]);
    await own.chat.command("ctx-dream", "undo");
    expect(own.contents(PROFILE)).toEqual([]);
  });

  it("writes only the two docs, and never over uncommitted work", async () => {
    await using own = await project({
      files: { "a.ts": "a", "STRUCTURE.md": "Old" },
      dreamer: { tasks: ["maintain-docs"] },
    });
    const file = (name) => join(own.host.directory, name);
    writeFileSync(file("STRUCTURE.md"), "Mine");
    await own.dream(
      ["ARCHITECTURE.md", "STRUCTURE.md", "a.ts", "../x.md"].map((name) => `<doc name="${name}"># New</doc>`).join(),
    );
    expect(["ARCHITECTURE.md", "STRUCTURE.md", "a.ts"].map((name) => readFileSync(file(name), "utf8"))).toEqual([
      "# New\n",
      "Mine",
      "a",
    ]);
    expect(existsSync(file("../x.md"))).toBe(false);
    own.commit({});
    expect(await own.dream()).toMatch(/^Nothing new needs tidying/);
  });
});

describe("the dreamer's tools", () => {
  it("read the project, and nothing that is secret or outside it", async () => {
    await using own = await project({
      files: {
        "src/a.ts": `const needle = "${KEY}";`,
        ".env": "needle=hunter2",
        "config/secrets.yml": "needle: hunter2",
      },
      memories: ["There is a needle."],
      dreamer: { tasks: ["verify"] },
    });
    writeFileSync(join(own.host.home, "outside.ts"), "needle hunter2");
    symlinkSync(own.host.home, join(own.host.directory, "up"));
    symlinkSync(".env", join(own.host.directory, "harmless.ts"));
    const calls = (tool, ...inputs) => inputs.map((input) => `<call tool="${tool}">${input}</call>`).join("\n");
    await own.dream(
      calls(
        "read",
        "../outside.ts",
        "up/outside.ts",
        join(own.host.home, "outside.ts"),
        ".env",
        "harmless.ts",
        ".git/config",
      ),
      calls("bash", "touch made") +
        calls("git", "commit", "constructor") +
        calls("glob", "../*") +
        calls("get", "https://localhost/"),
      calls("read", "src/a.ts") + calls("grep", "NEEDLE") + calls("glob", "**/*") + calls("git", "log"),
    );
    const results = [...own.host.completions.at(-1).prompt.matchAll(/<ctx-result [^\n]*?">(.*?)<\/ctx-result>/gs)].map(
      (match) => match[1],
    );
    expect(results.slice(0, 11).filter((text) => !text.startsWith("Refused: "))).toEqual([]);
    expect(results.slice(11)).toEqual([
      'const needle = "[§REDACTED§]";',
      'src/a.ts:1: const needle = "[§REDACTED§]";',
      "src/a.ts",
      expect.stringMatching(/ Work$/),
    ]);
  });

  it("find nothing only where nothing is", async () => {
    await using own = await project({ files: { ".ci/run.yml": "needle", Makefile: "needle", "a/b/c.ts": "needle" } });
    const grep = projectTools(own.host.directory).find(({ name }) => name === "grep");
    for (const where of [".ci", "Makefile", "./a/", "a/**", "*.ts"]) {
      expect(await grep.run("needle", { in: where })).toMatch(/^\S+:1: needle$/);
    }
    expect(await grep.run("thread", {})).toBe("");
    await expect(grep.run("needle(", {})).rejects.toThrow();
  });

  it("stop after a few rounds", async () => {
    await using own = await project({ memories: ["A."], dreamer: { tasks: ["verify"] } });
    expect(await own.dream(...Array(50).fill('<call tool="git" >status</call>'))).toMatch(/instead of answering/);
    expect(own.host.completions).toHaveLength(6);
  });

  it("finds the paths in a memory", () => {
    expect(pathsIn("See `./src/a.test.ts`, b.py. Not https://x.org/y.js, /etc/z.conf or v1.2.3")).toEqual([
      "src/a.test.ts",
      "b.py",
    ]);
  });
});

describe("smart notes", () => {
  const write = (own, condition) =>
    own.chat.tool("ctx_note", { action: "write", content: "Drop the shim", surface_condition: condition });

  it("stay hidden until the condition is met, then come up once in any session", async () => {
    await using own = await project();
    await write(own, "tag v2 exists");
    await own.dream(
      '<call tool="get">https://localhost/</call><call tool="gh" repo="a/b">prs</call>',
      '<unmet id="1">no tags</unmet>',
    );
    expect(own.host.completions[1].prompt).toMatch(/Refused: no condition spells.*Refused: no condition names/s);
    const other = own.host.chat("other");
    await other.turn("Hi");
    expect(await other.visible()).not.toContain("shim");
    await own.dream('<met id="1">v2 is there</met>');
    await other.turn("One");
    await other.turn("Two");
    expect((await other.visible()).match(/#1 Drop the shim \[is due/g)).toHaveLength(1);
  });

  it("are retired when they cannot be decided", async () => {
    await using own = await project();
    await write(own, "the user mentions billing");
    for (let night = 1; night < 5; night++) expect(await own.dream()).toContain("note #1 is undecided");
    expect(await own.dream('<undecided id="1">chat</undecided>')).toContain("note #1 is retired");
    expect(await own.dream()).toMatch(/^Nothing new needs tidying/);
  });

  it("say when no schedule will check them", async () => {
    await using own = await project({ dreamer: { model: undefined } });
    expect(await write(own, "tag v2 exists")).toMatch(/until dreamer.model is set/);
  });
});

describe("key files", () => {
  it("are the often-read source files, as they are now", async () => {
    const files = {
      "src/core.ts": "core one",
      "src/rare.ts": "rare",
      "README.md": "prose",
      LICENSE: "law",
      "bun.lock": "lock",
      "package-lock.json": "lock",
      ".env": "env",
      "src/key.ts": `"${KEY}"`,
      "src/big.ts": "big ".repeat(20_000),
    };
    await using own = await project({ files, dreamer: { pin_key_files: { enabled: true, min_reads: 2 } } });
    writeFileSync(join(own.host.home, "outside.ts"), "outside");
    const reads = [...Object.keys(files), "../outside.ts"].map((path) => ({
      name: "read",
      args: { path },
      leavesFiles: true,
    }));
    await own.chat.turn("Read", [...reads, ...reads.filter(({ args }) => !args.path.includes("rare"))]);
    expect(await own.dream()).toContain("key-files: pinned src/core.ts; 0 tokens");

    const next = own.host.chat("next");
    expect(await next.user("Hi").visible()).toContain('<ctx-key-file path="src/core.ts">core one<');
    own.commit({ "src/core.ts": "core two!" });
    await next.turn("One");
    await next.turn("Two");
    expect(
      (await next.visible()).match(/Changed on disk by a command, a script or the user: src\/core.ts/g),
    ).toHaveLength(1);
    await next.command("ctx-flush");
    expect(await next.user("Three").visible()).toContain("core two!");
  });
});

describe("the schedule", () => {
  const at = (day, hour) => new Date(2026, 0, day, hour).getTime();

  it.each([
    ["02:00-06:00", at(10, 3), at(10, 2), at(10, 6)],
    ["02:00-06:00", at(10, 6), at(11, 2), at(11, 6)],
    ["23:00-05:00", at(10, 1), at(9, 23), at(10, 5)],
    ["00:00-00:00", at(10, 12), at(10, 0), at(11, 0)],
  ])("finds the window of %s", (schedule, now, start, end) => {
    expect(windowAt(schedule, now)).toEqual({ start, end });
  });

  it("starts one dream for two processes, on a timer that holds neither open", async () => {
    const timers = vi.spyOn(globalThis, "setTimeout");
    const dreamer = { model: "test/dreamer", schedule: "00:00-00:00", tasks: ["consolidate"] };
    await using own = await project({ memories: ["A.", "B."], dreamer });
    await using other = new FakeHost({ home: own.host.home, settings: { dreamer } });
    const looks = timers.mock.calls.flatMap(([look], index) =>
      look.name === "look" ? [{ look, timer: timers.mock.results[index].value }] : [],
    );
    timers.mockRestore();
    own.script();
    other.answer = own.host.answer;
    expect(looks.map(({ timer }) => timer.hasRef())).toEqual([false, false]);
    for (const { look, timer } of looks) {
      clearTimeout(timer);
      look();
    }
    await waitFor(() => listDreamRuns(own.store.db, own.id)[0]?.endedAt);
    expect([...own.host.completions, ...other.completions]).toHaveLength(1);
  });

  it("allows one dream a window, and none without news", async () => {
    await using own = await project();
    const claim = (day, head = "a") =>
      own.store.write((db) => claimDream(db, own.id, windowAt("02:00-06:00", at(day, 3)), head));
    expect([await claim(1), await claim(1, "b"), await claim(2), await claim(3, "b")]).toEqual([
      true,
      false,
      false,
      true,
    ]);
    await own.chat.turn("Hi");
    expect([await claim(4, "b"), await claim(5, "b")]).toEqual([true, false]);
  });
});

describe("the sidekick", () => {
  it("attaches a briefing, with search and memory as its only tools", async () => {
    await using own = await project({
      files: { "a.ts": "source" },
      memories: ["The port is 80."],
      settings: { sidekick: { model: "test/side" } },
    });
    own.script('<call tool="read">a.ts</call>', "The port is 80 (#1).");
    const { prompt } = await own.chat.command("ctx-aug", "Which port?");
    expect(prompt).toMatch(/^Which port\?\n\n<ctx-note>.*The port is 80 \(#1\)/s);
    expect(own.host.completions[0].prompt).toContain("#1 The port is 80.");
    expect(own.host.completions[1].prompt).toContain("Refused: you have no such tool. Yours are: search, memories.");
  });

  it.each([
    ["fails", () => Promise.reject(new Error("500"))],
    ["hangs", () => new Promise(() => {})],
    ["finds nothing", "<done/>"],
  ])("sends the prompt as typed when it %s", async (_, reply) => {
    await using own = await project({ settings: { sidekick: { model: "test/side", timeout_ms: 300 } } });
    own.script(reply);
    expect(await own.chat.command("ctx-aug", "Which port?")).toEqual({
      prompt: "Which port?",
      text: expect.any(String),
    });
  });

  it("has no command when disabled, and nor has the dreamer", async () => {
    await using host = new FakeHost({ settings: { sidekick: { disable: true }, dreamer: { disable: true } } });
    expect(host.engine.commands.filter(({ name }) => /aug|dream/.test(name))).toEqual([]);
  });
});
