import { entriesIn } from "../conversation/entry.ts";
import type { Annotation, Plan, Section, Sightings } from "../conversation/plan.ts";
import { exchangesIn } from "../exchanges/actions.ts";
import { listFiles } from "../exchanges/file-work.ts";
import { type Changes, changesIn } from "../files/changes.ts";
import { destinationOf } from "../files/ledger.ts";
import type { FileText } from "../files/port.ts";
import { touchesByFile } from "../files/touches.ts";
import type { Situation } from "../prompt/situation.ts";
import { formatTag } from "../text/format.ts";
import type { SessionView } from "./view.ts";

const MOST_NAMED = 20;

function copiedBy({ chapters, recent, baselineAt, madeAt }: Plan): Sightings {
  const sightings = (sections: readonly Section[], tag: number): [string, Sightings[string]][] =>
    sections.flatMap(({ files = {} }) => Object.entries(files).map(([name, version]) => [name, { version, tag }]));
  return Object.fromEntries([...sightings(chapters[0] ?? [], baselineAt), ...sightings(recent, madeAt)]);
}

function noteOn({ changed, moved, gone, restored }: Changes, tag: number): string {
  const advice = `In these, text and line numbers from before ${formatTag(tag)} may be out of date: do not edit from them. Files that you have not seen are not listed.`;
  return [
    ...listFiles("Changed on disk by a command, a script or the user", changed, MOST_NAMED),
    ...(changed.length > 0 ? [advice] : []),
    ...listFiles("Moved", moved, MOST_NAMED),
    ...listFiles("No longer on disk", gone, MOST_NAMED),
    ...listFiles("Back as last shown", restored, MOST_NAMED),
  ].join("\n");
}

/** Tells the model when a file that its prompt shows changes on disk, since only a fold can rewrite the prompt. */
export class FileWatch {
  #lastTexts: FileText[] = [];

  /** Gives a note if any file has changed, and the `sightings` to keep if they are not the last ones. */
  look(
    { history, files }: SessionView,
    { path, plan, directory }: Situation,
    newestTag: number,
  ): { note?: Annotation; sightings?: Sightings } {
    const seen = history.marks("sightings").at(-1)?.value ?? {};
    const exchanges = exchangesIn(entriesIn(path, plan.tailStart));
    const touched = touchesByFile(exchanges, directory);
    const changes = changesIn({
      seen,
      copied: copiedBy(plan),
      touched,
      textOf: (version) => this.#lastTexts.find(({ hash }) => hash === version)?.text,
      destinationOf: (name) => destinationOf(name, { touched, exchanges, path, files, directory }, []),
      files,
      newestTag,
    });
    this.#lastTexts = changes.texts;
    const text = noteOn(changes, newestTag);
    const hasNews = Object.entries(changes.seen).some(([name, sighting]) => seen[name] !== sighting);
    return {
      note: text ? { text, source: "files", essential: true } : undefined,
      sightings: hasNews ? changes.seen : undefined,
    };
  }
}
