import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { Services } from "../../services.ts";
import type { Feature } from "../../session/feature.ts";
import { type Checkout, listCheckouts } from "../../store/checkouts.ts";
import type { Database } from "../../store/driver.ts";
import { listProjectLines, type ProjectLine } from "../../store/projects.ts";
import { readValue, writeValue } from "../../store/values.ts";
import { plural } from "../../text/format.ts";

const MOST_NAMED = 3;

const toldKey = (own: Checkout, project: ProjectLine): string => `lost project ${own.id} ${project.id}`;

/** Why `other` may be what the user takes `own` for. Undefined if nothing suggests that. */
function resemblance(own: Checkout, other: Checkout): string | undefined {
  if (other.projectId === own.partedFrom) return "which this folder was part of until an origin changed";
  if (other.path === own.path) return "which was in this folder before";
  const shares = (key: "token" | "rootCommit" | "origin"): boolean => own[key] !== null && own[key] === other[key];
  const hasSameName = basename(other.path ?? "") === basename(own.path ?? "");
  if (!hasSameName && !shares("token") && !shares("rootCommit") && !shares("origin")) return undefined;
  if (other.path === null) return "whose folder is not known";
  return existsSync(other.path) ? undefined : `whose folder ${other.path} is gone`;
}

/** The projects that a checkout may have lost, and that the user has not been told of. Each has its line of a notice. */
function lostProjects(db: Database, checkoutId: string): { key: string; text: string }[] {
  const all = listCheckouts(db);
  const own = all.find(({ id }) => id === checkoutId);
  // A folder that does not exist, such as that of a lone chat, has lost nothing.
  if (!own?.inode) return [];
  const others = all.filter(({ projectId }) => projectId !== own.projectId);
  const reasons = new Map<string, string>();
  for (const other of others) {
    const reason = resemblance(own, other);
    if (reason) reasons.set(other.projectId, reason);
  }
  if (reasons.size === 0) return [];
  // A repository that has turned up elsewhere is not lost, though one of its old clones may be gone.
  const isInUse = ({ id }: ProjectLine): boolean =>
    id !== own.partedFrom &&
    others.some(({ projectId, path }) => projectId === id && path !== null && path !== own.path && existsSync(path));
  return listProjectLines(db)
    .filter((project) => reasons.has(project.id) && project.sessions + project.memories + project.notes > 0)
    .filter((project) => !isInUse(project) && !readValue(db, toldKey(own, project)))
    .map((project) => {
      const holds = `${plural(project.memories, "memory", "memories")}, ${plural(project.sessions, "session")}`;
      const text = `This folder shares nothing with the project "${project.name}" (${holds}), ${reasons.get(project.id)}. If they are the same, run here: magic-context project join ${joinArgument(project.id)}`;
      return { key: toldKey(own, project), text };
    });
}

/** An id may begin with a dash, which a command line would take for an option. */
const joinArgument = (id: string): string => (id.startsWith("-") ? `-- ${id}` : id);

/** Says once that a folder looks like a project that it is kept apart from, in the next session that is used. */
export function lostProjectFeature(services: Services): Feature {
  const { store } = services;
  let hasLooked = false;
  let isClosed = false;

  async function tell(sessionId: string): Promise<void> {
    const { checkoutId } = await services.project;
    if (isClosed || store.read((db) => lostProjects(db, checkoutId)).length === 0) return;
    const lines = await store.write((db) => {
      const lost = lostProjects(db, checkoutId);
      for (const { key } of lost) writeValue(db, key, true);
      return lost.slice(0, MOST_NAMED).map(({ text }) => text);
    });
    if (lines.length > 0) services.notify({ level: "info", text: lines.join("\n"), sessionId });
  }

  return {
    onEntries(session) {
      if (hasLooked || session.isSubagent) return;
      hasLooked = true;
      services.guardedAsync("looking for a lost project", () => tell(session.id));
    },
    close() {
      isClosed = true;
    },
  };
}
