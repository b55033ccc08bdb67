import { expect, it, vi } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";

// Makes any version of SQLite count as too old.
vi.mock("../basics/version.ts", () => ({ isOlder: () => true }));

it("runs a session in memory on an old SQLite, search included, and says what to update", async () => {
  await using host = new FakeHost();
  const chat = host.chat();
  await chat.turn("Queues are named after rivers.");
  expect(await host.chat("other").tool("ctx_search", { query: "rivers" })).toContain("named after rivers");
  const write = { action: "write", category: "NAMING", content: "Queues are named after rivers." };
  expect(await chat.tool("ctx_memory", write)).toMatch(/^Error: Nothing was stored/);
  expect(JSON.stringify(host.notices)).toMatch(/needs SQLite 3\.43.*macOS 14/);
  expect(host.engine.store.db.all("SELECT name FROM sqlite_schema WHERE sql LIKE '%contentless%'")).toEqual([]);
});
