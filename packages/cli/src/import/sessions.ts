import { existsSync } from "node:fs";
import { InputError, messageOf, plural } from "@magic-context/core/display";
import { identifyProject, type Project, readSession } from "@magic-context/core/store";
import { isTurnedOff } from "../turned-off.ts";
import { archive } from "./archive.ts";
import type { PastSession } from "./past-session.ts";
import { progressBar } from "./progress.ts";
import type { ImportOutcome, ImportRequest } from "./request.ts";

const PROBLEMS_SHOWN = 20;

/** A session that is not read until its turn, so that only one is in memory. */
export interface Listed {
  /** Its file, for messages. */
  name: string;
  /** The absolute path of that file. */
  file: string;
  /** If that is known without reading it. */
  id?: string;
  read(): PastSession;
}

export interface HostFiles {
  host: "pi" | "opencode" | "claude-code" | "codex";
  /** Whether the host itself keeps sessions there, unless it is told otherwise. */
  isUsual(file: string): boolean;
  /** With no paths, it looks where the host keeps its sessions. */
  list(paths: readonly string[]): Listed[];
}

function describeProblems(name: string, { problems }: PastSession): string[] {
  const more = problems.length - PROBLEMS_SHOWN;
  const shown = [...problems.slice(0, PROBLEMS_SHOWN), ...(more > 0 ? [`${more} more places cannot be read`] : [])];
  return shown.map((problem) => `${name} could not be read in full: ${problem}.`);
}

/** One bad file does not keep the others out. With `only`, just those sessions are read, and each is handed over. */
export async function importSessions(
  request: ImportRequest,
  { host, list, isUsual }: HostFiles,
  only?: { ids: ReadonlySet<string>; onArchived(session: PastSession): Promise<void> },
): Promise<ImportOutcome> {
  const { workspace, paths, project: chosen } = request;
  const projects = new Map<string, Project>();
  const projectOf = async ({ directory }: PastSession): Promise<Project> => {
    if (chosen && paths.length > 0) return chosen;
    if (!directory) throw new InputError("it does not name the folder that it ran in. Give its path and --project.");
    if (!projects.has(directory)) {
      projects.set(directory, await identifyProject(workspace.store, directory, workspace.settings.projects.join));
    }
    return projects.get(directory) as Project;
  };
  const [problems, projectIds, progress] = [[] as string[], new Set<string>(), progressBar("Reading")];
  const offIn = new Map<string, boolean>();
  const isOffIn = (folder: string): boolean => {
    if (!offIn.has(folder)) offIn.set(folder, isTurnedOff(folder, host));
    return offIn.get(folder) === true;
  };
  const count = { sessions: 0, entries: 0, changed: 0, unchanged: 0, elsewhere: 0, off: 0 };
  const listed = list(paths).filter(({ id }) => !id || !only || only.ids.has(id));

  async function importOne({ name, file, read }: Listed): Promise<void> {
    const past = read();
    if (only && !only.ids.has(past.id)) return;
    const held = readSession(workspace.store.db, past.id);
    const folders = [past.directory, held?.directory, chosen?.root].filter((folder) => folder !== undefined);
    // Asked first, since even the name of such a project is not to be stored.
    if (folders.some(isOffIn)) return void count.off++;
    // A sanitised export names no real folder.
    const isUnplaced = held && !chosen && !existsSync(past.directory ?? "");
    const project = isUnplaced ? { id: held.projectId, root: held.directory } : await projectOf(past);
    if (chosen && project.id !== chosen.id) return;
    problems.push(...describeProblems(name, past));
    if (past.messages.length === 0) return;

    const isOriginal = file === held?.keptIn || isUsual(file);
    const { added, changed } = await archive(workspace, past, { host, project, isOriginal });
    await only?.onArchived(past);
    const holderId = held?.projectId ?? project.id;
    projectIds.add(holderId);
    count[holderId !== project.id ? "elsewhere" : added + changed > 0 ? "sessions" : "unchanged"]++;
    count.entries += added;
    count.changed += changed;
  }

  for (const [position, each] of listed.entries()) {
    progress(position / listed.length);
    await importOne(each).catch((error) => problems.push(`${each.name} was not imported: ${messageOf(error)}`));
  }
  progress(1);
  const summary = [
    `Imported ${plural(count.entries, "entry", "entries")} from ${plural(count.sessions, "session")}.`,
    count.changed > 0 && `${plural(count.changed, "older entry", "older entries")} had changed.`,
    count.unchanged > 0 && `${plural(count.unchanged, "session")} had nothing new.`,
    count.elsewhere > 0 && `${plural(count.elsewhere, "session")} stayed in the project that first held it.`,
    count.off > 0 && `Left out ${plural(count.off, "session")} where the settings say "enabled": false.`,
  ];
  return { summary: summary.filter(Boolean).join(" "), projectIds, problems };
}
