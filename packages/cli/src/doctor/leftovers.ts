// Text that the user may think is gone. None of these findings shows a title, since they go into bug reports.
import { formatDate } from "@magic-context/core/display";
import {
  abandonedWorkshops,
  type Database,
  damagedCopies,
  locate,
  readHeldSessions,
  readWhereabouts,
  removeAbandonedWorkshops,
} from "@magic-context/core/store";
import { type Finding, note, warning } from "./finding.ts";

/** An id comes from a host or a file, and the user will paste this into a shell. */
const forgetCommand = (id: string): string =>
  `\`magic-context forget ${/^\w[\w.-]*$/.test(id) ? id : `-- '${id.replaceAll("'", "'\\''")}'`}\``;

export async function checkSessions(db: Database): Promise<Finding[]> {
  const sessions = await locate(readWhereabouts(db), Date.now());
  const missing = sessions.flatMap(({ id, host, missingSince, updatedAt }) => {
    const text = `Session ${id}, last used on ${formatDate(updatedAt)}, is gone from ${host}. It is hidden until it returns.`;
    return missingSince === null ? [] : note("sessions", text, `To delete it for good: ${forgetCommand(id)}`);
  });
  const unfinished = readHeldSessions(db).flatMap(({ id, isUnfinished }) => {
    const text = `Session ${id} is only partly stored, as after an import that was killed. It is hidden.`;
    return isUnfinished ? note("sessions", text, `Import it again, or delete it: ${forgetCommand(id)}`) : [];
  });
  return [...missing, ...unfinished];
}

export function checkCopies(path: string): Finding[] {
  const remove = (): string => {
    removeAbandonedWorkshops(path);
    return "Deleted what an interrupted repair left.";
  };
  return [
    ...abandonedWorkshops(path).map((folder) =>
      warning("copies", `An interrupted repair left a copy of the store in ${folder}.`, remove),
    ),
    ...damagedCopies(path).map((file) =>
      note(
        "copies",
        `${file} is from before a repair. \`forget\` does not reach it.`,
        "Delete it once you miss nothing.",
      ),
    ),
  ];
}
