import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, statfsSync } from "node:fs";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { beginSnapshot, openDatabase } from "./driver.ts";

vi.mock("node:fs", async (original) => ({ ...(await original()), statfsSync: vi.fn() }));

const EXT4 = 0xef53;
const NFS = 0x6969;
const mount = (type) => statfsSync.mockImplementation((path) => ({ type: path === "/" ? EXT4 : type }));
const journalOf = ({ engine }) => engine.store.db.get("PRAGMA journal_mode").journal_mode;
const entries = ({ engine }) => engine.store.db.get("SELECT count(*) AS n FROM entries").n;

describe.skipIf(process.platform === "win32")("a store on a network file system", () => {
  beforeEach(() => void mount(NFS));

  it("has a rollback journal there and a log on a local disk, and keeps all when it moves", async () => {
    mount(EXT4);
    await using host = new FakeHost();
    await host.chat().turn("One.");
    expect(journalOf(host)).toBe("wal");
    mount(NFS);
    await host.restart();
    expect([journalOf(host), entries(host), existsSync(`${host.storePath}-shm`)]).toEqual(["delete", 2, false]);
    mount(EXT4);
    await host.restart();
    expect([journalOf(host), entries(host)]).toEqual(["wal", 2]);
  });

  it("keeps its log for as long as another process uses that", async () => {
    mount(EXT4);
    await using first = new FakeHost();
    mount(NFS);
    await using second = new FakeHost({ home: first.home });
    await second.chat().turn("One.");
    expect([journalOf(second), entries(first), second.notices]).toEqual(["wal", 2, []]);
  });

  it.each([
    ["writes", (db) => db.exec("BEGIN IMMEDIATE")],
    ["reads", (db) => [beginSnapshot(db), db.get("SELECT count(*) FROM entries")]],
  ])("serves requests while another process %s, and then catches up", async (_, hold) => {
    await using host = new FakeHost();
    const other = openDatabase(host.storePath);
    hold(other);
    expect(await host.chat().user("One.").visible()).toContain("§1§ One.");
    host.engine.store.commitNow();
    expect(entries(host)).toBe(0);
    other.close();
    await vi.waitUntil(() => entries(host) === 1, 5000);
    expect(host.errors).toEqual([]);
  });

  it("waits out another process's commit", async () => {
    await using host = new FakeHost();
    const script = `const { openDatabase } = await import(${JSON.stringify(import.meta.dirname)} + "/driver.ts");
      const db = openDatabase(${JSON.stringify(host.storePath)});
      db.exec("PRAGMA busy_timeout = 5000; BEGIN EXCLUSIVE");
      console.log("locked");
      setTimeout(() => db.close(), 20);`;
    await once(spawn(process.execPath, ["-e", script]).stdout, "data");
    expect(entries(host)).toBe(0);
  });

  it("waits only once for a lock that stays, and still sends the request", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("One.");
    const waitMs = () => host.engine.store.db.get("PRAGMA busy_timeout").timeout;
    const other = openDatabase(host.storePath);
    other.exec("BEGIN EXCLUSIVE");
    expect(await chat.user("Two.").visible()).toMatch(/One\.[\s\S]*Two\./);
    expect(await host.chat("new").user("Hello.").visible()).toContain("Hello.");
    expect(waitMs()).toBe(0);
    other.close();
    await chat.step("Done.").turn("Three.");
    expect([entries(host), waitMs() > 0]).toEqual([6, true]);
  });
});
