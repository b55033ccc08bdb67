import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { createLog, MAX_LOG_BYTES } from "./log.ts";

const dir = mkdtempSync(join(tmpdir(), "log-"));
afterAll(() => rmSync(dir, { recursive: true }));

it("rotates a full log, then writes one private, redacted line an event", async () => {
  const path = join(dir, "log");
  writeFileSync(path, "x".repeat(MAX_LOG_BYTES));
  const log = createLog(path);
  log.error("failed", new Error("with\nDB_PASSWORD=hunter2"));
  await log.flush();
  expect(readFileSync(path, "utf8")).toMatch(
    /^\S+Z ERROR \[\d+\] failed: Error: with \| DB_PASSWORD=\[REDACTED\].*\n$/,
  );
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(statSync(`${path}.1`).size).toBe(MAX_LOG_BYTES);
});

it("survives a path that cannot be written", async () => {
  const log = createLog(dir);
  log.info("lost");
  await expect(log.flush()).resolves.toBeUndefined();
});
