/** Spells a script's calls as Codex's own. No command runs: the shell replays its output. Patches really apply. */
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { ToolSpec } from "../provider/request.ts";
import { type Call, REPLAYED_TOOLS } from "../provider/script.ts";
import { folderAt } from "../sessions/folder.ts";
import { writeFile } from "./base.ts";

/** Bash reads this before its command, which it then never reaches. Of two calls with one command, each gets its own output. */
const REPLAY = `for file in ~/replay/*.command; do
  [ "$(<"$file")" = "$BASH_EXECUTION_STRING" ] && mv "$file" "$file.done" 2>/dev/null || continue
  cat "$file.output"
  [ ! -e "$file.fails" ]
  exit
done
echo "No such command was scripted."
exit 127
`;

/** For BASH_ENV to name. Where bash takes itself for a remote shell it reads this very file in any case. */
export const replayFileIn = (home: string): string => join(home, ".bashrc");

export function commandOf({ name, args: { command, path, offset, limit } }: Call): string {
  if (name === "bash") return String(command).trimEnd();
  const first = Number(offset ?? 1);
  return offset || limit ? `sed -n '${first},${limit ? first + Number(limit) - 1 : "$"}p' ${path}` : `cat ${path}`;
}

const signed = (sign: string, text: string): string[] =>
  text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => sign + line);

export class CodexTools {
  #folder: string;
  #project: string;
  #count: number;

  constructor(home: string, project: string) {
    this.#folder = join(home, "replay");
    this.#project = project;
    writeFile(replayFileIn(home), REPLAY);
    mkdirSync(this.#folder, { recursive: true });
    this.#count = readdirSync(this.#folder).length;
  }

  readonly spell = (call: Call, tools: readonly ToolSpec[]): Call => {
    if (!REPLAYED_TOOLS.includes(call.name)) return call;
    const isPatch = call.name === "edit" || call.name === "write";
    const [name, input] = isPatch ? ["apply_patch", this.#patchOf(call)] : ["exec_command", this.#replayed(call)];
    if (tools.some((tool) => tool.name === name)) return { name, args: typeof input === "string" ? { input } : input };
    const result = `await tools.${name}(${JSON.stringify(input)})`;
    // Models print a result both whole and by its output alone.
    return { name: "exec", args: { input: call.name === "read" ? `text((${result}).output);` : `text(${result});` } };
  };

  #replayed(call: Call): { cmd: string; shell: string } {
    const file = join(this.#folder, `${String(this.#count++).padStart(8, "0")}.command`);
    writeFile(`${file}.output`, call.output ?? "");
    if (call.isError) writeFile(`${file}.fails`, "");
    writeFile(file, commandOf(call));
    return { cmd: commandOf(call), shell: "bash" };
  }

  #patchOf({ name, args }: Call): string {
    const lines = name === "write" ? signed("+", String(args.content)) : this.#hunkOf(args);
    return [
      "*** Begin Patch",
      `*** ${name === "write" ? "Add" : "Update"} File: ${args.path}`,
      ...lines,
      "*** End Patch",
    ].join("\n");
  }

  /** A playing agent has made its edit on disk already, so that is taken back for the patch to make. */
  #hunkOf(args: Call["args"]): string[] {
    const [path = "", oldText = "", newText = ""] = [args.path, args.oldText, args.newText].map(String);
    const folder = folderAt(this.#project);
    const now = folder.read(path) ?? "";
    const before = now.replace(newText, () => oldText);
    if (before !== now) folder.write(path, before);
    // A patch is of whole lines.
    const at = Math.max(0, before.indexOf(oldText));
    const lead = /.*$/.exec(before.slice(0, at))?.[0] ?? "";
    const rest = oldText.endsWith("\n") ? "" : (/^.*/.exec(before.slice(at + oldText.length))?.[0] ?? "");
    return ["@@", ...signed("-", lead + oldText + rest), ...signed("+", lead + newText + rest)];
  }
}
