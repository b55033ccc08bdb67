// The line in a shell's start-up file that gives `magic-context codex` a short name.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { homeDir, replaceFile } from "@magic-context/core/settings";

/** Not `codex`, which stays as it was. */
export const ALIAS = "mcodex";
const MARK = "# added by magic-context setup";

const START_UP_FILES: Record<string, () => string> = {
  bash: () => join(homeDir(), process.platform === "darwin" ? ".bash_profile" : ".bashrc"),
  zsh: () => join(process.env.ZDOTDIR || homeDir(), ".zshrc"),
  fish: () => join(process.env.XDG_CONFIG_HOME || join(homeDir(), ".config"), "fish", "config.fish"),
};

/** Undefined for a shell whose aliases we cannot write. */
export const startUpFile = (): string | undefined => START_UP_FILES[basename(process.env.SHELL ?? "")]?.();

const textOf = (file: string): string => (existsSync(file) ? readFileSync(file, "utf8") : "");
const OUR_LINE = new RegExp(`(?:^|\\n)alias ${ALIAS}=.* ${MARK}(?=\\r?\\n|$)`);

/** Backslashes stand outside the quotes, where bash, zsh and fish read them alike. */
const quoted = (word: string): string => `'${word.replace(/['\\]/g, "'\\$&'")}'`;

export const filesWithAlias = (): string[] =>
  Object.values(START_UP_FILES)
    .map((path) => path())
    .filter((file) => OUR_LINE.test(textOf(file)));

/** Returns a line for each change. An alias or function of that name that the user wrote is left in charge. */
export function addAlias(file: string, program: string): string[] {
  const before = textOf(file);
  const line = `alias ${ALIAS}=${quoted(`node ${quoted(program)} codex`)} ${MARK}`;
  const others = before.replace(OUR_LINE, "");
  if (before.includes(line)) return [];
  if (new RegExp(`^\\s*(?:alias |function )?${ALIAS}\\b`, "m").test(others))
    return [`${file} has its own ${ALIAS}, which stays.`];
  // The line brings its own line end, so that taking it out leaves the very same bytes.
  const ending = others === "" || others.endsWith("\n") ? "\n" : "";
  replaceFile(file, [others.replace(/\n$/, ""), line].filter(Boolean).join("\n") + ending);
  return [`Added the alias ${ALIAS} to ${file}`];
}

export function removeAlias(): string[] {
  return filesWithAlias().map((file) => {
    const rest = textOf(file).replace(OUR_LINE, "");
    if (rest === "\n") rmSync(file);
    else replaceFile(file, rest);
    return `Took the alias ${ALIAS} out of ${file}`;
  });
}
