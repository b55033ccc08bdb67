import { InputError, messageOf } from "../../basics/errors.ts";
import { ifInTime } from "../../basics/waiting.ts";
import type { Services } from "../../services.ts";
import type { Command } from "../../session/feature.ts";
import type { SessionView } from "../../session/view.ts";
import { type DreamRun, listDreamRuns } from "../../store/dreams.ts";
import { changesOfRun } from "../../store/memories.ts";
import { describeUndone, undoDream } from "../memory/undo.ts";

/** A dream that ends within this is reported as the command's reply. */
const REPLY_WAIT_MS = 8000;

function undo(services: Services, projectId: string): Promise<string> {
  return services.store.write((db) => {
    const run = listDreamRuns(db, projectId).find(({ id }) => changesOfRun(db, id).length > 0);
    if (!run) throw new InputError("No dream has changed this project's memory.");
    return `Undoing dream ${run.id}: ${describeUndone(undoDream(db, projectId, run.id))}`;
  });
}

export const dreamCommand = (dream: (session: SessionView) => Promise<DreamRun | undefined>): Command => ({
  name: "ctx-dream",
  description: 'Tidy the project\'s memory now. "undo" takes back the last dream',
  async run(input, { session, services }) {
    if (input === "undo") return { text: await undo(services, session.projectId) };
    if (input) throw new InputError('/ctx-dream takes nothing, or "undo".');
    const { describeRun } = await import("./run.ts");
    const report = dream(session)
      .then((run) =>
        run ? services.store.read((db) => describeRun(db, run)) : "This project is being dreamt of already.",
      )
      .catch((error) => `The dream failed: ${messageOf(error)}`);
    const text = await ifInTime(REPLY_WAIT_MS, report);
    if (!text) void report.then((late) => services.notify({ level: "info", text: late, sessionId: session.id }));
    return { text: text ?? "The dreamer is at work, and will report here. You can carry on." };
  },
});
