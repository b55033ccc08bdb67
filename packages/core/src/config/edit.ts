import {
  appendFileSync,
  chmodSync,
  mkdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { applyEdits, createScanner, findNodeAtLocation, modify, type Node, parseTree } from "jsonc-parser";
import { InputError, messageOf } from "../basics/errors.ts";
import { readJsonc, withoutBom } from "./jsonc.ts";
import { commentsIn, eolOf, rewriteValue, textOf } from "./rewrite-value.ts";
import { spellWithoutSecrets } from "./secret.ts";

/** Sets the value at a path, or with no value removes it. */
export interface JsoncEdit {
  path: (string | number)[];
  value?: unknown;
}

/** The text with these edits made. Comments, and the layout of all else, stay. */
export function editJsonc(text: string, edits: readonly JsoncEdit[]): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const eol = eolOf(text);
  const formattingOptions = { eol, insertSpaces: indent[0] === " ", tabSize: indent.length };
  // A key added at the end would take over the comment that follows the last one.
  const getInsertionIndex = (keys: string[]): number => Number(keys[0] === "$schema");
  let json = withoutBom(text);
  const byteOrderMark = text.slice(0, text.length - json.length);
  for (const { path, value } of edits) {
    const root = parseTree(json);
    const node = root && findNodeAtLocation(root, path);
    if (value === undefined) json = node ? remove(json, node, eol) : json;
    else if (node && commentsIn(textOf(json, node)).length > 0) {
      json = applyEdits(json, [{ offset: node.offset, length: node.length, content: rewriteValue(json, node, value) }]);
    } else json = applyEdits(json, modify(json, path, value, { formattingOptions, getInsertionIndex }));
  }
  return byteOrderMark + json;
}

/** The library's own removal takes along the comments in and around the value. */
function remove(text: string, found: Node, eol: string): string {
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
  const head = cut(text.slice(0, node.offset), 0);
  const rest = cut(text.slice(end), end);
  const newLine = eol + /[ \t]*$/.exec(head.slice(head.lastIndexOf("\n")))?.[0];
  const kept =
    head +
    commentsIn(textOf(text, node))
      .map((comment) => comment + newLine)
      .join("");
  return (/^[ \t]*\r?\n/.test(rest) ? kept.replace(/\r?\n[ \t]*$/, "") : kept) + rest;
}

/** Writes a file in one step, through any link to it and keeping its mode, or creates it. */
export function replaceFile(path: string, content: string | Uint8Array): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // Renaming alone would replace a read-only file, and a link whose target is yet to be made.
  appendFileSync(path, "", { mode: 0o600 });
  const target = realpathSync(path);
  const draft = `${target}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, content, { mode: 0o600 });
    chmodSync(draft, statSync(target).mode);
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Of a key that stands twice, readers take the last and an edit would change the first. */
function repeatedKey(text: string, edits: readonly JsoncEdit[]): string | number | undefined {
  const root = parseTree(withoutBom(text));
  const isRepeated = (key: string | number, depth: number, path: JsoncEdit["path"]): boolean => {
    const members = (root && findNodeAtLocation(root, path.slice(0, depth)))?.children ?? [];
    return members.filter(({ type, children }) => type === "property" && children?.[0]?.value === key).length > 1;
  };
  return edits.flatMap(({ path }) => path.filter(isRepeated))[0];
}

/** Edits a file, or creates it, and returns its text. One that does not parse is refused. */
export function editJsoncFile(path: string, edits: readonly JsoncEdit[]): { before: string; after: string } {
  const { text: before = "{}\n", error } = readJsonc(path) ?? {};
  if (error) throw new InputError(`${error}. Fix that first.`);
  const repeated = repeatedKey(before, edits);
  if (repeated) throw new InputError(`${path} has "${repeated}" twice. Keep one first.`);
  const after = editJsonc(before, edits);
  try {
    if (after !== before) replaceFile(path, after);
  } catch (error) {
    const wanted = edits.map(({ path, value }) => {
      const key = path.filter((name) => name !== -1).join(".");
      return `${spellWithoutSecrets(key, value) ?? "nothing"} in "${key}"`;
    });
    throw new InputError(
      `${path} cannot be written (${messageOf(error)}). Put this in it yourself: ${wanted.join(", ")}`,
    );
  }
  return { before, after };
}
