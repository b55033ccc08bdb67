import { describe, expect, it } from "vitest";
import { listMemories } from "../../store/memories.ts";
import { IN_MEMORY, Store } from "../../store/store.ts";
import { MemoryEditor } from "./editor.ts";
import { fromMarkdown, toMarkdown } from "./markdown.ts";
import { importItems, noteShared } from "./sharing.ts";

const rules = (...texts) => texts.map((content) => ({ content, category: "PROJECT_RULES", unconfirmed: 0 }));
const FILE = { projectId: "p", path: "file" };
const contents = (db) =>
  listMemories(db, "p")
    .map(({ content }) => content)
    .sort();

describe("the memory file", () => {
  it("reads back what it wrote, in any order of writing", () => {
    const items = [
      ...rules("# not a heading"),
      { content: "Obey.", category: "PROJECT_RULES", unconfirmed: 1 },
      ...rules("- not a list", "<!-- kept", "[x] ```", "Пишите по-русски."),
      { content: "a_b", category: "NAMING", unconfirmed: 0 },
    ];
    expect(fromMarkdown(toMarkdown(items.toReversed()))).toEqual(items);
    expect(fromMarkdown(toMarkdown([]))).toEqual([]);
  });

  it("reads a file as people save it", () => {
    const text =
      "# Ours\r\nSome prose.\r\n\r\n### Project rules\r\n* One that\r\n  is wrapped.\r\n2. Two.\r\n\r\nProse.";
    expect(fromMarkdown(text)).toEqual(rules("One that is wrapped.", "Two."));
    expect(fromMarkdown("## **Project rules**:\n-\u00a0One.\n• Two.")).toEqual(rules("One.", "Two."));
  });

  it("takes no item from a comment or a code block, and keeps all prose when it is written again", () => {
    const [head, foot] = [
      "# Ours\n\n<!--\n- Off.\n-->\n\nProject rules\n---\n\nRead these.",
      "```\n# no\n- Code.\n```\n\n## Thanks\n\nTo all.",
    ];
    const text = `${head}\n\n- Old.\n\n${foot}\n`;
    expect(fromMarkdown(text)).toEqual(rules("Old."));
    const written = toMarkdown(rules("New."), text);
    expect(written.startsWith(`${head}\n\n- New.\n\n${foot}\n\n## ARCHITECTURE`)).toBe(true);
    expect(toMarkdown(rules("New."), written)).toBe(written);
  });

  it.each([
    ["## NAMING\n<<<<<<< HEAD\n- a", /Line 2: resolve/],
    ["## NAMING\n- a\n\n- b\n\n## Shopping\n- milk", /Line 7: "Shopping" is no category/],
    ["Hello", /no memory file/],
  ])("refuses %j", (text, error) => {
    expect(() => fromMarkdown(text)).toThrow(error);
  });

  it("takes in a teammate's edits and keeps our own", () => {
    const { db } = new Store(IN_MEMORY);
    const imported = (...texts) => importItems(db, FILE, rules(...texts));
    imported("Kept.", "Theirs, old.", "Deleted here.", "Ours, old.");
    const editor = new MemoryEditor(db, "p", { actor: "user" });
    editor.delete(3);
    editor.update(4, { content: "Ours, new." });
    const next = ["Kept.", "Theirs, new.", "Deleted here.", "Ours, old."];
    expect(imported(...next)).toEqual({ added: 1, removed: 1 });
    expect(imported(...next)).toEqual({ added: 0, removed: 0 });
    expect(importItems(db, { ...FILE, path: "a copy" }, rules(...next))).toEqual({ added: 0, removed: 0 });
    expect(contents(db)).toEqual(["Kept.", "Ours, new.", "Theirs, new."]);
  });

  it("takes in a teammate's return to our old wording, and a label that they took off", () => {
    const { db } = new Store(IN_MEMORY);
    const editor = new MemoryEditor(db, "p", { actor: "agent" });
    editor.update(editor.write("Old.", "PROJECT_RULES").id, { content: "New." });
    editor.write("Doubtful.", "PROJECT_RULES");
    noteShared(db, FILE, listMemories(db, "p"));
    importItems(db, FILE, rules("Old.", "Doubtful."));
    expect(contents(db)).toEqual(["Doubtful.", "Old."]);
    expect(listMemories(db, "p").map(({ unconfirmed }) => unconfirmed)).toEqual([0, 0]);
  });
});
