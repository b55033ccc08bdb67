import { readFileSync, statSync } from "node:fs";
import { expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { searchOf } from "../features/search/search.ts";
import { tidyStore } from "./tidy.ts";
import { writeValue } from "./values.ts";

it("gives the room of deleted rows back, empties the write-ahead log and gathers statistics", async () => {
  await using host = new FakeHost();
  const { store } = host.engine;
  await host.chat().turn("Something to keep.");
  const megabytes = () => (statSync(store.path).size + statSync(`${store.path}-wal`).size) / 2 ** 20;
  await store.write((db) => {
    for (let index = 0; index < 200; index++) writeValue(db, `filler ${index}`, "x".repeat(100_000));
  });
  await store.write((db) => db.run("DELETE FROM facts WHERE name LIKE 'filler %'"));
  expect(megabytes()).toBeGreaterThan(19);

  await tidyStore(store);
  expect(megabytes()).toBeLessThan(3);
  expect(store.db.get("SELECT count(*) AS rows FROM sqlite_stat1").rows).toBeGreaterThan(0);
  expect(store.db.get("PRAGMA integrity_check").integrity_check).toBe("ok");
});

it.each([1, 12])("leaves no word of a deleted session of %i turns in the files", async (turns) => {
  await using host = new FakeHost();
  const { store } = host.engine;
  const files = () => ["", "-wal"].map((suffix) => readFileSync(store.path + suffix, "latin1")).join("");
  const words = (turn) => Array.from({ length: 3000 }, (_, index) => `w${turn}n${index}`).join(" ");
  await host.chat("kept").turn("Feed the otter.");
  for (let turn = 0; turn < turns; turn++) {
    await host.chat("gone").turn(`Feed the qzebrafish ${turn}.`, [{ name: "bash", args: {}, output: words(turn) }]);
    await searchOf(host.engine).catchUp();
  }
  await host.engine.deleteSession("gone");
  expect(files().includes("zebrafish")).toBe(true);

  await tidyStore(store);
  expect(files().includes("zebrafish")).toBe(false);
  expect(await host.chat("asker").tool("ctx_search", { query: "otter" })).toContain("Feed the otter.");
  expect(store.db.get("PRAGMA integrity_check").integrity_check).toBe("ok");
});
