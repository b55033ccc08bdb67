import type { Message, SessionInfo } from "@magic-context/core";
import { InputError, messageOf, plural } from "@magic-context/core/display";
import { History } from "@magic-context/core/history";
import { IMPORTED, identifyProject, type Project, readSession, saveSession } from "@magic-context/core/store";
import { toolsOfHost } from "../host-tools.ts";
import type { Workspace } from "../workspace.ts";
import { progressBar } from "./progress.ts";
import type { ImportOutcome, ImportRequest } from "./request.ts";

export interface PastSession extends SessionInfo {
  /** The folder that it ran in, which may be gone. */
  directory: string | undefined;
  messages: Message[];
  /** The same, by the id of the host's message that they were read from. */
  byHostId: Map<string, Message[]>;
}

export type HostMessages = [hostId: string, messages: Message[]][];

/** An adapter trusts its host's messages, and those in a file may have been damaged or edited. */
export const readEach = <T>(records: readonly T[], read: (record: T) => HostMessages[number]): HostMessages =>
  records.map((record, index) => {
    try {
      const [hostId, messages] = read(record);
      if (messages.some(({ time }) => !Number.isFinite(time))) throw new Error("it has no time");
      return [hostId, messages];
    } catch (error) {
      throw new InputError(`its record ${index + 1} is not as the host writes one (${messageOf(error)}).`);
    }
  });

export const messagesOf = (read: HostMessages): Pick<PastSession, "messages" | "byHostId"> => ({
  messages: read.flatMap(([, messages]) => messages),
  byHostId: new Map(read),
});

/** A session that is not read until its turn, so that only one is in memory. */
export interface Listed {
  /** Its file, for messages. */
  name: string;
  /** If that is known without reading it. */
  id?: string;
  read(): PastSession;
}

export interface HostFiles {
  host: string;
  /** With no paths, it looks where the host keeps its sessions. */
  list(paths: readonly string[]): Listed[];
}

/** Returns the number of entries that it added. */
async function archive({ store, log }: Workspace, host: string, past: PastSession, project: Project): Promise<number> {
  const { id, messages } = past;
  const updatedAt = messages.at(-1)?.time ?? 0;
  const held = readSession(store.db, id);
  const row = held ?? {
    id,
    host,
    projectId: project.id,
    directory: project.root,
    parentId: past.parentId ?? null,
    title: past.title ?? "",
    rootId: null,
    headId: null,
    keptIn: IMPORTED,
    state: "{}",
    updatedAt,
    createdAt: past.createdAt || (messages[0]?.time ?? 0),
  };
  let failure: unknown;
  const history = new History(row, {
    store,
    clock: Date.now,
    hostTools: toolsOfHost(host),
    log: { ...log, error: (_, cause) => (failure ??= cause) },
  });
  // Only a copy that goes on from, or is newer than, what we hold may move it. An old backup must not undo turns.
  const head = history.newest?.message;
  const headAt = messages.findLastIndex(({ key }) => key === head?.key);
  if (head && (headAt < 0 ? updatedAt <= head.time : messages.slice(headAt + 1).every(({ foreign }) => foreign))) {
    return 0;
  }
  const added = history.sync(messages, 1)?.added.length ?? 0;
  await store.write((db) => saveSession(db, { ...history.row, updatedAt }));
  if (failure) throw failure;
  return added;
}

/** One bad file does not keep the others out. With `only`, just those sessions are read, and each is handed over. */
export async function importSessions(
  request: ImportRequest,
  { host, list }: HostFiles,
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
  const count = { sessions: 0, entries: 0, unchanged: 0, elsewhere: 0 };
  const listed = list(paths).filter(({ id }) => !id || !only || only.ids.has(id));
  for (const [position, { name, read }] of listed.entries()) {
    progress(position / listed.length);
    try {
      const past = read();
      if (only && !only.ids.has(past.id)) continue;
      const project = await projectOf(past);
      if (past.messages.length === 0 || (chosen && project.id !== chosen.id)) continue;
      const added = await archive(workspace, host, past, project);
      await only?.onArchived(past);
      const holder = readSession(workspace.store.db, past.id)?.projectId ?? project.id;
      projectIds.add(holder);
      count[holder !== project.id ? "elsewhere" : added > 0 ? "sessions" : "unchanged"]++;
      count.entries += added;
    } catch (error) {
      problems.push(`${name} was not imported: ${messageOf(error)}`);
    }
  }
  progress(1);
  const summary = [
    `Imported ${plural(count.entries, "entry", "entries")} from ${plural(count.sessions, "session")}.`,
    count.unchanged > 0 && `${plural(count.unchanged, "session")} had nothing new.`,
    count.elsewhere > 0 && `${plural(count.elsewhere, "session")} stayed in the project that first held it.`,
  ];
  return { summary: summary.filter(Boolean).join(" "), projectIds, problems };
}
