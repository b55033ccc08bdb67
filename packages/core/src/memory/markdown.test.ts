import { describe, expect, it } from "vitest";
import { listMemories } from "../store/memories.ts";
import { IN_MEMORY, Store } from "../store/store.ts";
import { MemoryEditor } from "./editor.ts";
import { fromMarkdown, importItems, toMarkdown } from "./markdown.ts";

const rules = (...texts) => texts.map((content) => ({ content, category: "PROJECT_RULES" }));

describe("the memory file", () => {
  it("reads back what it wrote, in any order of writing", async () => {
    const items = [
      ...rules("# not a heading", "- not a list", "Пишите по-русски."),
      { content: "a_b", category: "NAMING" },
    ];
    expect(await fromMarkdown(toMarkdown(items.toReversed()))).toEqual(items);
    expect(await fromMarkdown(toMarkdown([]))).toEqual([]);
  });

  it("reads a file as people save it", async () => {
    const text =
      "# Ours\r\nSome prose.\r\n\r\n### Project rules\r\n* One that\r\n  is wrapped.\r\n2. Two.\r\n\r\nProse.";
    expect(await fromMarkdown(text)).toEqual(rules("One that is wrapped.", "Two."));
  });

  it.each([
    ["## NAMING\n<<<<<<< HEAD\n- a", /Line 2: resolve/],
    ["## Shopping\n- milk", /Line 2: "Shopping" is no category/],
    ["Hello", /no memory file/],
  ])("refuses %j", async (text, error) => {
    await expect(fromMarkdown(text)).rejects.toThrow(error);
  });

  it("takes in a teammate's edits and keeps our own", () => {
    const { db } = new Store(IN_MEMORY);
    const imported = (...texts) => importItems(db, "p", "file", rules(...texts));
    imported("Kept.", "Theirs, old.", "Deleted here.", "Ours, old.");
    const editor = new MemoryEditor(db, "p", { actor: "user" });
    editor.delete(3);
    editor.update(4, { content: "Ours, new." });
    const next = ["Kept.", "Theirs, new.", "Deleted here.", "Ours, old."];
    expect(imported(...next)).toEqual({ added: 1, removed: 1 });
    expect(imported(...next)).toEqual({ added: 0, removed: 0 });
    expect(importItems(db, "p", "a copy", rules(...next))).toEqual({ added: 0, removed: 0 });
    expect(
      listMemories(db, "p")
        .map(({ content }) => content)
        .sort(),
    ).toEqual(["Kept.", "Ours, new.", "Theirs, new."]);
  });
});
