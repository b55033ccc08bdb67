import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { addAlias, removeAlias } from "./codex-alias.ts";

const home = mkdtempSync(join(tmpdir(), "magic-context-alias-"));
const file = join(home, ".zshrc");
beforeAll(() => {
  for (const name of ["HOME", "USERPROFILE", "ZDOTDIR", "XDG_CONFIG_HOME"]) vi.stubEnv(name, home);
});
afterAll(() => {
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true });
});

it.each(["export A=1\n", "export A=1", "a\n\n"])("adds one line to %j, and takes just that out again", (before) => {
  writeFileSync(file, before);
  for (const program of ["/old/index.js", "/new/index.js"]) expect(addAlias(file, program)).toHaveLength(1);
  expect(addAlias(file, "/new/index.js")).toEqual([]);
  expect(readFileSync(file, "utf8").match(/mcodex/g)).toHaveLength(1);
  removeAlias();
  expect(readFileSync(file, "utf8")).toBe(before);
});

it("leaves the user's own alias in charge", () => {
  writeFileSync(file, "alias mcodex=mine\n");
  expect(addAlias(file, "/index.js")[0]).toContain("its own mcodex");
  expect([removeAlias(), readFileSync(file, "utf8")]).toEqual([[], "alias mcodex=mine\n"]);
});

it.skipIf(process.platform === "win32")("keeps a path as text in the shell", () => {
  const program = "/o'brien/$HOME `x` \\ y/index.js";
  writeFileSync(file, 'node() { printf "%s|" "$@"; }\n');
  addAlias(file, program);
  expect(execFileSync("/bin/sh", ["-c", `. "$0"\nmcodex exec`, file], { encoding: "utf8" })).toBe(
    `${program}|codex|exec|`,
  );
});
