/** Changes files behind the agent's back, as a shell, a formatter or the user would, and checks what the prompt shows. */
import assert from "node:assert/strict";
import type { Message, Prompt } from "@magic-context/core";
import { fullText } from "@magic-context/core/history";
import type { Folder } from "@magic-context/replay";
import type { Random } from "../sessions/random.ts";
import type { FakeCall } from "./fake-host.ts";

/** The lines of each `<ctx-file>`, by its path and their numbers. */
export function copiesIn(text: string): Map<string, Map<number, string>> {
  const copies = new Map<string, Map<number, string>>();
  for (const [, path = "", body = ""] of text.matchAll(/<ctx-file path="([^"]+)"[^>]*>\n(.*?)\n<\/ctx-file>/gs)) {
    assert.ok(!copies.has(path), `${path} is shown twice`);
    const lines = new Map<number, string>();
    let number = 0;
    for (const line of body.split("\n")) {
      if (line.startsWith("⋮")) number = Number(/lines (\d+)/.exec(line)?.[1]);
      else lines.set(number++, line);
    }
    copies.set(path, lines);
  }
  return copies;
}

export class Meddler {
  checkedLines = 0;
  #folder: Folder;
  #random: Random;
  #paths = new Set<string>();
  #lastRecords = "";
  #justChanged: string | undefined;

  constructor(folder: Folder, random: Random) {
    this.#folder = folder;
    this.#random = random;
  }

  /** A scripted call, with the result that it has now that files have changed. */
  run(call: FakeCall): FakeCall {
    const { path, offset = 1, limit = Infinity, oldText } = Object(call.args);
    if (!path) return call;
    this.#paths.add(path);
    const text = this.#folder.read(path);
    if (call.name === "edit" && !text?.includes(oldText)) return { ...call, output: "Not found.", isError: true };
    if (call.name !== "read" || text === undefined) return call;
    const lines = text.split("\n");
    const more = offset - 1 + limit < lines.length ? `\n\n[Use offset=${offset + limit} to continue.]` : "";
    return {
      ...call,
      output: lines.slice(offset - 1, offset - 1 + limit).join("\n") + more || "Past the end.",
      isError: offset > lines.length,
    };
  }

  meddle(): void {
    if (this.#paths.size === 0) return;
    const path = this.#random.pick([...this.#paths].slice(-5));
    const before = this.#folder.read(path);
    if (before === undefined) return;
    const lines = before.split("\n");
    const at = this.#random.int(0, lines.length - 1);
    const after = this.#random.pick([
      before.replace(/\d+/g, (number) => String(Number(number) + 1)),
      before.replaceAll('"', "'").replaceAll("  ", "\t"),
      lines.toSpliced(at, this.#random.int(0, 20), `// changed by hand, ${this.#random.hex(6)}`).join("\n"),
      undefined,
    ]);
    if (after === before) return;
    if (after === undefined) this.#folder.write(`${path}.moved`, before);
    this.#folder.write(path, after);
    this.#justChanged = path;
  }

  /** A fold shows the disk's lines under their numbers. Until the next, the tail accounts for any difference. */
  check({ records, tail, folded }: Prompt<Message>): void {
    const text = records.map((record) => record.text).join("\n");
    const names = (path: string, messages: readonly Message[]): boolean =>
      messages.some((message) => fullText(message).includes(path));
    for (const [path, lines] of copiesIn(text)) {
      const onDisk = this.#folder.read(path)?.split("\n") ?? [];
      const stale = [...lines].filter(([number, line]) => onDisk[number - 1] !== line);
      this.checkedLines += lines.size;
      assert.ok(stale.length === 0 || (!folded && names(path, tail)), `${path} has stale lines: ${stale[0]}`);
      if (path !== this.#justChanged || text !== this.#lastRecords || folded) continue;
      const note =
        tail
          .findLast(({ foreign }) => !foreign)
          ?.text.split("<ctx-note>")
          .slice(1)
          .join() ?? "";
      assert.ok(note.includes(path), `nothing says that ${path} has changed`);
    }
    this.#lastRecords = text;
    this.#justChanged = undefined;
  }
}
