import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { Random } from "../../../../testkit/src/sessions/random.ts";
import { listMemories } from "../../store/memories.ts";
import { IN_MEMORY, Store } from "../../store/store.ts";
import { writeValue } from "../../store/values.ts";
import { MemoryEditor } from "./editor.ts";
import { exportFile, importFile } from "./sharing.ts";
import { TeamFileReader, toMarkdown } from "./team-file.ts";
import { indexKeyOf } from "./text.ts";

const KEY = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
const itemsIn = (text) => new TeamFileReader(() => false).read(text).items;
const rulesFile = (...texts) => `## PROJECT_RULES\n\n${texts.map((text) => `- ${text}\n`).join("")}`;

/** A folder with the team's file in it, and the store of whoever works there. */
function checkout(folder, store = new Store(IN_MEMORY)) {
  const path = join(folder, "memory.md");
  const identity = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "core.autocrlf=false"];
  const git = (...args) => execFileSync("git", [...identity, ...args], { cwd: folder, stdio: "pipe" });
  const memories = () => listMemories(store.db, "p");
  const own = {
    path,
    store,
    git,
    memories,
    read: () => readFileSync(path, "utf8"),
    write: (text) => writeFileSync(path, text),
    commit(text) {
      if (text) own.write(text);
      git("add", "-A");
      git("commit", "-qm", "Edit", "--allow-empty");
    },
    import: () => importFile(store, "p", path),
    export: () => exportFile(store, "p", path),
    as: (actor) => new MemoryEditor(store.db, "p", { actor }),
    contents: () =>
      memories()
        .map(({ content }) => content)
        .sort(),
    worktree(name) {
      git("worktree", "add", "-q", "-b", name, `../${name}`);
      return checkout(join(folder, "..", name), store);
    },
    clone(name) {
      git("clone", "-q", ".", `../${name}`);
      return checkout(join(folder, "..", name));
    },
    pull: (from) => git("pull", "-q", "--ff-only", join(from.path, ".."), "HEAD"),
  };
  return own;
}

async function repository(text) {
  const home = mkdtempSync(join(tmpdir(), "magic-context-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  execFileSync("git", ["init", "-q", "-b", "main", join(home, "main")]);
  const main = checkout(join(home, "main"));
  main.commit(text);
  if (text) await main.import();
  return main;
}

describe("reading the team's file", () => {
  it("gives back what was written, a gloss included, in any order of writing", () => {
    const rule = (content, more) => ({ content, category: "PROJECT_RULES", unconfirmed: 0, gloss: null, ...more });
    const items = [
      rule("# not a heading"),
      rule("Obey.", { unconfirmed: 1 }),
      ...["- not a list", "<!-- kept", "[x] ```", "```"].map((text) => rule(text)),
      rule("don't touch that", { gloss: "Never edit keys.ts." }),
      rule("a_b", { category: "NAMING" }),
    ];
    const text = toMarkdown(items.toReversed());
    expect(itemsIn(text)).toMatchObject(items);
    expect(text).toContain("- don't touch that\n  - (unconfirmed gloss) Never edit keys.ts.\n");
  });

  it.each([
    [
      "# Ours\r\nProse.\r\n\r\n### Project rules\r\n* One that\r\n  wraps.\r\n2. Two.\r\n\r\nProse.",
      ["One that wraps.", "Two."],
    ],
    ["\uFEFF## **Project rules**:\n-\u00a0One.\n• Two.", ["One.", "Two."]],
    ["Naming\n---\n\n    - One.\n    - Two.\n", ["One.", "Two."]],
    ["## NAMING\n<details>\n<summary>More</summary>\n- One.\n</details>\n", ["One."]],
    ["## NAMING\n- One.\n### Backend\n- Two.\n## How to edit\n- Keep it short.\n", ["One.", "Backend: Two."]],
    ["## NAMING\n- Use pnpm\n  - except in legacy/\n", ["Use pnpm - except in legacy/"]],
    ["## NAMING\n<!--\n- Off.\n-->\n```\n# no\n- Code.\n```\n- ~~Struck.~~\n\n* * *\n\n    jobs:\n    - a\n", []],
    ["## NAMING\n\x1b[1m- One.\x1b[0m\n\x1b[1m## Help\x1b[0m\n- Two.", ["One."]],
    ["---\ntags:\n- x\n---\n## NAMING\n- One.", ["One."]],
  ])("finds the memories in %j", (text, contents) => {
    expect(itemsIn(text).map(({ content }) => content)).toEqual(contents);
  });

  it.each([
    ["## NAMING\n<<<<<<< HEAD\n- a", /Line 2: resolve/],
    ["## NAMING\n```\n- a", /Line 2: close this code block/],
    ["Hello", /no memory file/],
  ])("refuses %j", (text, error) => {
    expect(() => itemsIn(text)).toThrow(error);
  });
});

describe("an import", () => {
  it("takes in a teammate's edits and keeps our own", async () => {
    const main = await repository(rulesFile("Kept.", "Theirs, old.", "Deleted here.", "Ours, old."));
    main.as("user").delete(3);
    main.as("user").update(4, { content: "Ours, new." });
    main.write(rulesFile("Kept.", "Theirs, new.", "Deleted here.", "Ours, old."));
    await expect(main.export()).rejects.toThrow(/import/);
    expect(await main.import()).toMatchObject({ added: 1, archived: 1 });
    expect(await main.import()).toMatchObject({ added: 0, archived: 0 });
    await main.export();
    expect(main.read()).toBe(rulesFile("Kept.", "Theirs, new.", "Ours, new."));
  });

  it("takes in a return to our old wording, a label that was taken off, and an edited gloss", async () => {
    const main = await repository();
    main.as("agent").update(main.as("agent").write("Use 1.", "PROJECT_RULES").id, { content: "Use 2." });
    main.as("agent").write("Doubtful.", "PROJECT_RULES");
    main.as("historian").write("not that", "PROJECT_RULES", true, "Never A.");
    await main.export();
    main.write(main.read().replace("Use 2", "Use 1").replace("(unconfirmed) D", "D").replace("Never A", "Never B"));
    await main.import();
    expect(main.contents()).toEqual(["Doubtful.", "Use 1.", "not that"]);
    expect(main.as("user").get(2).unconfirmed).toBe(0);
    expect(main.as("user").get(3)).toMatchObject({ gloss: "Never B.", unconfirmed: 0 });
  });

  it.each([
    "## PROJECT_RULES\n\n    - One.\n    - Two.\n",
    "## PROJECT_RULES\n\n- One.\n    - Two.\n",
    "## PROJECT_RULES\n\n<details>\n- One.\n- Two.\n</details>\n",
    "## PROJECT_RULES\n\n- One.\n\n### Backend\n\n- Two.\n",
    "## PROJECT_RULES\n\n> - One.\n\n## PORJECT_RULES\n\n- Two.\n",
  ])("sees no change in the new layout %j, and an export leaves it", async (text) => {
    const main = await repository(rulesFile("One.", "Two."));
    main.commit(text);
    expect(await main.import()).toMatchObject({ added: 0, archived: 0 });
    await main.export();
    expect(main.read()).toBe(text);
  });

  it("goes on from what version 0.1.0 saw of the file", async () => {
    const main = await repository();
    const texts = ["Use -D.", "Two."];
    for (const text of texts) main.as("import").write(text, "PROJECT_RULES");
    const keys = texts.map((text) => `PROJECT_RULES 0 ${indexKeyOf(text)}`);
    writeValue(main.store.db, `memory file p ${main.path}`, keys);
    main.write(rulesFile("Two."));
    expect(await main.import()).toMatchObject({ added: 0, archived: 1 });
  });
});

describe("an export", () => {
  it("rewrites no redacted line, nested list or code block", async () => {
    const text = rulesFile(
      "the password is argon2id hashed",
      `Deploy with ${KEY}`,
      "Before a release:\n  1. test\n  2. tag\n\n  ```sh\n  - make   dist\n  ```",
    );
    const main = await repository(text);
    main.as("user").write("Small files.", "NAMING");
    await main.export();
    expect(main.read()).toBe(`${text}\n## NAMING\n\n- Small files.\n`);
    expect(main.contents().join()).not.toContain(KEY);
  });

  it("lets a model change only a model's lines, and says which it left", async () => {
    const main = await repository("## NAMING\n- The port is 80.\n- Old names end in _v1.\n");
    main.as("agent").write("The pool holds 5.", "NAMING");
    await main.export();
    main.as("dreamer").update(1, { content: "The port is 81." });
    main.as("dreamer").archive(2);
    main.as("dreamer").update(3, { content: "The pool holds 6." });
    expect((await main.export()).kept.map(({ memory }) => memory.id)).toEqual([1, 2]);
    expect(main.read()).toMatch(/pool holds 6.*port is 80.*_v1.*port is 81/s);
    expect(main.read()).not.toContain("holds 5");
  });

  it("carries the user's confirmation and new category over, line for line", async () => {
    const main = await repository("## PROJECT_RULES\n* (unconfirmed) Squash.\n* Names:\n  - short\n\n## NAMING\n");
    main.as("user").confirm(1);
    main.as("user").update(2, { category: "NAMING" });
    await main.export();
    expect(main.read()).toBe("## PROJECT_RULES\n* Squash.\n\n## NAMING\n\n* Names:\n  - short\n");
  });
});

describe("worktrees", () => {
  it("never write back a rule that a teammate removed, until the user brings it back", async () => {
    const main = await repository(rulesFile("One.", "Two."));
    const fresh = main.worktree("fresh");
    fresh.commit(rulesFile("One."));
    await expect(fresh.export()).rejects.toThrow(/import/);
    expect(await fresh.import()).toMatchObject({ archived: 1 });
    await fresh.export();
    expect(await main.import()).toMatchObject({ added: 0 });
    expect([fresh.read(), main.contents()]).toEqual([rulesFile("One."), ["One."]]);

    main.as("user").write("Two.", "PROJECT_RULES");
    main.pull(fresh);
    await main.export();
    expect(main.read()).toContain("Two.");
    expect(await fresh.import()).toMatchObject({ archived: 0 });
  });

  it("do not take a line that has not reached their branch for a removed one", async () => {
    const main = await repository(rulesFile("One."));
    const other = main.worktree("other");
    main.git("switch", "-qc", "feature");
    main.commit(rulesFile("One.", "Two."));
    await main.import();
    main.git("switch", "-q", "main");
    await main.import();
    await other.import();
    expect(main.contents()).toEqual(["One.", "Two."]);
  });

  it("keep a line that a teammate puts back", async () => {
    const main = await repository(rulesFile("One.", "Two.", "Three."));
    main.commit(rulesFile("One.", "Three."));
    await main.import();
    main.as("user").delete(3);
    await main.export();
    main.commit();
    const fresh = main.worktree("fresh");
    fresh.commit(rulesFile("One.", "Two.", "Three."));
    await fresh.import();
    await fresh.export();
    expect([fresh.read(), fresh.contents()]).toEqual([rulesFile("One.", "Two.", "Three."), ["One.", "Two."]]);
  });
});

/** Ways in which people write a memory. Each holds one name, by which the test follows it. */
const SHAPES = [
  (name) => `- Keep ${name} short.`,
  (name) => `* **${name}**: the password is argon2id hashed  `,
  (name) => `1. Call ${name} with\nthe flag -D`,
  (name) => `+ Release ${name}:\n    - test\n\t- tag`,
  (name) => `- Build ${name}\n\n  \`\`\`yaml\n  # jobs\n  - run:   make\n  \`\`\``,
  (name) => `<details>\n<summary>More</summary>\n- [ ] ${name} uses ${KEY}\n</details>`,
  (name) => `Also:\n\n    - Indent ${name}.\n\nThat is all.`,
  (name) => `### Backend\n\n• 不要改 ${name}`,
];
const ASIDES = ["<!--\n- off\n-->", "| a | b |\n|---|---|", "```\n- code\n```", "> A quote.", "***"];

it.each([1, 2])("loses no line and revives none over worktrees and clones (seed %i)", async (seed) => {
  const random = new Random(seed);
  const newline = random.pick(["\n", "\r\n"]);
  const typed = (text) => text.replaceAll("\n", newline);
  const main = await repository(typed("# Ours\n\n## Project rules\n\n## Naming\n\n## How to edit\n\n- Be brief."));
  const checkouts = [main, main.worktree("second"), main.clone("teammate")];
  const written = new Map();
  const exported = [];
  const removed = [];
  let latest = main;
  const sync = async (own) => {
    await own.export().catch(() => own.import().then(own.export));
    expect(await own.import()).toMatchObject({ added: 0, archived: 0 });
    for (const lines of written.values()) expect(own.read()).toContain(lines);
    for (const name of removed) expect(own.read() + own.contents()).not.toContain(name);
    for (const name of exported) expect(own.read().split(name).length).toBeLessThanOrEqual(2);
  };

  for (let step = 0; step < 24; step++) {
    const name = `item${step}x`;
    if (step % 8 === 7) checkouts.push(random.pick(checkouts).worktree(name));
    const own = random.pick(checkouts);
    // An import from a copy that lags behind must do no harm.
    await random.pick(checkouts).import();
    own.pull(latest);
    const action = random.pick(["write", "write", "write", "remove", "learn", "dream", "sync"]);
    if (action === "write") {
      const lines = typed(`${random.pick(SHAPES)(name)}\n`);
      const next = random.pick(["## Naming", "## How to edit"]);
      const aside = typed(`\n${random.pick(ASIDES)}\n\n`);
      own.write(own.read().replace(next, () => typed("Note.\n\n") + lines + aside + next));
      written.set(name, lines);
    } else if (action === "remove" && written.size > 0) {
      const [gone, lines] = random.pick([...written]);
      own.write(own.read().replace(lines, lines.startsWith("###") ? typed("### Backend\n") : ""));
      written.delete(gone);
      removed.push(gone);
    } else {
      if (action === "learn") own.as("agent").write(`Module ${name} is new.`, random.pick(["NAMING", "CONSTRAINTS"]));
      if (action === "learn") exported.push(name);
      if (action === "dream" && own.memories().length > 0) own.as("dreamer").archive(random.pick(own.memories()).id);
      await sync(own);
    }
    own.commit();
    latest = own;
  }

  await sync(latest);
  latest.commit();
  const newcomer = latest.clone("newcomer");
  const before = newcomer.read();
  await sync(newcomer);
  expect(newcomer.read()).toBe(before);
  for (const name of written.keys()) expect(newcomer.contents().filter((text) => text.includes(name))).toHaveLength(1);
});
