import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { serveEmbeddings } from "../../../testkit/fixtures/format-1/embeddings.mjs";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { releasedChat, releasedStore } from "../../../testkit/src/engine/released-store.ts";
import { work } from "../../../testkit/src/engine/work.ts";
import { fullText } from "../conversation/message.ts";
import { searchOf } from "../features/search/search.ts";
import { openDatabase } from "./driver.ts";
import { FORMAT_1 } from "./format-1.ts";
import { isUndone } from "./memories.ts";
import { formatOf, STORE_FORMAT } from "./migrations.ts";
import { Store } from "./store.ts";

/** A home with the released store in it, and a connection that was open before any migration. */
function released() {
  const home = mkdtempSync(join(tmpdir(), "magic-context-"));
  const path = join(home, "context.db");
  writeFileSync(path, releasedStore());
  const db = openDatabase(path);
  onTestFinished(() => {
    db.close();
    rmSync(home, { recursive: true });
  });
  return { home, path, db };
}

/** Returns a function that reads every row, in the tables and columns that the store has now. */
function contentsReader(db) {
  const selects = db
    .all("SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name != 'facts'")
    .map(({ name }) => {
      const columns = db.all("SELECT name FROM pragma_table_info(?)", name).map((column) => `"${column.name}"`);
      return [name, `SELECT ${columns} FROM ${name}`];
    });
  const asText = (_, value) => (value instanceof Uint8Array ? Buffer.from(value).toString("base64") : value);
  // Format 2 has another word for the same thing.
  const rowsOf = (sql) => JSON.stringify(db.all(sql), asText).replaceAll("ceiling", "threshold");
  return () => Object.fromEntries(selects.map(([name, sql]) => [name, rowsOf(sql)]));
}

it("creates format 1 exactly as it was released", () => {
  const released = "92b77c30303a1c1aad3a7330749d4699c93176d2245c0f30acf5772745908e32";
  expect(createHash("sha256").update(FORMAT_1).digest("hex")).toBe(released);
});

describe("a store that version 0.1.0 wrote", () => {
  it("keeps every row, plans and vectors included", () => {
    const { path, db } = released();
    const read = contentsReader(db);
    const before = read();
    for (const table of ["sessions", "entries", "marks", "compartments", "memories", "notes", "vectors"]) {
      expect(before[table]).not.toBe("[]");
    }
    new Store(path).close();
    expect(formatOf(db)).toBe(STORE_FORMAT);
    expect(read()).toEqual(before);
    expect(JSON.stringify([db.all("SELECT state FROM sessions"), db.all("SELECT * FROM requests")])).not.toContain(
      "ceiling",
    );
    expect(db.get("PRAGMA integrity_check").integrity_check).toBe("ok");
  });

  it("knows which change an undo took back", () => {
    const { path, db } = released();
    const undone = db.get("SELECT max(id) AS id FROM memory_changes");
    const columns = "project_id, memory_id, actor, at, content, category, status, strength, unconfirmed";
    db.exec(`INSERT INTO memory_changes (batch, action, ${columns})
      SELECT id + 1, 'undo', ${columns} FROM memory_changes WHERE id = ${undone.id}`);
    new Store(path).close();
    expect([isUndone(db, undone), isUndone(db, { id: undone.id + 1 })]).toEqual([true, false]);
  });

  it("keeps each rule binding or unconfirmed, in the words that it had", async () => {
    const { home, db } = released();
    db.exec("UPDATE memories SET category = 'PROJECT_RULES', unconfirmed = id % 2");
    const rules = db.all("SELECT id, content, unconfirmed FROM memories WHERE status = 'active' AND project_id != ''");
    expect(new Set(rules.map(({ unconfirmed }) => unconfirmed)).size).toBe(2);
    await using host = new FakeHost({ home });
    const { text } = await releasedChat(host, "reader").command("ctx-memory");
    for (const { id, content, unconfirmed } of rules) {
      expect(text).toContain(`#${id} ${unconfirmed ? "(unconfirmed) " : ""}${content} (`);
    }
  });

  it("gives back its messages, summaries, memories and notes, but nothing deleted or undone", async () => {
    await using embeddings = await serveEmbeddings();
    await using host = new FakeHost({ home: released().home, settings: embeddings.settings });
    const reader = releasedChat(host, "reader");
    const search = (query, sources) => reader.tool("ctx_search", { query, sources, limit: 20 });
    expect(await search("walrus")).toContain("Only the fork has a walrus.");
    expect(await search("rivers", ["memory"])).toContain("Queues are named after rivers.");
    expect(await search("ledger helper", ["note"])).toContain("Rename the ledger helper.");
    expect(await search("work from message", ["compartment"])).toContain("§1§-§20§ summary");
    expect(await search("zebra narwhal")).not.toMatch(/zebra|narwhal/);
    await searchOf(host.engine).embed("released");
    const { mode, hits } = await searchOf(host.engine).find("released", { query: "okapi" });
    expect([mode, hits[0].text]).toEqual(["hybrid", "The giraffe eats at noon."]);

    for (const id of ["parent", "fork", "solo"]) {
      const chat = releasedChat(host, id);
      const { path } = (await chat.view()).history;
      const stored = path.filter(({ absent }) => !absent).map(({ message }) => fullText(message));
      expect(stored).toEqual(chat.messages.map(fullText));
    }
    expect(host.errors).toEqual([]);
  });

  it("has its index built anew, and until then a search reads none of it and says that it is partial", async () => {
    const { home, db } = released();
    const { last } = db.get("SELECT max(id) AS last FROM passages");
    await using host = new FakeHost({ home });
    host.engine.store.read(() => {});
    const find = (waitMs) => searchOf(host.engine).find("released", { query: "walrus", waitMs });
    db.exec("BEGIN IMMEDIATE");
    expect(await find(0)).toMatchObject({ partial: true, hits: [] });
    db.exec("ROLLBACK");
    const { partial, hits } = await find(10_000);
    expect([partial, hits[0].text]).toEqual([false, expect.stringContaining("Only the fork has a walrus.")]);
    expect(db.get("SELECT min(id) AS first FROM passages").first).toBeGreaterThan(last);
  });

  it.each(["parent", "fork"])("carries the %s on, with the summaries that it had", async (id) => {
    const { home, db } = released();
    const summaries = db.all("SELECT id FROM compartments WHERE entry_tag <= 111");
    await using host = new FakeHost({ home, model: { windowTokens: 32_000 } });
    const chat = releasedChat(host, id);
    await work(chat, 6);
    await host.restart();
    await chat.command("ctx-flush");
    const prompt = await chat.user("Still there?").visible();
    for (const text of ["Work from message 1", "named after rivers", "Still there?"]) expect(prompt).toContain(text);
    expect(prompt).not.toContain("zebra");
    expect((await chat.view()).history.chain.slice(0, summaries.length)).toMatchObject(summaries);
    expect(await chat.tool("ctx_note", { action: "read" })).toContain("Rename the ledger helper.");
    expect(db.all("SELECT tag FROM entries WHERE session_id = ? AND fingerprint IS NULL AND NOT absent", id)).toEqual(
      [],
    );
    expect([host.errors, host.notices]).toEqual([[], []]);
  });

  it("follows a change that keeps an old message's length, in that session alone", async () => {
    await using host = new FakeHost({ home: released().home });
    const fork = releasedChat(host, "fork");
    fork.messages[0].text = "Staging listens on port 9090.";
    await fork.turn("Next.");
    await host.restart();
    expect(await fork.tool("ctx_expand", { start: 1 })).toContain("9090");
    expect(await releasedChat(host, "parent").tool("ctx_expand", { start: 1 })).toContain("8080");
  });

  it("loses nothing when the process is killed at any point of the migration", () => {
    const { path, db } = released();
    const read = contentsReader(db);
    const before = read();
    // With no room in the cache, each half-done change is written to the log.
    const migrateUntil = (statements) => `
      const { openDatabase } = await import(${JSON.stringify(join(import.meta.dirname, "driver.ts"))});
      const { migrate } = await import(${JSON.stringify(join(import.meta.dirname, "migrations.ts"))});
      const db = openDatabase(${JSON.stringify(path)});
      db.exec("PRAGMA cache_size = 1; PRAGMA cache_spill = 1");
      let left = ${statements};
      const exec = (sql) => (left-- === 0 || sql === "COMMIT" ? process.kill(process.pid, "SIGKILL") : db.exec(sql));
      migrate({ ...db, exec }, false);`;
    for (const statements of [2, 3, 4, 8, Infinity]) {
      expect(spawnSync(process.execPath, ["-e", migrateUntil(statements)]).signal).toBe("SIGKILL");
      expect([formatOf(db), read()]).toEqual([1, before]);
    }
    expect(statSync(`${path}-wal`).size).toBeGreaterThan(0);
    new Store(path).close();
    expect([formatOf(db), read()]).toEqual([STORE_FORMAT, before]);
  });

  it("lets that version, if it is still running, read on but neither change a history nor start a job", () => {
    const { path, db } = released();
    const read = contentsReader(db);
    const before = read();
    new Store(path).close();
    for (const sql of [
      "UPDATE entries SET absent = 1",
      "DELETE FROM entries",
      "DELETE FROM compartments",
      "INSERT INTO marks SELECT * FROM marks",
      "UPDATE sessions SET head_id = NULL",
      "DELETE FROM sessions",
      "INSERT INTO search_projects (project_id) VALUES ('released') ON CONFLICT DO NOTHING",
      "INSERT OR REPLACE INTO leases VALUES ('historian', 't', 'here', 1, 1)",
    ]) {
      expect(() => db.run(sql)).toThrow("Update it in this host");
    }
    expect(read()).toEqual(before);
  });
});

describe("a store that a newer version migrates", () => {
  function migrateFurther(path, sql = "") {
    const db = openDatabase(path);
    onTestFinished(() => db.close());
    db.exec(`${sql}; PRAGMA user_version = ${STORE_FORMAT + 1}`);
    const read = contentsReader(db);
    return { read, before: read() };
  }

  it.each([
    ["its next request", (chat) => chat.request()],
    ["a write that was queued", (_, { store }) => store.write((db) => db.run("DELETE FROM sessions"))],
    ["a read that fails", (_, { store }) => store.read((db) => db.all("SELECT content FROM notes"))],
  ])("is left alone by a running host, which notices at %s, says so once and goes on", async (_, touch) => {
    await using host = new FakeHost({ model: { windowTokens: 32_000 } });
    const chat = host.chat();
    await work(chat, 3);
    await searchOf(host.engine).catchUp();
    const { read, before } = migrateFurther(host.storePath, "ALTER TABLE notes RENAME content TO body");
    await touch(chat, host.engine);
    expect(host.notices).toHaveLength(1);

    await work(chat, 12, "Later");
    expect(await chat.user("Still there?").visible()).toMatch(/Work item[\s\S]*Still there/);
    expect(await chat.tool("ctx_expand", { start: 1 })).toContain("Task 1.");
    expect(host.notices).toMatchObject([{ text: expect.stringContaining("Update Magic Context") }]);
    expect([host.errors, read()]).toEqual([[], before]);
  });

  it("makes a command that is running stop, and say why", async () => {
    const { path } = released();
    const store = new Store(path);
    const { read, before } = migrateFurther(path);
    await expect(store.write((db) => db.run("DELETE FROM sessions"))).rejects.toThrow("Update Magic Context");
    expect(() => store.checkFormat()).toThrow("Update Magic Context");
    store.close();
    expect(read()).toEqual(before);
  });
});
