import { CATEGORIES, listMemories, MemoryEditor } from "@magic-context/core/memory";
import { storePath } from "@magic-context/core/settings";
import { listProjects, Store } from "@magic-context/core/store";
import { env, open, page, press, rowOf, see, setUpDashboard } from "@magic-context/testkit/dashboard-fixture";
import { writeSampleStore } from "@magic-context/testkit/engine/sample-store";
import { afterAll, describe, expect, it } from "vitest";

let store: Store;
let project: string;

/** As another process would. */
const edit = (actor, work) => store.write((db) => work(new MemoryEditor(db, project, { actor })));
const add = (texts, category = "NAMING") =>
  edit("agent", (editor) => texts.map((text) => editor.write(text, category).id));
const stored = (word, status = "active") =>
  listMemories(store.db, project, { status }).filter(({ content }) => content.includes(word));
const tick = (text, modifiers) => rowOf(text).getByRole("checkbox").click({ modifiers });
const bar = () => page.getByRole("toolbar");
const dialog = () => page.getByRole("dialog");
const told = (text) => page.getByRole("status").getByText(text).waitFor();

setUpDashboard(async () => {
  await writeSampleStore({ env, played: [1] });
  store = new Store(storePath(env));
  project = listProjects(store.db)[0].id;
  await edit("historian", (editor) => {
    for (let n = 0; n < 500; n++) editor.write(`Worker ${n} reads the queue ledger-${n}.`, CATEGORIES[1 + (n % 4)]);
  });
});
afterAll(() => store.close());

describe("the Memories page", { tags: ["chromium"] }, () => {
  it("sorts, ticks a range, keeps its actions in view, and keeps its place over a reload", async () => {
    await open("memories?filter=Worker");
    await page.getByLabel("Sort").selectOption("Newest first");
    await tick("Worker 499 ");
    await tick("Worker 450 ", ["Shift"]);
    await see("50 of 500 selected");
    expect((await bar().boundingBox()).y).toBe(0);
    await page.reload();
    expect(await rowOf("Worker").first().innerText()).toContain("Worker 499 ");
    expect(await page.evaluate("scrollY")).toBeGreaterThan(1000);
  });

  it("selects all that match, and undoes one of them alone, or says that it undoes them all", async () => {
    await open("memories?filter=Worker&category=NAMING");
    await page.getByLabel("Select all").check();
    await press("Archive", bar());
    await told("125 memories archived.");
    await page.getByRole("tab", { name: "History" }).click();
    await page.locator("summary", { hasText: "125 memories" }).click();
    await page.getByRole("button", { name: "Undo all 125" }).waitFor();
    await press("Undo", page.locator("details[open] .item").first());
    await see("1 of 125 undone");
    expect(stored("Worker", "archived")).toHaveLength(124);
    await press("Undo the other 124");
    await told("124 memories put back.");
  });

  it("drops its ticks after a merge, an undo and a new filter", async () => {
    await add(["Tick a.", "Tick b.", "Tick c.", "Tick d."]);
    await open("memories?filter=Tick");
    for (const text of ["Tick a", "Tick b"]) await tick(text);
    await press("Merge");
    await press("Save");
    await see("Select all 3");
    for (const text of ["Tick c", "Tick d"]) await tick(text);
    await press("Delete", bar());
    await told("2 memories deleted.");
    await tick("Tick a");
    await press("Undo");
    await see("Select all 3");
    await tick("Tick c");
    for (const filter of ["Tick d", "Tick"]) await page.getByRole("searchbox").fill(filter);
    await see("Select all 3");
    expect(stored("Tick")).toHaveLength(3);
  });

  it("deletes one row on a double click, though the next has moved under the pointer", async () => {
    await add(["Doubled a.", "Doubled b."]);
    await open("memories?filter=Doubled&sort=text");
    await press("Delete", rowOf("Doubled a"));
    await see("Select all 1");
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await press("Undo");
    await see("Select all 2");
    expect(stored("Doubled")).toHaveLength(2);
  });

  it("saves over a newer change only when told to", async () => {
    const [id] = await add(["The port is 80."]);
    await open(`memories?filter=%23${id}`);
    await press("Edit");
    await page.getByLabel("Text").fill("The port is eighty.");
    await edit("user", (editor) => editor.update(id, { content: "The port is 81." }));
    await dialog().locator("form").dispatchEvent("submit");
    await dialog().getByText("The port is 81.", { exact: true }).waitFor();
    expect(stored("The port is 81.")).toHaveLength(1);
    await press("Keep mine");
    await press("Save");
    await rowOf("The port is eighty.").waitFor();
  });

  it("offers a note's newer text to its open editor", async () => {
    await open("notes");
    await press("Edit", rowOf("refunds"));
    await store.write((db) => db.run("UPDATE notes SET content = 'Reworded elsewhere.'"));
    await dialog().locator("form").dispatchEvent("submit");
    await press("Use the newer text");
    expect(await page.getByLabel("Text").inputValue()).toBe("Reworded elsewhere.");
  });

  it("confirms a rule on Confirm, and not on a change of category or a merge", async () => {
    await add(["Always gild a.", "Always gild b."], "PROJECT_RULES");
    await open("memories?filter=gild");
    await page.getByLabel("Show").selectOption("unconfirmed");
    await press("Edit", rowOf("gild a"));
    await dialog().getByLabel("Category").selectOption("Constraints");
    await press("Save");
    await rowOf("Constraints").waitFor();
    await page.getByLabel("Select all").check();
    await press("Merge");
    await press("Save");
    await told(/Merged into #\d+, as an unconfirmed rule/);
    await see("Select all 1");
    await press("Confirm");
    await see("Nothing matches");
    expect(stored("gild")).toMatchObject([{ unconfirmed: 0 }]);
  });

  it("restores no duplicate", async () => {
    const [old, other] = await add(["Twin.", "Other."]);
    await edit("user", (editor) => [editor.archive(old), editor.update(other, { content: "Twin." })]);
    await open("memories?filter=Twin&status=archived");
    await press("Restore");
    await told(`already said by #${other}`);
    expect(stored("Twin")).toHaveLength(1);
  });

  it("says that an undo removed what was added, and marks an undone dream", async () => {
    await add(["Fleeting."]);
    await open("memories?view=history");
    await press("Undo", rowOf("Fleeting"));
    await told("1 memory removed.");
    await open("dreamer");
    await press("Undo this run");
    await page.locator("summary").getByText("undone").waitFor();
    expect(await page.getByRole("button", { name: "Undo this run" }).count()).toBe(0);
  });

  it("goes back through any number of changes, and keeps its place there over a reload", async () => {
    for (let n = 0; n < 210; n++) await add([`Chore ${n} has its own script.`]);
    await open("memories?view=history");
    for (const n of [150, 90, 30]) {
      await see(`Chore ${n} has`);
      await press("Show more");
    }
    await see("Chore 0 has");
    await page.reload();
    await see("Chore 0 has");
  });
});
