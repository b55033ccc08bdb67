import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { branchOf } from "./branch.ts";

it("names the branch of a checkout and of a worktree, and none for a plain folder", () => {
  const home = mkdtempSync(join(tmpdir(), "branch-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const root = join(home, "main");
  const git = (...args) => execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@t", ...args], { cwd: root });
  mkdirSync(root);
  expect(branchOf(root)).toBeUndefined();
  git("init", "-q", "-b", "fix/login");
  git("commit", "-q", "--allow-empty", "-m", "First");
  git("worktree", "add", "-q", "-b", "other", join(home, "other"));
  expect([branchOf(root), branchOf(join(home, "other"))]).toEqual(["fix/login", "other"]);
  git("checkout", "-q", "--detach");
  expect(branchOf(root)).toBe("detached HEAD");
});
