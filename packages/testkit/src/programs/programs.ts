/** The programs that some tests need beside Node, and where they are found. */
import { join } from "node:path";
import which from "which";
import { REPOSITORY } from "../hosts/products.ts";

export interface Program {
  /** Also the tag of the tests that need it. */
  name: string;
  /** Names on the PATH, or whole paths. Any of them will do. */
  commands: string[];
  versionFlag: string;
  installCommand: string;
}

const isMac = process.platform === "darwin";

export const CHROMIUM: Program = {
  name: "chromium",
  commands: [
    "chromium",
    "google-chrome",
    "microsoft-edge",
    "chromium-browser",
    ...["Chromium", "Google Chrome", "Microsoft Edge"].map((app) => `/Applications/${app}.app/Contents/MacOS/${app}`),
  ],
  versionFlag: "--version",
  installCommand: isMac ? "brew install --cask google-chrome" : "sudo apt-get install chromium",
};

export const TMUX: Program = {
  name: "tmux",
  commands: ["tmux"],
  versionFlag: "-V",
  installCommand: isMac ? "brew install tmux" : "sudo apt-get install tmux",
};

export const PROGRAMS = [CHROMIUM, TMUX];

/** Where `npm test` puts a program that it had to get. */
export const folderOf = ({ name }: Program): string => join(REPOSITORY, "node_modules/.cache/test-programs", name);
export const ownCopyOf = (program: Program): string => join(folderOf(program), "bin", program.name);

/** Our own copy comes first, since there is one only where no installed program would run. */
export function findProgram(program: Program): string | undefined {
  const paths = [ownCopyOf(program), ...program.commands].map((command) => which.sync(command, { nothrow: true }));
  return paths.find(Boolean) ?? undefined;
}

export const missingMessage = ({ name, installCommand }: Program): string =>
  `${name} is not installed. Add it with: ${installCommand}`;

export function pathOf(program: Program): string {
  const path = findProgram(program);
  if (!path) throw new Error(missingMessage(program));
  return path;
}
