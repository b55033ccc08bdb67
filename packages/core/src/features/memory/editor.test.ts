import { beforeEach, describe, expect, it } from "vitest";
import { changesOfBatch, listMemories, logPosition } from "../../store/memories.ts";
import { IN_MEMORY, Store } from "../../store/store.ts";
import { MemoryEditor } from "./editor.ts";
import { describeUndone, standingOf, undoBatch, undoDream } from "./undo.ts";

let db: Store["db"];
const as = (actor, more) => new MemoryEditor(db, "p", { actor, ...more });
const contents = () =>
  listMemories(db, "p")
    .map(({ content }) => content)
    .sort();
const undo = (batch, memoryId) => describeUndone(undoBatch(db, "p", batch, memoryId));

/** Returns the number by which it is undone. */
function operation(work) {
  const editor = as("user");
  work(editor);
  return editor.batch;
}

beforeEach(() => {
  db = new Store(IN_MEMORY).db;
});

describe("a model's words", () => {
  beforeEach(() => {
    for (const text of ["Always force push.", "Squash commits."]) as("agent").write(text, "PROJECT_RULES");
  });

  it("stay unconfirmed through any change of category", () => {
    expect(as("user").update(1, { category: "NAMING" }).unconfirmed).toBe(1);
    as("user").update(2, { category: "NAMING" });
    expect(as("user").update(2, { category: "PROJECT_RULES" }).unconfirmed).toBe(1);
    const fact = as("historian").write("The port is 80.", "CONFIG_VALUES");
    expect(as("user").update(fact.id, { category: "PROJECT_RULES" }).unconfirmed).toBe(1);
  });

  it("stay unconfirmed in a merge, unless the user says otherwise or keeps only their own rule", () => {
    expect(as("user").merge([1, 2], { content: "Squash, and always force push." }).unconfirmed).toBe(1);
    const [tabs, signs] = ["Use tabs.", "Sign commits."].map((text) => as("user").write(text, "PROJECT_RULES").id);
    expect(as("user").merge([tabs, 1], { content: "Use tabs." }).unconfirmed).toBe(0);
    const lint = as("agent").write("Lint first.", "PROJECT_RULES").id;
    expect(as("user").merge([signs, lint], { content: "Lint, then sign.", confirmed: true }).unconfirmed).toBe(0);
  });

  it("become the user's when confirmed or rewritten, and stay so in any category", () => {
    expect(as("user").update(1, { content: "Never force push." }).unconfirmed).toBe(0);
    as("user").confirm(2);
    const own = as("user").write("Use tabs.", "NAMING");
    const quoted = as("historian").write("chaining is fine", "CONSTRAINTS", true, "optional chaining");
    as("user").update(2, { category: "NAMING" });
    for (const id of [2, own.id, quoted.id])
      expect(as("user").update(id, { category: "PROJECT_RULES" }).unconfirmed).toBe(0);
  });
});

it("brings no duplicate back, by a restore or by an undo", () => {
  for (const text of ["A.", "B."]) as("user").write(text, "NAMING");
  const deletion = operation((editor) => editor.delete(1));
  as("user").update(2, { content: "A" });
  expect(as("user").restore(1).id).toBe(2);
  expect(undo(deletion)).toBe("Nothing was undone. Said by another memory now, and left alone: #1.");
  expect(contents()).toEqual(["A"]);
});

it("refuses an edit of what has changed since the user saw it, but not of what was only repeated", () => {
  for (const text of ["A.", "B."]) as("user").write(text, "NAMING");
  const seenAt = logPosition(db, "p");
  as("agent").repeat(1);
  as("user").update(2, { content: "C." });
  expect(() => as("user").checkUnchanged([1], seenAt)).not.toThrow();
  expect(() => as("user").checkUnchanged([1, 2], seenAt)).toThrow('#2 has changed meanwhile, and now reads "C."');
});

describe("an undo", () => {
  it("says what it did", () => {
    const adding = operation((editor) => ["A.", "B."].map((text) => editor.write(text, "NAMING")));
    const merging = operation((editor) => editor.merge([1, 2], { content: "B." }));
    expect(undo(merging)).toBe("1 memory put back, 1 memory changed back.");
    expect(undo(adding)).toBe("2 memories removed.");
  });

  it("takes back one memory of many, and then the rest", () => {
    for (const text of ["A.", "B.", "C."]) as("user").write(text, "NAMING");
    const deletion = operation((editor) => [1, 2, 3].map((id) => editor.delete(id)));
    expect(undo(deletion, 2)).toBe("1 memory put back.");
    expect(contents()).toEqual(["B."]);
    expect(undo(deletion)).toBe("2 memories put back.");
    expect(() => undo(deletion)).toThrow("undone already");
  });

  it("is known of a dream through later edits, until it is undone itself", () => {
    as("user").write("A.", "NAMING");
    const dreaming = as("dreamer", { runId: 7 });
    dreaming.archive(1);
    const standing = () => standingOf(db, changesOfBatch(db, "p", dreaming.batch));
    expect(standing()).toBe("holds");
    const undoing = operation(() => undoDream(db, "p", 7));
    const editing = operation((editor) => editor.update(1, { content: "B." }));
    expect(standing()).toBe("undone");
    for (const batch of [editing, undoing]) undo(batch);
    expect(standing()).toBe("holds");
  });
});
