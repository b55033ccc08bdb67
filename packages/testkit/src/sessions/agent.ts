/** Plays a session's agent, which reads a file again when text that it is about to edit has left the prompt. */

import { type Folder, playCall } from "@magic-context/replay";
import { PI_TOOLS } from "../../../pi/src/host-tools.ts";
import { stringsIn } from "../provider/request.ts";
import type { Call, Script, Step } from "../provider/script.ts";
import type { Turn } from "./session.ts";

/** The share of an edit's old lines that the agent must be able to see. */
const GROUNDED_SHARE = 0.9;
const MIN_LINE_LENGTH = 12;
const LINES_AROUND = 60;

const linesOf = (text: string): string[] =>
  [...new Set(text.split("\n").map((line) => line.trim()))].filter((line) => line.length >= MIN_LINE_LENGTH);

export class PlayingAgent implements Script {
  /** Edits of text that the agent had seen. */
  edits = 0;
  /** Those of them that needed a read first. */
  rereads = 0;
  #queue: Step[] = [];
  #hasCheckedNext = false;
  #seen: string[] = [];
  #folder: Folder | undefined;

  /** With a `folder`, its files follow the calls that are played. */
  constructor(folder?: Folder) {
    this.#folder = folder;
  }

  get pending(): number {
    return this.#queue.length;
  }

  begin(turn: Turn): void {
    this.#queue = [...turn.steps];
    this.#hasCheckedNext = false;
    this.#seen.push(turn.user);
  }

  next(prompt: string): Step {
    const step = this.#queue[0] ?? { text: "Done." };
    const { text = "", calls = [] } = step;
    const reads = this.#hasCheckedNext ? [] : calls.flatMap((call) => this.#rereadFor(call, prompt) ?? []);
    this.#hasCheckedNext = reads.length > 0;
    if (reads.length) return { calls: reads };

    this.#queue.shift();
    for (const { name, args, output = "", isError } of calls) {
      if (this.#folder && !isError) playCall(this.#folder, { id: "", name, input: args }, output, PI_TOOLS);
    }
    this.#seen.push(text, ...calls.flatMap(({ args, output = "" }) => [stringsIn(args).join("\n"), output]));
    return step;
  }

  #readAround(path: string, oldText: string): Call | undefined {
    const text = this.#folder?.read(path);
    if (!text?.includes(oldText)) return undefined;
    const firstLine = text.slice(0, text.indexOf(oldText)).split("\n").length;
    const offset = Math.max(1, firstLine - LINES_AROUND);
    const lines = text.split("\n").slice(offset - 1, firstLine + oldText.split("\n").length + LINES_AROUND);
    const output = `${lines.join("\n")}\n\n[Use offset=${offset + lines.length} to continue.]`;
    return { name: "read", args: { path, offset, limit: lines.length }, output };
  }

  #rereadFor({ name, args }: Call, prompt: string): Call | undefined {
    const needed = name === "edit" ? linesOf(String(args.oldText ?? "")) : [];
    const isEnough = (count: number): boolean => count >= GROUNDED_SHARE * needed.length;
    const known = needed.filter((line) => this.#seen.some((text) => text.includes(line)));
    if (!needed.length || !isEnough(known.length)) return undefined;
    this.edits++;
    const missing = needed.filter((line) => !prompt.includes(line));
    if (isEnough(needed.length - missing.length)) return undefined;

    this.rereads++;
    const around = this.#readAround(String(args.path), String(args.oldText));
    if (around) return around;
    const overlap = (text: string): number => missing.filter((line) => text.includes(line)).length;
    const source = this.#seen.reduce((best, text) => (overlap(text) >= overlap(best) ? text : best));
    const output = [source, ...missing.filter((line) => !source.includes(line))].join("\n");
    // A ranged read, since a recorded session cannot supply the whole file as it then stood.
    return {
      name: "read",
      args: { path: args.path, offset: 2 + this.rereads, limit: output.split("\n").length },
      output,
    };
  }
}
