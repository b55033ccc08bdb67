// Runs before `npm test`, and gets each missing program that it can. It needs no root, and writes only in node_modules.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { brotliDecompressSync } from "node:zlib";
import { messageOf } from "@magic-context/core/display";
import { writeScript } from "../hosts/base.ts";
import { CHROMIUM, findProgram, folderOf, ownCopyOf, type Program, TMUX } from "./programs.ts";

/** Fills an empty folder so that `ownCopyOf` the program is there, or throws. */
type Source = (folder: string) => void;

const STEP_LIMIT_MS = 180_000;

const run = (cwd: string, command: string, args: string[], input?: Buffer): string =>
  execFileSync(command, args, { cwd, input, encoding: "utf8", stdio: "pipe", timeout: STEP_LIMIT_MS });

/** A headless build for Linux x64, which comes with the libraries and the font that a bare system lacks. */
function chromiumFromNpm(folder: string): void {
  const archives = fileURLToPath(new URL("../bin", import.meta.resolve("@sparticuz/chromium")));
  const inflate = (name: string): Buffer => brotliDecompressSync(readFileSync(join(archives, `${name}.br`)));
  writeFileSync(join(folder, "chromium"), inflate("chromium"), { mode: 0o755 });
  for (const name of ["al2023.tar", "fonts.tar", "swiftshader.tar"]) run(folder, "tar", ["-xf", "-"], inflate(name));
  writeFileSync(join(folder, "fonts.conf"), '<fontconfig><dir prefix="relative">fonts</dir></fontconfig>');
  const variables = [`LD_LIBRARY_PATH=${join(folder, "lib")}`, `FONTCONFIG_PATH=${folder}`];
  writeScript(ownCopyOf(CHROMIUM), ["/usr/bin/env", ...variables, join(folder, "chromium")]);
}

function tmuxFromCondaForge(folder: string): void {
  const prefix = join(folder, "environment");
  run(folder, "micromamba", ["create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", "tmux"]);
  writeScript(ownCopyOf(TMUX), [join(prefix, "bin/tmux")]);
}

/** Unpacks, without installing them, the packages that `apt-get install` would add. */
function tmuxFromDebian(folder: string): void {
  const plan = run(folder, "apt-get", ["install", "--simulate", "--reinstall", "--no-install-recommends", "tmux"]);
  run(folder, "apt-get", ["download", ...(plan.match(/(?<=^Inst )\S+/gm) ?? [])]);
  for (const file of readdirSync(folder)) run(folder, "dpkg", ["--extract", file, "."]);
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" });
  const libraryFolders = files.filter((file) => file.includes(".so.")).map((file) => join(folder, dirname(file)));
  const libraryPath = [...new Set(libraryFolders)].join(":");
  writeScript(ownCopyOf(TMUX), ["/usr/bin/env", `LD_LIBRARY_PATH=${libraryPath}`, join(folder, "usr/bin/tmux")]);
}

/** To be on the PATH is not enough: Ubuntu's `chromium-browser` may only say how to install a snap. */
function works(program: Program): boolean {
  const path = findProgram(program);
  return path !== undefined && spawnSync(path, [program.versionFlag], { timeout: STEP_LIMIT_MS }).status === 0;
}

function getIfMissing(program: Program, sources: Record<string, Source>): void {
  const folder = folderOf(program);
  if (works(program)) return;
  for (const [origin, fill] of Object.entries(sources)) {
    try {
      rmSync(folder, { recursive: true, force: true });
      mkdirSync(folder, { recursive: true });
      fill(folder);
      if (!works(program)) throw new Error("it does not run on this system");
      console.log(`Got ${program.name} from ${origin}, for the tests.`);
      return;
    } catch (error) {
      console.log(`Could not get ${program.name} from ${origin}: ${messageOf(error).trim().split("\n").at(-1)}`);
    }
  }
  rmSync(folder, { recursive: true, force: true });
}

getIfMissing(CHROMIUM, { npm: chromiumFromNpm });
getIfMissing(TMUX, { "the system's packages": tmuxFromDebian, "conda-forge": tmuxFromCondaForge });
