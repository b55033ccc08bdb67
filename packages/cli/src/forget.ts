import { confirm } from "@clack/prompts";
import { formatDate, InputError, plural } from "@magic-context/core/display";
import {
  damagedCopies,
  deleteProjectContents,
  deleteSessionWhole,
  dropPlansQuoting,
  type HeldSession,
  readHeldSessions,
  readProjectContents,
  sessionHandle,
  tidyStore,
} from "@magic-context/core/store";
import { findProject } from "./project-actions.ts";
import { answer, canAsk } from "./prompts.ts";
import { describeSession } from "./session-line.ts";
import { type Workspace, withWorkspace } from "./workspace.ts";

export interface ForgetFlags {
  /** True if it is given without a folder. */
  project?: string | true;
  before?: string;
  allProjects?: boolean;
  yes?: boolean;
}

const SESSIONS_LISTED = 30;

/** The start of that day, in local time. Only one form is taken, since a misread date would delete the wrong things. */
function parseDay(text: string): number {
  const time = new Date(`${text}T00:00`).getTime();
  if (!Number.isNaN(time) && formatDate(time) === text) return time;
  throw new InputError(`"${text}" is not a date in the form 2026-03-14.`);
}

function projectOf(workspace: Workspace, { project }: ForgetFlags): ReturnType<typeof findProject> {
  // An unset variable in a script must not stand for the current folder.
  if (project === "") throw new InputError("--project is empty.");
  return findProject(workspace, typeof project === "string" ? project : ".");
}

async function confirmDeletion(what: readonly string[], sessions: readonly HeldSession[], yes = false): Promise<void> {
  const more = sessions.length - SESSIONS_LISTED;
  const listed = sessions.slice(0, SESSIONS_LISTED).map((session) => `  ${describeSession(session)}`);
  console.log([...what, ...listed, ...(more > 0 ? [`  and ${more} older`] : [])].join("\n"));
  if (yes) return;
  if (!canAsk()) throw new InputError("Nothing was deleted. Add --yes to confirm.");
  const isSure = await answer(confirm({ message: "Delete all this? It cannot be undone.", initialValue: false }));
  if (!isSure) throw new InputError("Nothing was deleted.");
}

/** One write for each, so that a running host never waits long. */
async function deleteAll({ store }: Workspace, sessions: readonly HeldSession[]): Promise<void> {
  await Promise.all(sessions.map((session) => store.write((db) => deleteSessionWhole(db, session))));
  await dropPlansQuoting(store, sessions);
}

async function forgetSession(workspace: Workspace, handle: string, flags: ForgetFlags): Promise<string> {
  const all = readHeldSessions(workspace.store.db);
  // A whole id needs no project, whose folder may be gone or may never have existed.
  let fitting = all.filter(({ id }) => id === handle);
  if (fitting.length === 0) {
    const project = await projectOf(workspace, flags);
    fitting = all.filter(({ id, projectId }) => projectId === project.id && sessionHandle(id) === handle);
    if (fitting.length === 0) {
      throw new InputError(
        `${project.name} has no session "${handle}". Give the handle that search shows, or a whole id.`,
      );
    }
  }
  const ids = fitting.map(({ id }) => id).join(", ");
  if (fitting.length > 1) throw new InputError(`Give a whole id, since that handle fits ${ids}.`);
  await deleteAll(workspace, fitting);
  return `Deleted the archive of session ${ids}. Memories that came from it stay.`;
}

/** A session and its subagents go together, and only if none of them has gone on since. */
function endedBefore(sessions: readonly HeldSession[], time: number): HeldSession[] {
  const byId = new Map(sessions.map((session) => [session.id, session]));
  const topOf = (session: HeldSession): HeldSession => {
    const parent = byId.get(session.parentId ?? "");
    return parent ? topOf(parent) : session;
  };
  const stillInUse = new Set(sessions.filter(({ activeAt }) => activeAt >= time).map(topOf));
  return sessions.filter((session) => !stillInUse.has(topOf(session)));
}

async function forgetBefore(workspace: Workspace, day: string, flags: ForgetFlags): Promise<string | undefined> {
  const time = parseDay(day);
  const project = flags.allProjects ? undefined : await projectOf(workspace, flags);
  const readOld = (): HeldSession[] =>
    endedBefore(readHeldSessions(workspace.store.db), time).filter(
      ({ projectId }) => !project || projectId === project.id,
    );
  const shown = readOld();
  const which = `of ${project?.name ?? "any project"} that ended before ${day}`;
  if (shown.length === 0) return void console.log(`There is no session ${which}.`);
  await confirmDeletion([`This deletes the ${plural(shown.length, "session")} ${which}:`], shown, flags.yes);
  // One may have gone on while the question stood.
  const agreed = new Set(shown.map(({ id }) => id));
  const old = readOld().filter(({ id }) => agreed.has(id));
  await deleteAll(workspace, old);
  return `Deleted ${plural(old.length, "session")}. Memories that came from them stay.`;
}

async function forgetProject(workspace: Workspace, flags: ForgetFlags): Promise<string> {
  const { store } = workspace;
  const { id, name, folders } = await projectOf(workspace, flags);
  const readSessions = (): HeldSession[] => readHeldSessions(store.db).filter(({ projectId }) => projectId === id);
  const sessions = readSessions();
  const { memories, notes } = readProjectContents(store.db, id);
  const contents = `${plural(memories, "memory", "memories")}, ${plural(notes, "note")} and ${plural(sessions.length, "session")}`;
  await confirmDeletion(
    [`This deletes all that is stored of ${name} (${folders.join(", ")}): ${contents}.`],
    sessions,
    flags.yes,
  );
  await deleteAll(workspace, readSessions());
  await store.write((db) => deleteProjectContents(db, id));
  return `Deleted ${contents}. The project's name and folders stay, and so does your profile.`;
}

/** Resolves with what was deleted, if anything was. */
function forgetAsAsked(
  workspace: Workspace,
  handle: string | undefined,
  flags: ForgetFlags,
): Promise<string | undefined> {
  const { project, before, allProjects } = flags;
  if (allProjects && (before === undefined || project !== undefined)) {
    throw new InputError("--all-projects goes with --before, and not with --project.");
  }
  if (handle !== undefined && before !== undefined) throw new InputError("Give either a session or --before.");
  if (handle !== undefined) return forgetSession(workspace, handle, flags);
  if (before !== undefined) return forgetBefore(workspace, before, flags);
  if (project !== undefined) return forgetProject(workspace, flags);
  throw new InputError("Say what to forget: a session, --before DATE or --project.");
}

export const forget = (handle: string | undefined, flags: ForgetFlags): Promise<void> =>
  withWorkspace(async (workspace) => {
    const deleted = await forgetAsAsked(workspace, handle, flags);
    if (!deleted) return;
    await tidyStore(workspace.store);
    console.log(deleted);
    console.log("The host keeps its own copy of a session, which is archived again if you go on with it or import it.");
    for (const path of damagedCopies(workspace.store.path)) {
      console.log(`${path} is a copy from before a repair, and may still hold it. Delete it by hand.`);
    }
  });
