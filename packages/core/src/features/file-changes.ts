import type { Feature } from "../engine/feature.ts";
import type { Session } from "../engine/session.ts";
import { type Changes, changesIn, type Sightings } from "../files/changes.ts";
import type { FileText } from "../files/port.ts";
import { touchesByFile } from "../files/touches.ts";
import { exchangesIn } from "../history/actions.ts";
import { entriesIn } from "../history/entry.ts";
import { listFiles } from "../history/ledger.ts";
import type { Plan, Section } from "../prompt/plan.ts";

/** After an undo further back than these, what the prompt shows is compared with the disk afresh. */
const SIGHTINGS_KEPT = 6;
const MOST_NAMED = 20;

function copiedBy({ chapters, recent, baselineAt, madeAt }: Plan): Sightings {
  const sightings = (sections: readonly Section[], tag: number): [string, Sightings[string]][] =>
    sections.flatMap(({ files = {} }) => Object.entries(files).map(([name, version]) => [name, { version, tag }]));
  return Object.fromEntries([...sightings(chapters[0] ?? [], baselineAt), ...sightings(recent, madeAt)]);
}

function noteOn({ changed, gone }: Changes): string {
  const lists = [
    ...listFiles("Changed on disk, not by your edit tools", changed, MOST_NAMED),
    ...listFiles("No longer on disk", gone, MOST_NAMED),
  ];
  const advice =
    changed.length > 0 ? ["Earlier copies and line numbers may be out of date: read again before you edit."] : [];
  return [...lists, ...advice].join("\n");
}

/** Between folds the prompt cannot change, so the model is told when a file that it shows does. */
export function fileChangesFeature(): Feature {
  const lastTexts = new WeakMap<Session, FileText[]>();
  return {
    annotate(session, entry) {
      const { history, planner, files, engine } = session;
      const { plan } = planner;
      const seen = history.marks<Sightings>("sightings").at(-1)?.value ?? {};
      const changes = changesIn({
        seen,
        copied: copiedBy(plan),
        touched: touchesByFile(exchangesIn(entriesIn(history.path, plan.tailStart)), engine.directory),
        textOf: (version) => lastTexts.get(session)?.find(({ hash }) => hash === version)?.text,
        files,
        newestTag: entry.tag,
      });
      lastTexts.set(session, changes.texts);
      if (Object.entries(changes.seen).some(([name, sighting]) => seen[name] !== sighting)) {
        history.mark("sightings", changes.seen, { keep: SIGHTINGS_KEPT });
      }
      const text = noteOn(changes);
      return text ? [{ text, source: "files", essential: true }] : [];
    },
  };
}
