import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { git } from "./git.ts";

it("spells file names as they are", async () => {
  const folder = mkdtempSync(join(tmpdir(), "git-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "設計 1.md"), "");
  await git(folder, "init");
  expect(await git(folder, "ls-files", "--others")).toBe("設計 1.md");
});
