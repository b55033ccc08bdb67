/** What `setup` changed in each settings file, so that `uninstall` can put back the very same bytes. */
import { existsSync, lstatSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { shortHash } from "@magic-context/core";
import {
  countSyntaxErrors,
  dataDir,
  editJsoncFile,
  type HostName,
  type JsoncEdit,
  readJsonc,
  replaceFile,
} from "@magic-context/core/settings";

/** A host, or the settings that all hosts share. */
export type Owner = HostName | "shared";

/** It holds only the stretch that changed, since the rest of a host's file may hold keys. */
interface Change {
  owner: Owner;
  file: string;
  at: number;
  removed: string;
  added: string;
  hashAfter: string;
  /** The file, or the topmost of its folders, if the change brought that into being. */
  created?: string;
}

/** OpenCode adds a `$schema` by itself to any file that it reads. */
const HOLDS_NOTHING = /^\{\s*(?:"\$schema":\s*"[^"]*",?\s*)?\}\s*$/;

const receiptPath = (): string => join(dataDir(), "setup.json");
const readChanges = (): Change[] => (readJsonc(receiptPath())?.value.changes as Change[] | undefined) ?? [];

function writeChanges(changes: readonly Change[]): void {
  if (changes.length === 0) rmSync(receiptPath(), { force: true });
  else replaceFile(receiptPath(), JSON.stringify({ changes }, null, 2));
}

function difference(before: string, after: string): Pick<Change, "at" | "removed" | "added"> {
  const shortest = Math.min(before.length, after.length);
  let at = 0;
  let tail = 0;
  while (at < shortest && before[at] === after[at]) at++;
  while (at + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return { at, removed: before.slice(at, before.length - tail), added: after.slice(at, after.length - tail) };
}

const firstMissing = (path: string): string => (existsSync(dirname(path)) ? path : firstMissing(dirname(path)));

/** Edits or creates a JSONC file. Returns whether anything changed. */
export function editRecorded(owner: Owner, file: string, edits: readonly JsoncEdit[]): boolean {
  const created = existsSync(file) ? undefined : firstMissing(file);
  const { before, after } = editJsoncFile(file, edits);
  if (after === before) return false;
  writeChanges([...readChanges(), { owner, file, ...difference(before, after), hashAfter: shortHash(after), created }]);
  return true;
}

/** In a file that has changed since, only a stretch that names us and still stands as written is put back. */
function placeOf({ at, added, hashAfter }: Change, text: string): number | undefined {
  if (shortHash(text) === hashAfter) return at;
  return added.includes("magic-context") && text.split(added).length === 2 ? text.indexOf(added) : undefined;
}

/** Removes `folder` and those above it up to `top`, as long as they are empty. */
export function removeEmptyFolders(folder: string, top: string): void {
  try {
    for (let path = folder; path.startsWith(top); path = dirname(path)) rmdirSync(path);
  } catch {
    // It is gone, or holds something.
  }
}

/** Returns whether anything was put back. */
function undo(change: Change): boolean {
  const { file, removed, added, created } = change;
  const text = existsSync(file) ? readFileSync(file, "utf8") : "";
  const at = placeOf(change, text);
  if (at === undefined) return false;
  const restored = text.slice(0, at) + removed + text.slice(at + added.length);
  // What has been written since may lean on the stretch, as a comma before it does.
  const isBroken = countSyntaxErrors(restored, file) > countSyntaxErrors(text, file);
  if (isBroken && shortHash(text) !== change.hashAfter) return false;
  if (created && HOLDS_NOTHING.test(restored) && !lstatSync(file).isSymbolicLink()) {
    rmSync(file);
    removeEmptyFolders(dirname(file), created);
  } else replaceFile(file, restored);
  return true;
}

/** Returns a line for each file. */
export function undoRecorded(owner: Owner): string[] {
  const changes = readChanges();
  const undone = changes.toReversed().filter((change) => change.owner === owner && undo(change));
  writeChanges(changes.filter((change) => change.owner !== owner));
  const files = new Set(undone.map(({ file }) => file));
  return [...files].map((file) => (existsSync(file) ? `Took setup's changes out of ${file}` : `Removed ${file}`));
}
