import { existsSync, mkdirSync, realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { applyEdits, createScanner, findNodeAtLocation, modify, type Node, parseTree } from "jsonc-parser";
import { Refusal } from "../text/errors.ts";
import { readJsonc } from "./jsonc.ts";

/** Sets the value at a path, or with no value removes it. */
export interface JsoncEdit {
  path: (string | number)[];
  value?: unknown;
}

/** The text with these edits made. Comments, and the layout of all else, stay. */
export function editJsonc(text: string, edits: readonly JsoncEdit[]): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const formattingOptions = { eol, insertSpaces: indent[0] === " ", tabSize: indent.length };
  // A key added at the end would take over the comment that follows the last one.
  const getInsertionIndex = (keys: string[]): number => Number(keys[0] === "$schema");
  return edits.reduce(
    (edited, { path, value }) =>
      value === undefined
        ? remove(edited, path)
        : applyEdits(edited, modify(edited, path, value, { formattingOptions, getInsertionIndex })),
    text,
  );
}

/** The library's own removal takes the neighbouring comments along. */
function remove(text: string, path: JsoncEdit["path"]): string {
  const root = parseTree(text);
  const found = root && findNodeAtLocation(root, path);
  if (!found) return text;
  const node = found.parent?.type === "property" ? found.parent : found;
  const commaAfter = (before: Node | undefined): number | undefined => {
    const scanner = createScanner(text, true);
    scanner.setPosition(before ? before.offset + before.length : text.length);
    scanner.scan();
    return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
  };
  const siblings = node.parent?.children ?? [];
  const comma = commaAfter(node) ?? commaAfter(siblings[siblings.indexOf(node) - 1]);
  const cut = (piece: string, at: number): string =>
    comma === undefined || comma < at ? piece : piece.slice(0, comma - at) + piece.slice(comma - at + 1);
  const end = node.offset + node.length;
  const [head, rest] = [cut(text.slice(0, node.offset), 0), cut(text.slice(end), end)];
  return (/^[ \t]*\r?\n/.test(rest) ? head.replace(/\r?\n[ \t]*$/, "") : head) + rest;
}

/** Writes a file in one step, through any link to it and keeping its mode, or creates it. */
export function replaceFile(path: string, content: string): void {
  const exists = existsSync(path);
  const target = exists ? realpathSync(path) : path;
  const draft = `${target}.${process.pid}.tmp`;
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(draft, content, { mode: exists ? statSync(target).mode : 0o600 });
  renameSync(draft, target);
}

/** Edits a file, or creates it. One that does not parse is refused. */
export function editJsoncFile(path: string, edits: readonly JsoncEdit[]): void {
  const file = readJsonc(path);
  if (file?.error) throw new Refusal(`${file.error}. Fix that first.`);
  replaceFile(path, editJsonc(file?.text || "{}\n", edits));
}
