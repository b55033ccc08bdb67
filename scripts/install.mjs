// Runs on bare Node 20, and brings Bun, Node 24 and everything else that the other scripts use.
import { execSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const STAMP = "node_modules/.installed.lock";
const lock = readFileSync("bun.lock", "utf8");

if (!existsSync(STAMP) || readFileSync(STAMP, "utf8") !== lock) {
  execSync("npx -y bun@1.5.0 install --frozen-lockfile", { stdio: "inherit" });
  writeFileSync(STAMP, lock);
}
