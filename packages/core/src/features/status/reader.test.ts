import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { FakeHost } from "../../../../testkit/src/engine/fake-host.ts";
import { storePath } from "../../config/paths.ts";
import { openDatabase } from "../../store/driver.ts";
import { StatusReader } from "./reader.ts";
import { widthOf } from "./spans.ts";
import { dialogLines, sidebarBody, sidebarHeader } from "./terminal.ts";

/** A reader with a home of its own, and a copy there of a store that holds one session. */
async function readerOf(host) {
  const chat = host.chat();
  await chat.turn("Hello", [{ name: "read", args: { path: "a" }, output: "const a = 1;\n".repeat(300) }]);
  await chat.settle();
  const env = { HOME: join(host.home, "reader") };
  const path = storePath(env);
  mkdirSync(dirname(path), { recursive: true });
  const copyStore = () => host.engine.store.db.exec(`VACUUM INTO '${path}'`);
  return {
    read: () => new StatusReader("opencode", host.engine.hostTools, host.directory, env).status(chat.info.id),
    path,
    copyStore,
  };
}

it("neither creates nor migrates the store, and reads it once it is there", async () => {
  await using host = new FakeHost();
  const { read, path, copyStore } = await readerOf(host);
  expect(read()).toBeUndefined();
  expect(readdirSync(dirname(path))).toEqual([]);
  writeFileSync(path, "");
  expect(read()).toBeUndefined();
  expect(readFileSync(path)).toHaveLength(0);

  copyStore();
  const bytes = readFileSync(path);
  expect(read().requests).toBe(2);
  expect(readFileSync(path).equals(bytes)).toBe(true);

  const db = openDatabase(path);
  db.exec("PRAGMA user_version = 99");
  db.close();
  expect(read()).toBeUndefined();
});

it("fills any width exactly, and keeps an error's control characters off the screen", async () => {
  await using host = new FakeHost();
  const { read, copyStore } = await readerOf(host);
  copyStore();
  const status = read();
  for (let width = 20; width < 90; width++) {
    const lines = [...sidebarHeader(status, width, false).slice(1), ...sidebarBody(status, width, false)];
    expect(new Set(lines.map(widthOf))).toEqual(new Set([0, width]));
  }
  const failing = { ...status, historian: { state: "failing", error: "bad\x1b[2J key" } };
  const text = dialogLines(failing, 80, 0).flatMap((line) => line.map((span) => span.text));
  expect(text.join("")).toContain("Historian: failing (bad [2J key)");
});
