import { hash } from "node:crypto";
import { constants, copyFileSync, existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";
import { InputError, messageOf, plural } from "@magic-context/core/display";
import {
  CATEGORIES,
  type Category,
  type CleanText,
  hasNote,
  ifClean,
  insertNote,
  MemoryEditor,
  PROFILE,
} from "@magic-context/core/memory";
import { dataHome } from "@magic-context/core/settings";
import {
  type Database,
  foldersOfProject,
  identifyProject,
  listFolders,
  openDatabase,
  projectsWithRoot,
  readSession,
} from "@magic-context/core/store";
import { isTurnedOff } from "../turned-off.ts";
import { importCompartments, type OldRow } from "./old-compartments.ts";
import type { ImportOutcome, ImportRequest } from "./request.ts";

const OLDER_CATEGORIES: Record<string, Category> = {
  CONFIG_DEFAULTS: "CONFIG_VALUES",
  ENVIRONMENT: "CONFIG_VALUES",
  USER_PREFERENCES: "PROJECT_RULES",
  USER_DIRECTIVES: "PROJECT_RULES",
  WORKFLOW_RULES: "PROJECT_RULES",
  KNOWN_ISSUES: "CONSTRAINTS",
};
const TABLES = ["memories", "user_memories", "notes", "compartments"] as const;
type Table = (typeof TABLES)[number];

/** From a copy, since even a reader leaves files beside a database. */
function readTables(path: string): Partial<Record<Table, OldRow[]>> {
  const file = statSync(path, { throwIfNoEntry: false })?.isFile() ? path : join(path, "context.db");
  if (!existsSync(file)) throw new InputError(`There is no store of the original Magic Context at ${path}.`);
  const folder = mkdtempSync(join(tmpdir(), "magic-context-"));
  let db: Database | undefined;
  try {
    for (const suffix of existsSync(`${file}-wal`) ? ["", "-wal"] : [""]) {
      copyFileSync(file + suffix, join(folder, `db${suffix}`), constants.COPYFILE_FICLONE);
    }
    const copy = openDatabase(join(folder, "db"));
    db = copy;
    copy.get("SELECT project_path, category, content FROM memories");
    const present = TABLES.filter((table) => copy.get("SELECT 1 FROM sqlite_master WHERE name = ?", table));
    return Object.fromEntries(present.map((table) => [table, copy.all(`SELECT * FROM ${table}`)]));
  } catch (error) {
    throw new InputError(`${file} cannot be read as the original Magic Context's store: ${messageOf(error)}.`);
  } finally {
    db?.close();
    rmSync(folder, { recursive: true });
  }
}

/** Our projects for one of the original's names: a root commit, a hash of a folder's path, or the path. */
async function projectsNamed(name: string, { workspace: { store, settings } }: ImportRequest): Promise<string[]> {
  if (name.startsWith("git:")) return store.write((db) => projectsWithRoot(db, name.slice(4)));
  if (isAbsolute(name)) return [(await identifyProject(store, name, settings.projects.join)).id];
  await store.settled();
  const digest = /^dir:([\da-f]{8,})$/.exec(name)?.[1];
  const matches = (path: string): boolean =>
    digest !== undefined && ["md5", "sha1", "sha256"].some((kind) => hash(kind, path).startsWith(digest));
  return listFolders(store.db)
    .filter(({ path }) => matches(path))
    .map(({ projectId }) => projectId);
}

function keepMemory(db: Database, projectId: string, row: OldRow, content: CleanText): boolean {
  const editor = new MemoryEditor(db, projectId, { actor: "import", at: Number(row.created_at) || undefined });
  if (editor.withWording(content).length > 0) return false;
  const category = CATEGORIES.find((own) => own === row.category) ?? OLDER_CATEGORIES[String(row.category)];
  const { id } = editor.write(content, projectId === PROFILE ? "HABITS" : (category ?? "ARCHITECTURE"));
  if (row.status === "permanent") editor.repeat(id);
  if (!isCurrent(row)) editor.archive(id);
  return true;
}

const isCurrent = ({ status }: OldRow): boolean => !/archived|dismissed/.test(String(status));

function keepNote(
  db: Database,
  projectId: string,
  row: OldRow,
  content: CleanText,
  condition: CleanText | null,
): boolean {
  if (hasNote(db, projectId, content)) return false;
  const sessionId = condition || !row.session_id ? null : String(row.session_id);
  const status = !condition ? "open" : row.status === "ready" ? "ready" : "waiting";
  const note = { projectId, sessionId, entryId: null, content, condition, status } as const;
  insertNote(db, note, Number(row.created_at) || Date.now());
  return true;
}

/** Null for an empty one. None is too long, since what is left out here would be lost unseen. */
const textOf = (value: OldRow[string]): CleanText | null => ifClean(String(value ?? ""), Infinity) ?? null;

export async function importFromOriginal(request: ImportRequest): Promise<ImportOutcome> {
  const { workspace, paths, project: chosen } = request;
  const { store, settings } = workspace;
  const stores = (paths.length > 0 ? paths : [join(dataHome(), "cortexkit", "magic-context")]).map(readTables);
  const rowsOf = (table: Table): OldRow[] => stores.flatMap((tables) => tables[table] ?? []);
  const { added, lost, projectIds } = await importCompartments(rowsOf("compartments"), request);
  const named = new Map<string, string[]>();
  const turnedOff = new Set<string>();
  let homeless = 0;

  async function ownersOf(row: OldRow): Promise<string[]> {
    const name = String(row.project_path ?? "");
    if (!named.has(name)) named.set(name, await projectsNamed(name, request));
    const held = name ? undefined : readSession(store.db, String(row.session_id));
    const owners = (held ? [held.projectId] : (named.get(name) ?? [])).filter((id) => !chosen || id === chosen.id);
    if (owners.length === 0 && !chosen) homeless++;
    for (const id of owners.filter((id) => !projectIds.has(id) && !turnedOff.has(id))) {
      await store.settled();
      const isOff = foldersOfProject(store.db, id).some((folder) => isTurnedOff(folder));
      (isOff ? turnedOff : projectIds).add(id);
    }
    return [...new Set(owners)].filter((id) => !turnedOff.has(id));
  }

  /** Returns how many were new. */
  async function keepAll(rows: readonly OldRow[], keep: typeof keepNote, given?: string[]): Promise<number> {
    const writes: Promise<boolean>[] = [];
    for (const row of rows) {
      const content = textOf(row.content);
      const condition = textOf(row.surface_condition);
      if (!content) continue;
      const owners = given ?? (await ownersOf(row));
      writes.push(...owners.map((id) => store.write((db) => keep(db, id, row, content, condition))));
    }
    return (await Promise.all(writes)).filter(Boolean).length;
  }

  const { enabled } = settings.memory;
  // The current ones go first, or an archived twin would keep one out.
  const ordered = rowsOf("memories").sort((a, b) => Number(isCurrent(b)) - Number(isCurrent(a)));
  const memories = enabled ? await keepAll(ordered, keepMemory) : 0;
  const habits = enabled ? await keepAll(rowsOf("user_memories").filter(isCurrent), keepMemory, [PROFILE]) : 0;
  const notes = await keepAll(rowsOf("notes").filter(isCurrent), keepNote);
  const summary = [
    `Imported ${plural(memories, "memory", "memories")}, ${plural(habits, "habit")}, ${plural(notes, "note")} and ${plural(added, "compartment")}.`,
    !enabled && "Memories and habits were left out, since memory.enabled is false.",
    lost > 0 && !chosen && `Left out ${plural(lost, "compartment")} whose messages no host has any more.`,
    turnedOff.size > 0 && `Left out ${plural(turnedOff.size, "project")} where the settings say "enabled": false.`,
    homeless > 0 &&
      `Left out ${plural(homeless, "row")} of unknown folders. For each such folder, run this again with --project DIR.`,
  ];
  return { summary: summary.filter(Boolean).join("\n"), projectIds };
}
