// What has become of each file that the session has touched, by the disk and git. Summaries are weakest at this.
import { basename, matchesGlob } from "node:path";
import { type Entry, stepEnd } from "../conversation/entry.ts";
import type { Exchange } from "../exchanges/actions.ts";
import { listFiles } from "../exchanges/file-work.ts";
import { pathsMovedBy } from "../exchanges/shell.ts";
import { agrees, bare, lookUp, shareHeld } from "./places.ts";
import { type Files, type FileText, isText, nameOf, type Uncommitted } from "./port.ts";
import { isChange, type Touch } from "./touches.ts";

/** In the order in which they are shown. */
const LABELS = {
  new: "New, uncommitted",
  changed: "Changed, uncommitted",
  movedUncommitted: "Moved, uncommitted",
  deletedUncommitted: "Deleted, uncommitted",
  committed: "Edited, with nothing uncommitted",
  edited: "Written or edited",
  undone: "Edits undone since (reverted, stashed or on another branch)",
  drifted: "Changed by a command, a script or the user after your last read or edit (any copy below is current)",
  moved: "Moved",
  deleted: "Deleted",
  read: "Read",
} as const;
type Fate = keyof typeof LABELS;

/** Each list has the file that was touched last first. */
export type Ledger = Map<Fate, string[]>;

/** A file's time and a message's are read from different clocks. */
const TIME_SLACK_MS = 50;
const MOST_FILES = 60;
const MOST_MOVE_CANDIDATES = 40;
/** A file that holds this share of a vanished file's lines is that file. */
const SAME_FILE_SHARE = 0.7;

export interface Evidence {
  touched: ReadonlyMap<string, Touch[]>;
  exchanges: readonly Exchange[];
  path: readonly Entry[];
  files: Files;
  directory: string;
}

/** The text that an edit replaced is in the file again. What it only added to proves nothing, since that never left. */
function isBack(text: string, { replacement }: Touch): boolean {
  const [before, after] = [bare(replacement?.oldText ?? ""), bare(replacement?.newText ?? "")];
  return !after.includes(before) && text.includes(before) && (before.includes(after) || !text.includes(after));
}

/**
 * The agent's last change is not in the file, and text that it had replaced or seen before is back. That the change is
 * missing is not enough: a command may have reworded it.
 */
function isUndone(file: FileText, touches: readonly Touch[]): boolean {
  const last = touches.findLast(isChange);
  if (!last || (agrees(file, last) && !last.replacement?.oldText.includes(last.replacement.newText))) return false;
  const text = bare(file.text);
  if (isBack(text, last)) return true;
  if (text.includes(bare(last.excerpt().text))) return false;
  const replaced = bare(last.replacement?.oldText ?? "");
  return touches.slice(0, touches.indexOf(last)).some((touch) => {
    if (touch.excerpt().isWhole) return agrees(file, touch);
    const shown = bare(touch.excerpt().text);
    if (touch.kind === "read") return replaced !== "" && shown.slice(1, -1).includes(replaced) && text.includes(shown);
    return (shown.includes(replaced) || replaced.includes(shown)) && isBack(text, touch);
  });
}

function hasDrifted(file: FileText, touches: readonly Touch[], path: readonly Entry[]): boolean {
  const last = touches.at(-1) as Touch;
  if (!agrees(file, last)) return true;
  // A read or edit of some lines says nothing of the others, but the file's time does.
  const nextStep = path[stepEnd(path, last.result.tag)];
  return !last.excerpt().isWhole && file.changedAt > (nextStep?.row.time ?? Infinity) + TIME_SLACK_MS;
}

/** Where one `mv` may have put a file: it may rename the file or a folder that holds it, or move either into another. */
function targetsOf(name: string, paths: readonly string[], directory: string): string[] {
  const target = paths.at(-1) ?? "";
  return paths.slice(0, -1).flatMap((path) => {
    const source = nameOf(path, directory);
    const isFolder = name.startsWith(`${source}/`);
    if (!isFolder && source !== name && !matchesGlob(name, source)) return [];
    const inside = isFolder ? name.slice(source.length) : "";
    const intoFolder = `${target}/${basename(isFolder ? source : name)}${inside}`;
    return [target + inside, intoFolder].map((other) => nameOf(other, directory));
  });
}

/** Where a file that is no longer there has gone. */
export function destinationOf(name: string, evidence: Evidence, changes: readonly Uncommitted[]): string | undefined {
  const { touched, exchanges, files, directory } = evidence;
  const touches = touched.get(name) ?? [];
  const stated = touches.at(-1)?.movedTo ?? changes.find(({ from }) => from === name)?.name;
  if (stated && files.look(stated) !== "missing") return stated;
  const firstTag = touches[0]?.step.tag ?? 0;
  const commands = exchanges.flatMap(({ step, actions: [action] }) =>
    step.tag >= firstTag && action?.kind === "shell" ? action.command : [],
  );
  const targets = commands.flatMap(pathsMovedBy).flatMap((paths) => targetsOf(name, paths, directory));
  const seen = touches.findLast(({ kind }) => kind === "read" || kind === "write");
  // The few lines of an edit are too easily reworded to speak against a command.
  const named = seen ? undefined : targets.findLast((other) => isText(files.look(other)));
  const known = seen ?? touches.at(-1);
  if (named || !known) return named;
  // A file that the agent knew before this one is a look-alike.
  const newFiles = changes
    .flatMap((change) => (change.kind === "new" ? change.name : []))
    .filter((other) => (touched.get(other)?.[0]?.step.tag ?? Infinity) >= firstTag);
  return [...targets.reverse(), ...newFiles].slice(0, MOST_MOVE_CANDIDATES).find((other) => {
    const found = files.look(other);
    return isText(found) && shareHeld(found, known.excerpt().text) >= SAME_FILE_SHARE;
  });
}

function fatesOf(
  file: FileText,
  touches: readonly Touch[],
  git: Uncommitted["kind"] | "clean",
  path: readonly Entry[],
): Fate[] {
  const uncommitted: Fate[] = git === "new" || git === "changed" ? [git] : [];
  if (isUndone(file, touches)) return [...uncommitted, "undone"];
  const drifted: Fate[] = hasDrifted(file, touches, path) ? ["drifted"] : [];
  if (uncommitted.length > 0) return [...uncommitted, ...drifted];
  if (touches.some(isChange)) return [git === "clean" ? "committed" : "edited", ...drifted];
  return drifted.length > 0 ? drifted : ["read"];
}

/** For a file that we cannot check, the calls alone speak. */
function fateByCalls(touches: readonly Touch[]): Fate | undefined {
  const last = touches.findLast(({ kind }) => kind !== "print");
  if (!last) return undefined;
  if (last.kind === "delete" || last.kind === "move") return "deleted";
  return touches.some(isChange) ? "edited" : "read";
}

export function ledgerOf(evidence: Evidence): Ledger {
  const { files, path } = evidence;
  const touched = [...evidence.touched]
    .slice(0, MOST_FILES)
    .map(([name, touches]) => ({ name, touches, found: lookUp(files, name, touches) }));
  const changes = files.uncommitted(touched.map(({ name }) => name));
  const stateOf = (name: string): Uncommitted["kind"] | "clean" => {
    if (!changes) return "ignored";
    const own = changes.find((change) => change.name === name)?.kind;
    return own ?? (changes.some((change) => name.startsWith(`${change.name}/`)) ? "ignored" : "clean");
  };
  const ledger: Ledger = new Map();
  const note = (fate: Fate | undefined, text: string): void => {
    if (fate) ledger.set(fate, [...(ledger.get(fate) ?? []), text]);
  };
  const noteGone = (name: string, otherwise: Fate | undefined): void => {
    const to = destinationOf(name, evidence, changes ?? []);
    if (to) note(stateOf(to) === "new" ? "movedUncommitted" : "moved", `${name} → ${to}`);
    else note(stateOf(name) === "deleted" ? "deletedUncommitted" : otherwise, name);
  };

  // If nothing that the agent has touched is here, and no command named it, its tools may run on another machine.
  const isHere = (name: string): boolean =>
    touched.some(({ found }) => isText(found)) ||
    evidence.exchanges.some(
      ({ actions: [action] }) =>
        action?.kind === "shell" && /\b(?:rm|mv) /.test(action.command) && action.command.includes(basename(name)),
    );
  for (const { name, touches, found } of touched) {
    const byCalls = fateByCalls(touches);
    if (isText(found)) for (const fate of fatesOf(found, touches, stateOf(name), path)) note(fate, name);
    else if (found === "missing" && byCalls) noteGone(name, isHere(name) ? "deleted" : byCalls);
    else note(byCalls, name);
  }
  for (const { name, kind, from } of changes ?? []) {
    if (from && !evidence.touched.has(from)) note("movedUncommitted", `${from} → ${name}`);
    else if (from || kind === "ignored" || evidence.touched.has(name)) continue;
    else if (kind === "deleted" && (ledger.get("deletedUncommitted")?.length ?? 0) < MOST_FILES) noteGone(name, kind);
    else note(kind, name);
  }
  const destinations = new Set(ledger.get("movedUncommitted")?.map((move) => move.split(" → ")[1]));
  ledger.set("new", ledger.get("new")?.filter((name) => !destinations.has(name)) ?? []);
  return ledger;
}

export function describeLedger(ledger: Ledger, itemsPerList: number): string {
  return Object.entries(LABELS)
    .flatMap(([fate, label]) =>
      listFiles(label, ledger.get(fate as Fate) ?? [], fate === "read" ? Math.ceil(itemsPerList / 2) : itemsPerList),
    )
    .join("\n");
}
