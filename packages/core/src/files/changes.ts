// Whether the files that a prompt shows have changed behind the model's back.
import type { Sighting, Sightings } from "../conversation/plan.ts";
import { agrees, lookUp } from "./places.ts";
import { type Files, type FileText, type Found, isText, versionOf } from "./port.ts";
import { isChange, type Touch } from "./touches.ts";

export interface Watch {
  /** Each file's version at the last request, and the version that the last fold copied into the record. */
  seen: Sightings;
  copied: Sightings;
  /** The touches that the tail shows. */
  touched: ReadonlyMap<string, Touch[]>;
  /** The text that was seen, if this process saw it. */
  textOf(version: string): string | undefined;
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

/** Whether the file differs from what the model would expect, given a sighting and its own calls since. */
function isUnexpected(found: Found, sighting: Sighting | undefined, touches: readonly Touch[], watch: Watch): boolean {
  const since = touches.filter(({ result }) => result.tag > (sighting?.tag ?? 0));
  const differs = sighting !== undefined && sighting.version !== versionOf(found);
  const last = since.findLast(({ kind }) => kind !== "print");
  if (!last) return differs;
  if (last.kind === "delete" || last.kind === "move" || found === "closed") return false;
  if (found === "missing") return differs;
  if (!agrees(found, last)) return true;
  if (last.excerpt().isWhole) return false;
  const changes = since.filter(isChange);
  if (changes.length === 0) return differs;
  const expected = afterChanges(sighting && watch.textOf(sighting.version), changes);
  return expected !== undefined && expected.trimEnd() !== found.text.trimEnd();
}

function kindOfChange(found: Found, touches: readonly Touch[], copy?: Sighting): "gone" | "restored" | "changed" {
  if (!isText(found)) return found === "missing" ? "gone" : "changed";
  const last = touches.at(-1);
  const isCopyNewest = copy !== undefined && copy.tag >= (last?.result.tag ?? 0);
  const isAsShown = isCopyNewest
    ? !last && copy.version === found.hash
    : last?.excerpt().isWhole && agrees(found, last);
  return isAsShown ? "restored" : "changed";
}

export interface Changes {
  changed: string[];
  gone: string[];
  /** The files that have changed back to the version that the prompt last showed. */
  restored: string[];
  /** The sightings to compare with at the next request. An unchanged one is the same object as before. */
  seen: Sightings;
  texts: FileText[];
}

export function changesIn(watch: Watch): Changes {
  const { seen, copied, touched, files, newestTag } = watch;
  const changes: Changes = { changed: [], gone: [], restored: [], seen: {}, texts: [] };
  for (const name of new Set([...touched.keys(), ...Object.keys(copied)])) {
    const touches = touched.get(name) ?? [];
    const [last, copy] = [seen[name], copied[name]];
    const lastTag = last?.tag ?? -1;
    const isTouched = touches.some(({ result }) => result.tag > lastTag);
    // Once we know that the agent's tools see another file than we do, only a new touch can change that.
    const found = isTouched || last?.version === "closed" ? lookUp(files, name, touches) : files.look(name);
    const isCopyNewer = copy !== undefined && copy.tag >= lastTag;
    // An outdated read in the tail still misleads, even if the record has a fresh copy of the file.
    const sightings = !isCopyNewer ? [last] : touches.length > 0 ? [copy, last] : [copy];
    if (sightings.some((sighting) => isUnexpected(found, sighting, touches, watch))) {
      changes[kindOfChange(found, touches, copy)].push(name);
    }
    const version = versionOf(found);
    const isSame = last?.version === version && !isTouched && (copy?.tag ?? 0) <= lastTag;
    changes.seen[name] = isSame ? last : { version, tag: newestTag };
    if (isText(found)) changes.texts.push(found);
  }
  return changes;
}
