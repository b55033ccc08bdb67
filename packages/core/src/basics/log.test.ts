import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { createLog, MAX_LOG_BYTES } from "./log.ts";

const dir = mkdtempSync(join(tmpdir(), "log-"));
afterAll(() => rmSync(dir, { recursive: true }));

it("rotates a full log, then writes one private, redacted line an event", () => {
  const path = join(dir, "log");
  writeFileSync(path, "x".repeat(MAX_LOG_BYTES));
  const log = createLog(path);
  log.error("failed", new Error("with\nDB_PASSWORD=hunter2"));
  expect(readFileSync(path, "utf8")).toMatch(
    /^\S+Z ERROR \[\d+\] failed: Error: with \| DB_PASSWORD=\[§REDACTED§\].*\n$/,
  );
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(statSync(`${path}.1`).size).toBe(MAX_LOG_BYTES);
});

it("leaves out the request that an SDK's error carries", () => {
  const path = join(dir, "sdk");
  createLog(path).error("failed", { name: "APIError", data: { message: "refused", requestBody: "the merger" } });
  expect(readFileSync(path, "utf8")).toContain('failed: {"name":"APIError","data":{"message":"refused"}}');
});

it("survives a path that cannot be written", () => {
  expect(() => createLog(dir).info("lost")).not.toThrow();
});
