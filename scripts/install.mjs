// Installs the workspace with Bun. It runs on bare Node 20.
//
//   node scripts/install.mjs             brings all that development needs, Bun and Node 24 included
//   node scripts/install.mjs --release   brings only the libraries that are bundled, and builds
//
// Before npm builds a git dependency, it installs all that it can see in the clone, which would be the test hosts too.
// So it sees nothing. The tools are listed in packages/toolchain, not at the root, and the second pattern under
// "workspaces" hides every package from npm but none from Bun, which does not know `[[:alpha:]]`.
import { execSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

/** A copy of the lock file as it was at the last full install. */
const INSTALLED_LOCK = "node_modules/.installed.lock";

const { env } = process;

/** After each install Bun runs our `prepare` script, which is this file, and must not start another install. */
function isRunByBunInstall() {
  // Under npx Bun keeps npm's user agent, so the installs that we start carry a mark of our own.
  if (env.MAGIC_CONTEXT_INSTALLING) return true;
  return env.npm_lifecycle_event === "prepare" && env.npm_config_user_agent?.startsWith("bun/");
}

function wouldLinkToTemporaryClone() {
  const isGitInstall = Boolean(env._PACOTE_NO_PREPARE_);
  return isGitInstall && env.npm_config_global === "true" && env.npm_config_install_links !== "true";
}

function bun(command) {
  execSync(`npx -y bun@1.5.0 ${command}`, {
    env: {
      ...env,
      MAGIC_CONTEXT_INSTALLING: "1",
      // The flags of an outer `npm install --global` or `npm pack --dry-run` reach us as variables, and so does our
      // own .npmrc. Under any of these npx would not fetch Bun.
      npm_config_global: "false",
      npm_config_dry_run: "false",
      npm_config_package_lock_only: "false",
    },
    // Standard output belongs to npm, which prints a tarball's name there.
    stdio: ["ignore", process.stderr, process.stderr],
  });
}

function installEverything() {
  const lock = readFileSync("bun.lock", "utf8");
  if (existsSync(INSTALLED_LOCK) && readFileSync(INSTALLED_LOCK, "utf8") === lock) return;
  bun("install --frozen-lockfile");
  writeFileSync(INSTALLED_LOCK, lock);
}

/** These are each package's `dependencies`. Hoisting also links the workspaces that are named as `devDependencies`. */
function installBundledLibraries() {
  bun("install --frozen-lockfile --production --ignore-scripts --linker hoisted");
}

function buildRelease() {
  // A developer's clone keeps its tools.
  if (existsSync("node_modules/vitest")) installEverything();
  else installBundledLibraries();
  bun("scripts/build.ts --clean");
}

if (isRunByBunInstall()) process.exit(0);
if (wouldLinkToTemporaryClone()) {
  console.error("npm would link to a temporary clone, and then delete it. Add --install-links to the command.");
  process.exit(1);
}
if (process.argv.includes("--release")) buildRelease();
else installEverything();
