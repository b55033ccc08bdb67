import { expect, it, vi } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";

// Makes any version of SQLite count as too old.
vi.mock("../basics/version.ts", () => ({ isOlder: () => true }));

it("runs a session in memory on an old SQLite, search included, and says what to update", async () => {
  await using host = new FakeHost();
  const chat = host.chat();
  await chat.tool("ctx_memory", { action: "write", category: "NAMING", content: "Queues are named after rivers." });
  await chat.turn("Hello.");
  expect(await chat.tool("ctx_search", { query: "rivers" })).toContain("memory 1");
  expect(JSON.stringify(host.notices)).toMatch(/needs SQLite 3\.43.*macOS 14/);
  expect(host.engine.store.db.all("SELECT name FROM sqlite_schema WHERE sql LIKE '%contentless%'")).toEqual([]);
});
