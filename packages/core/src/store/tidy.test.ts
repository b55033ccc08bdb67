import { statSync } from "node:fs";
import { expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { writeFact } from "./facts.ts";
import { tidyStore } from "./tidy.ts";

it("gives the room of deleted rows back, empties the write-ahead log and gathers statistics", async () => {
  await using host = new FakeHost();
  const { store } = host.engine;
  await host.chat().turn("Something to keep.");
  const megabytes = () => (statSync(store.path).size + statSync(`${store.path}-wal`).size) / 2 ** 20;
  await store.write((db) => {
    for (let index = 0; index < 200; index++) writeFact(db, `filler ${index}`, "x".repeat(100_000));
  });
  await store.write((db) => db.run("DELETE FROM facts WHERE name LIKE 'filler %'"));
  expect(megabytes()).toBeGreaterThan(19);

  await tidyStore(store);
  expect(megabytes()).toBeLessThan(3);
  expect(store.db.get("SELECT count(*) AS rows FROM sqlite_stat1").rows).toBeGreaterThan(0);
  expect(store.db.get("PRAGMA integrity_check").integrity_check).toBe("ok");
});
