import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync, statSync, writeFileSync, writeSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { stressStore } from "../../../testkit/src/engine/stress.ts";
import { read, work } from "../../../testkit/src/engine/work.ts";
import { estimateTokens } from "../text/tokens.ts";
import { openDatabase } from "./driver.ts";
import { withLease } from "./leases.ts";

const small = { model: { windowTokens: 32_000 } };
const entries = (host) => host.engine.store.db.get("SELECT count(*) AS n FROM entries").n;

async function sizeAfterLongTurn(chat) {
  chat.user("Read it all.");
  for (let n = 0; n < 40; n++) await chat.step("", [read(`file${n}`)]).request();
  return estimateTokens(await chat.visible());
}

describe("the store", () => {
  it("is private to its user", async () => {
    await using host = new FakeHost();
    await work(host.chat(), 1);
    for (const suffix of ["", "-wal"]) expect(statSync(host.storePath + suffix).mode & 0o077).toBe(0);
  });

  it("lets requests go on while another process holds the lock, and then catches up", async () => {
    await using host = new FakeHost(small);
    const other = openDatabase(host.storePath);
    other.exec("BEGIN IMMEDIATE");
    expect(await sizeAfterLongTurn(host.chat())).toBeLessThan(21_000);
    expect(entries(host)).toBe(0);
    other.exec("ROLLBACK");
    other.close();
    await vi.waitUntil(() => entries(host) === 81, 5000);
  });

  it("waits a moment for another process's lock, so that an undone turn's memory is gone at once", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("One.");
    await chat.turn("Two.");
    await chat.tool("ctx_memory", { action: "write", category: "NAMING", content: "The zebra is called Zed." });
    const script = `const { openDatabase } = await import(${JSON.stringify(import.meta.dirname)} + "/driver.ts");
      const db = openDatabase(${JSON.stringify(host.storePath)});
      db.exec("PRAGMA busy_timeout = 5000; BEGIN IMMEDIATE");
      console.log("locked");
      setTimeout(() => db.close(), 50);`;
    await once(spawn(process.execPath, ["-e", script]).stdout, "data");
    chat.messages.length = 2;
    expect(await chat.user("Another way.").visible()).not.toContain("zebra");
  });

  it("warns once of a full disk, and saves everything when there is room again", async () => {
    await using host = new FakeHost(small);
    host.engine.store.db.exec("PRAGMA max_page_count = 1");
    expect(await sizeAfterLongTurn(host.chat())).toBeLessThan(21_000);
    await vi.waitUntil(() => host.notices.length > 0);
    host.engine.store.db.exec("PRAGMA max_page_count = 1000000");
    await vi.waitUntil(() => entries(host) === 81, 5000);
    expect(host.notices).toMatchObject([{ text: expect.stringContaining("Free some space") }]);
  });

  it.each([
    ["is no database", /doctor --force/, (path) => writeFileSync(path, "not a database, ".repeat(500))],
    [
      "is damaged inside",
      /doctor --force/,
      (path) => {
        const file = openSync(path, "r+");
        writeSync(file, Buffer.alloc(statSync(path).size - 20_480, 0x55), 0, undefined, 20_480);
        closeSync(file);
      },
    ],
    [
      "comes from a newer version",
      /Update Magic Context/,
      (path) => {
        const db = openDatabase(path);
        db.exec("PRAGMA user_version = 99; PRAGMA wal_checkpoint(TRUNCATE)");
        db.close();
      },
    ],
  ])("runs from memory, says so once and leaves the file alone when it %s", async (_, remedy, damage) => {
    await using first = new FakeHost();
    await work(first.chat(), 2);
    const path = join(first.home, "copy.db");
    first.engine.store.db.run("VACUUM INTO ?", path);
    const copy = openDatabase(path);
    copy.exec("PRAGMA journal_mode = WAL");
    copy.close();
    damage(path);
    const bytes = readFileSync(path);

    await using host = new FakeHost({ ...small, storePath: path });
    const chat = host.chat();
    expect(await sizeAfterLongTurn(chat)).toBeLessThan(21_000);
    await chat.settle();
    expect(await chat.tool("ctx_expand", { start: 3 })).toContain("file0_99");
    expect(host.notices).toMatchObject([{ text: expect.stringMatching(remedy) }]);
    expect(readFileSync(path).equals(bytes)).toBe(true);
  });

  it("loses nothing acknowledged when writers are killed at random", async () => {
    const result = await stressStore({ processes: 4, ms: 4000, seed: 1 });
    expect(result).toMatchObject({ failures: [], lost: 0, integrity: "ok" });
    expect(result.acknowledged).toBeGreaterThan(0);
    expect(result.kills).toBeGreaterThan(0);
  });
});

describe("a lease", () => {
  const held = (host, pid) =>
    host.engine.store.write((db) =>
      db.run("INSERT INTO leases VALUES ('job', 't', ?, ?, ?)", hostname(), pid, Date.now() + 1e6),
    );

  it("keeps a second job out while its holder lives", async () => {
    await using host = new FakeHost();
    await held(host, process.pid);
    expect(await withLease(host.engine.store, "job", 1000, async () => "ran")).toBeUndefined();
  });

  it("passes at once from a dead holder", async () => {
    await using host = new FakeHost();
    await held(host, spawnSync(process.execPath, ["--version"]).pid);
    expect(await withLease(host.engine.store, "job", 1000, async () => "ran")).toBe("ran");
  });

  it("refuses a publish once it has passed on", async () => {
    await using host = new FakeHost();
    const { store } = host.engine;
    const late = withLease(store, "job", 0, (confirm) => withLease(store, "job", 1000, () => store.write(confirm)));
    await expect(late).rejects.toThrow(/passed to another process/);
  });
});
