import { expect, it, onTestFinished } from "vitest";
import { failingAgents, insertBackgroundCall } from "./background-calls.ts";
import { deleteSession } from "./sessions.ts";
import { IN_MEMORY, Store } from "./store.ts";

it("shows every session the dreamer's failure, but not that of a session since deleted", async () => {
  const store = new Store(IN_MEMORY);
  onTestFinished(() => store.close());
  const usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
  const call = { ...usage, at: 1, ms: 1, projectId: "p", model: "a/b", outcome: "failed", error: "down" };
  insertBackgroundCall(store.db, { ...call, sessionId: "old", agent: "sidekick" });
  insertBackgroundCall(store.db, { ...call, sessionId: null, agent: "dreamer" });
  await store.write((db) => deleteSession(db, "old"));
  expect(failingAgents(store.db, "new", "p")).toEqual([{ name: "dreamer", error: "down" }]);
});
