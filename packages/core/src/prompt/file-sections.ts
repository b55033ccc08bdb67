// What a record says about files: the ledger, the map and the working set.

import { type Entry, entriesIn } from "../conversation/entry.ts";
import type { Versions } from "../conversation/plan.ts";
import { type Section, section, type TailEdits } from "../conversation/plan.ts";
import type { Exchange } from "../exchanges/actions.ts";
import { changesFiles } from "../exchanges/actions.ts";
import { type Chunk, rankChunks } from "../files/heat.ts";
import { type KnownFile, knownFile, linesShownBy } from "../files/known.ts";
import { describeLedger, type Ledger, ledgerOf } from "../files/ledger.ts";
import { rankSignposts, renderMap, type Signpost, selectSignposts } from "../files/map.ts";
import { namesIn, namesOf } from "../files/names.ts";
import { lookUp } from "../files/places.ts";
import { isText } from "../files/port.ts";
import { type Touch, touchesByFile } from "../files/touches.ts";
import { renderFile, type Selection, selectLines } from "../files/working-set.ts";
import { formatTag } from "../text/format.ts";
import { element } from "../text/markup.ts";
import type { FoldSituation } from "./situation.ts";

const MOST_FILES = 32;
const LEDGER_ITEMS = 24;
/** Files and names that the agent has not met within this many entries are left to search. */
const LOOK_BACK_ENTRIES = 1200;
/** Exact text is for editing from. An agent that has only read for this long gets a share of the room for it. */
const READING = { entries: 200, share: 1 / 3 };

/** What the disk and git say at one fold. A fold may try many shapes, and all of them use this. */
export interface Survey {
  ledger: Ledger;
  known: KnownFile[];
  chunks: Chunk[];
  signposts: Signpost[];
  isEditing: boolean;
}

export function surveyFiles(
  situation: FoldSituation,
  entries: readonly Entry[],
  exchanges: readonly Exchange[],
): Survey {
  const { path, files, directory, drops } = situation;
  const touched = touchesByFile(exchanges, directory);
  const counts = (entry: Entry | undefined): boolean =>
    entry !== undefined && entry.tag > path.length - LOOK_BACK_ENTRIES && !drops.has(entry.tag);
  const known = [...touched].slice(0, MOST_FILES).flatMap(([name, all]) => {
    const touches = all.filter(({ result }) => counts(result));
    const found = touches.length > 0 ? lookUp(files, name, all) : "closed";
    return isText(found) ? [knownFile(name, found, touches)] : [];
  });
  const recentEntries = entries.filter(counts);
  const recentExchanges = exchanges.filter(({ result }) => counts(result));
  return {
    ledger: ledgerOf({ touched, exchanges, path, files, directory }),
    known,
    chunks: rankChunks(known, recentEntries, recentExchanges),
    signposts: rankSignposts(known, recentEntries, recentExchanges),
    isEditing: entries.slice(-READING.entries).some(changesFiles),
  };
}

/** What the rest of the prompt shows, and the share of their budgets that these sections may use. */
export interface Surroundings extends Pick<TailEdits, "stubbed" | "clips"> {
  tailStart: number;
  filesShare: number;
  others: readonly Section[];
}

const versionsOf = (files: readonly KnownFile[]): Versions =>
  Object.fromEntries(files.map(({ name, file }) => [name, file.hash]));

/** The entry that holds a touch's text. */
const carrierOf = ({ kind, step, result }: Touch): Entry => (kind === "read" || kind === "print" ? result : step);

/** The lines that the model can see already: in the tail, or in a key file's copy. */
function linesInView(known: readonly KnownFile[], tail: ReadonlySet<Entry>, others: readonly Section[]): Selection {
  const copied = new Set(others.flatMap(({ files = {} }) => Object.keys(files)));
  return new Map(
    known.map((file) => {
      const touches = file.touches.filter((touch) => tail.has(carrierOf(touch)));
      return [file, copied.has(file.name) ? new Set(file.lines.keys()) : linesShownBy(file, touches)];
    }),
  );
}

export function fileSections({ path, budgets }: FoldSituation, survey: Survey, surroundings: Surroundings): Section[] {
  const { tailStart, stubbed, clips, filesShare, others } = surroundings;
  const asOf = formatTag(path.length);
  const tail = new Set(entriesIn(path, tailStart).filter(({ tag }) => !stubbed.includes(tag) && !clips[tag]));
  const inView = linesInView(survey.known, tail, others);
  const textShare = filesShare * (survey.isEditing ? 1 : READING.share);
  const selection = selectLines(survey.chunks, inView, budgets.workingSet * textShare);
  // The warmest file stands last, next to the work in hand.
  const copies = [...selection].reverse().map(([file, lines]) => ({
    ...section("working-set", renderFile(file, lines, asOf)),
    files: versionsOf([file]),
  }));

  const namesInView = new Set([
    ...[...tail].flatMap(namesOf),
    ...[...others, ...copies].flatMap(({ text }) => namesIn(text)),
  ]);
  const hasLeft = ({ name, source, line, isDeclared }: Signpost): boolean =>
    isDeclared && typeof source !== "number"
      ? !selection.get(source)?.has(line) && !inView.get(source)?.has(line)
      : !namesInView.has(name);
  const mapped = selectSignposts(survey.signposts.filter(hasLeft), budgets.map * filesShare);
  const legend = `some names from code that you have seen and that is no longer in view; name:line says where to read, as of ${asOf}`;
  const map = {
    ...section("files", element("map", { of: legend }, renderMap(mapped))),
    files: versionsOf([...mapped.keys()].filter((source) => typeof source !== "number")),
  };

  const ledger = describeLedger(survey.ledger, Math.floor(Math.min(LEDGER_ITEMS, budgets.target / 400) * filesShare));
  const sections = [
    ...(ledger ? [section("files", element("files", { "as-of": asOf }, ledger))] : []),
    ...(mapped.size > 0 ? [map] : []),
    ...copies,
  ];
  // They stand ahead of the tail, yet show what its steps have done.
  const preface = `The files after ${asOf}, including the effect of the steps below up to that tag:`;
  return sections.length > 0 ? [section("files", preface), ...sections] : [];
}
