// Whether the files that a prompt shows have changed behind the model's back.
import type { Sighting, Sightings } from "../conversation/plan.ts";
import { agrees, lookUp } from "./places.ts";
import { type Files, type FileText, type Found, fileText, isText, versionOf } from "./port.ts";
import { isChange, type Touch } from "./touches.ts";

export interface Watch {
  /** Each file's version at the last request, and the version that the last fold copied into the record. */
  seen: Sightings;
  copied: Sightings;
  /** The touches that the tail shows. */
  touched: ReadonlyMap<string, Touch[]>;
  /** The text that was seen, if this process saw it. */
  textOf(version: string): string | undefined;
  /** Where a file that is no longer there has gone, if that is known. */
  destinationOf(name: string): string | undefined;
  files: Files;
  newestTag: number;
}

/** What the agent's own calls make of a text. Undefined if the host matched an edit more loosely than we do. */
function afterChanges(before: string | undefined, changes: readonly Touch[]): string | undefined {
  let text = before;
  for (const change of changes) {
    const { oldText = "", newText = "", everywhere = false } = change.replacement ?? {};
    if (change.kind === "write") text = change.excerpt().text;
    else if (!oldText || !text?.includes(oldText)) text = undefined;
    else if (everywhere) text = text.replaceAll(oldText, () => newText);
    else text = text.indexOf(oldText) === text.lastIndexOf(oldText) ? text.replace(oldText, () => newText) : undefined;
  }
  return text;
}

/** Undefined if the changes cannot be taken back in just one way. */
function beforeChanges(after: string, changes: readonly Touch[]): string | undefined {
  const reversed = changes.toReversed().map((change) => {
    const { oldText = "", newText = "" } = change.replacement ?? {};
    return { ...change, kind: "edit" as const, replacement: { oldText: newText, newText: oldText } };
  });
  return afterChanges(after, reversed);
}

/** Whether the file differs from what the model would expect, given a sighting and its own calls since. */
function isUnexpected(found: Found, sighting: Sighting | undefined, touches: readonly Touch[], watch: Watch): boolean {
  const since = touches.filter(({ result }) => result.tag > (sighting?.tag ?? 0));
  const differs = sighting !== undefined && sighting.version !== versionOf(found);
  const last = since.findLast(({ kind }) => kind !== "print");
  if (!last) return differs;
  if (last.kind === "delete" || last.kind === "move" || found === "closed") return false;
  // A file that we have reported gone was on our disk, so a call that found it again shows that it has gone twice.
  if (found === "missing") return differs || sighting?.shown !== undefined;
  if (!agrees(found, last)) return true;
  if (last.excerpt().isWhole) return false;
  const changes = since.filter(isChange);
  if (changes.length === 0) return differs;
  const seenText = sighting && watch.textOf(sighting.version);
  const expected = afterChanges(seenText, changes);
  if (expected !== undefined) return expected.trimEnd() !== found.text.trimEnd();
  if (!sighting || seenText !== undefined) return false;
  // After a restart only the old text's hash is known, so the edits are taken back to compare with that.
  const before = beforeChanges(found.text, changes);
  return before !== undefined && versionOf(fileText(before, 0)) !== sighting.version;
}

export interface Changes {
  changed: string[];
  gone: string[];
  /** Each as "from → to". */
  moved: string[];
  /** The files that have changed back to the version that the prompt last showed. */
  restored: string[];
  /** The sightings to compare with at the next request. An unchanged one is the same object as before. */
  seen: Sightings;
  texts: FileText[];
}

/** Compares one file with what the model would expect. */
function lookAt(name: string, watch: Watch): { found: Found; sighting: Sighting; isNews: boolean } {
  const touches = watch.touched.get(name) ?? [];
  const last = watch.seen[name];
  const copy = watch.copied[name];
  const lastTag = last?.tag ?? -1;
  const isTouched = touches.some(({ result }) => result.tag > lastTag);
  // Once we know that the agent's tools see another file than we do, only a new touch can change that.
  const found = isTouched || last?.version === "closed" ? lookUp(watch.files, name, touches) : watch.files.look(name);
  const isCopyNewer = copy !== undefined && copy.tag >= lastTag;
  // An outdated read in the tail still misleads, even if the record has a fresh copy of the file.
  const sightings = !isCopyNewer ? [last] : touches.length > 0 ? [copy, last] : [copy];
  const isNews = sightings.some((sighting) => isUnexpected(found, sighting, touches, watch));
  const version = versionOf(found);
  if (last?.version === version && !isTouched && (copy?.tag ?? 0) <= lastTag) return { found, sighting: last, isNews };

  const before = isCopyNewer && touches.length === 0 ? copy : last;
  const shown = isTouched ? "" : (before?.shown ?? before?.version);
  const sighting = { version, tag: watch.newestTag, shown: isNews ? shown : undefined, movedFrom: last?.movedFrom };
  return { found, sighting, isNews };
}

export function changesIn(watch: Watch): Changes {
  const changes: Changes = { changed: [], gone: [], moved: [], restored: [], seen: {}, texts: [] };
  const shown = new Set([...watch.touched.keys(), ...Object.keys(watch.copied)]);
  const followed = Object.keys(watch.seen).filter((name) => shown.has(watch.seen[name]?.movedFrom ?? ""));
  for (const name of new Set([...shown, ...followed])) {
    const { found, sighting, isNews } = lookAt(name, watch);
    changes.seen[name] = sighting;
    if (isText(found)) changes.texts.push(found);
    if (!isNews) continue;
    const to = found === "missing" && watch.destinationOf(name);
    if (to) {
      changes.moved.push(`${name} → ${to}`);
      changes.seen[to] ??= { version: versionOf(watch.files.look(to)), tag: watch.newestTag, movedFrom: name };
    } else if (found === "missing") changes.gone.push(name);
    else changes[sighting.version === sighting.shown ? "restored" : "changed"].push(name);
  }
  return changes;
}
