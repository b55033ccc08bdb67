import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { releasedChat, releasedStore } from "../../../testkit/src/engine/released-store.ts";
import { rebuildIndex } from "../features/search/indexer.ts";
import { STORE_FORMAT } from "./migrations.ts";
import { salvageStore } from "./salvage.ts";
import { PAGE_BYTES as PAGE, Store } from "./store.ts";

const ENTRIES = 600;
const noise = (seed, bytes) => createHash("shake256", { outputLength: bytes }).update(String(seed)).digest();
const countOf = ({ engine }, table) => engine.store.db.get(`SELECT count(*) AS rows FROM ${table}`).rows;

const origin = new FakeHost();
let messages = [];
let sound = Buffer.alloc(0);

beforeAll(async () => {
  const chat = origin.chat();
  await chat.tool("ctx_memory", { action: "write", category: "NAMING", content: "Queues are named after rivers." });
  for (let turn = 0; turn < ENTRIES / 2; turn++)
    chat.user(`Ask ${noise(turn, 300).toString("hex")}`).step(`Reply ${turn}`);
  await chat.request();
  messages = chat.messages;
  await origin.engine.store.settled();
  origin.engine.store.db.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  await origin.stop();
  sound = readFileSync(origin.storePath);
});
afterAll(() => origin.close());

const overwrite = (page) => (bytes) => {
  const at = (page < 0 ? bytes.length / PAGE + page : page) * PAGE;
  return bytes.fill(noise(page, PAGE), at, at + PAGE);
};
const loseSchemaPage = (bytes) => overwrite(Math.floor(bytes.lastIndexOf("CREATE TABLE memories") / PAGE))(bytes);

it.each([
  ["a page of garbage among the entries", overwrite(-40), 0.95, 1],
  ["a lost first page", overwrite(0), 1, 1],
  ["a lost page of its schema", loseSchemaPage, 1, 1],
  ["its end cut off", (bytes) => bytes.subarray(0, bytes.length - 20.5 * PAGE), 0.5, 1],
  ["nothing but garbage", (bytes) => noise(0, bytes.length), 0, 0],
])(
  "saves what reads of a store with %s, keeps the file, and the session goes on",
  async (name, damage, share, memories) => {
    const storePath = join(origin.home, `${name}.db`);
    const damaged = damage(Buffer.from(sound));
    writeFileSync(storePath, damaged);
    const { keptAt } = salvageStore(storePath);
    expect(readFileSync(keptAt).equals(damaged)).toBe(true);

    await using host = new FakeHost({ home: origin.home, storePath });
    await rebuildIndex(host.engine.store);
    expect(host.engine.store.db.get("PRAGMA integrity_check").integrity_check).toBe("ok");
    expect(countOf(host, "entries")).toBeGreaterThanOrEqual(ENTRIES * share);
    expect(countOf(host, "memories")).toBe(memories);

    const chat = host.chat();
    chat.messages.push(...messages);
    expect(await chat.user("Still there?").visible()).toContain("Still there?");
    await host.engine.store.settled();
    expect(countOf(host, "entries")).toBe(ENTRIES + 1);
    expect(host.errors).toEqual([]);
  },
);

/** The released store after its migration, with a message that only the fork has reworded. */
async function upgradedStore() {
  const storePath = join(origin.home, "upgraded.db");
  writeFileSync(storePath, releasedStore());
  await using host = new FakeHost({ home: origin.home, storePath });
  const fork = releasedChat(host, "fork");
  fork.messages[0].text = "Staging listens on port 9090.";
  await fork.request();
  await host.stop();
  return readFileSync(storePath);
}

describe.each([
  ["of format 1", releasedStore, "8080"],
  ["that was migrated from format 1", upgradedStore, "9090"],
])("a store %s", (kind, bytesOf, forksPort) => {
  it.each([
    ["lost page of its index", (bytes) => overwrite(Math.floor(bytes.lastIndexOf("walru") / PAGE))(bytes)],
    ["lost first page", overwrite(0)],
    ["lost page of its schema", loseSchemaPage],
  ])("comes out whole and in the newest format after a %s", async (name, damage) => {
    const storePath = join(origin.home, `${kind} ${name}.db`);
    writeFileSync(storePath, damage(await bytesOf()));
    salvageStore(storePath);
    await using host = new FakeHost({ home: origin.home, storePath });
    await rebuildIndex(host.engine.store);
    expect(["sessions", "entries", "memories", "notes"].map((table) => countOf(host, table))).toEqual([3, 249, 2, 1]);
    const parent = releasedChat(host, "parent");
    expect(await parent.user("Still there?").visible()).not.toContain("zebra");
    expect((await parent.view()).history.chain[0]).toMatchObject({ id: 4, start: 1 });
    expect(await releasedChat(host, "fork").tool("ctx_expand", { start: 1 })).toContain(forksPort);
    expect(host.errors).toEqual([]);
  });
});

it("leaves alone a store of a newer format, whose rows it would not know", () => {
  const storePath = join(origin.home, "newer.db");
  const newer = overwrite(-40)(Buffer.from(sound));
  newer.writeUInt32BE(STORE_FORMAT + 1, 60);
  writeFileSync(storePath, newer);
  expect(() => salvageStore(storePath)).toThrow(`it has format ${STORE_FORMAT + 1}`);
  expect(readFileSync(storePath).equals(newer)).toBe(true);
});

it("leaves alone a store that a host has open", () => {
  const store = new Store(origin.storePath);
  expect(() => salvageStore(origin.storePath)).toThrow("in use");
  store.close();
});
