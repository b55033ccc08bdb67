// What was learnt in a checkout follows that checkout. Others share it only while they are clearly the same project.
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { shortHash } from "../basics/hash.ts";
import { isHome } from "../config/paths.ts";
import * as table from "./checkouts.ts";
import type { Database } from "./driver.ts";
import { familiesOf } from "./kinship.ts";
import { moveCheckouts } from "./moving.ts";
import type { Project } from "./projects.ts";
import { marksOf, normalOrigin, realPathOf, type Sighting, sight } from "./sighting.ts";
import { IN_MEMORY, type Store } from "./store.ts";
import { Survey } from "./survey.ts";

/** Longer than any of our own processes holds the store's lock. */
const MOVE_WAIT_MS = 300;

/** Derived, so that a start that could not be saved, or one in another process at the same time, gives the same. */
function unusedId(db: Database, ...parts: string[]): string {
  let id = shortHash(...parts);
  while (table.isIdTaken(db, id)) id = shortHash(id);
  return id;
}

/** A folder that is gone belongs where it did before, or to the repository that it went away with. */
function formerCheckout(db: Database, directory: string): table.Checkout | undefined {
  const own = table.checkoutAt(db, directory);
  if (own) return own;
  for (let path = dirname(directory); path !== dirname(path) && !existsSync(path); path = dirname(path)) {
    const around = table.checkoutAt(db, path);
    if (around?.rootCommit && !isHome(path)) return around;
  }
  return undefined;
}

/** Where the disk says too little. Without git's help, a worktree or a submodule cannot be traced to its repository. */
function rememberedCheckout(db: Database, seen: Sighting): table.Checkout | undefined {
  if (seen.inode === null) return formerCheckout(db, seen.root);
  const known = seen.kind === "unreadable" && seen.token === null ? table.checkoutAt(db, seen.root) : undefined;
  return known?.path === seen.root ? undefined : known;
}

function projectOf(db: Database, checkout: table.Checkout, id: string, root: string): Project {
  const name = db.get<{ name: string }>("SELECT name FROM projects WHERE id = ?", id)?.name;
  return { id, name: name || basename(checkout.path ?? root), root, checkoutId: checkout.id };
}

/**
 * The project of a folder. `joined` are the groups of origins that the user counts as one project. With `regroup` its
 * project is examined as after a change of origin.
 */
export async function identifyProject(
  store: Store,
  folder: string,
  joined: readonly string[][] = [],
  { regroup = false } = {},
): Promise<Project> {
  const directory = await realPathOf(folder);
  const [around, storeMarks] = await Promise.all([
    sight(directory),
    store.path === IN_MEMORY ? undefined : marksOf(dirname(store.path)),
  ]);
  const remembered = store.read((db) => rememberedCheckout(db, around));
  if (remembered) return store.read((db) => projectOf(db, remembered, remembered.projectId, around.root));

  const groups = joined.map((urls) => urls.map(normalOrigin));
  const known = store.read((db) => table.checkoutsRelevantTo(db, around.path));
  const survey = new Survey(known, groups, storeMarks?.bornAt ?? null);
  const seen = (await survey.enclosedFolder(directory, around.root)) ?? around;
  const own = await survey.open(seen, () => store.read((db) => unusedId(db, seen.path)));
  await survey.visitRelatives(own);
  if (regroup) survey.changed.add(own.id);

  const families = familiesOf([own, ...survey.updated], survey.all, survey.changed, groups).map(
    ({ members, projectId }) => {
      const [first = own] = members;
      const id = projectId ?? store.read((db) => unusedId(db, first.id, first.origin ?? ""));
      return { members, id, name: basename(first.path ?? ""), movers: members.filter((one) => one.projectId !== id) };
    },
  );
  store
    .write((db) => {
      for (const checkout of survey.updated) table.saveCheckout(db, checkout);
      for (const { id, name, movers } of families) {
        table.addProject(db, id, name);
        moveCheckouts(db, movers, id);
      }
      table.noteOpened(db, own.id, [seen.root, seen.path], Date.now());
    })
    // The next start comes to the same result.
    .catch(() => {});
  // Memories must have moved before a prompt is made of them.
  if (families.some(({ movers }) => movers.length > 0)) store.commitNow(MOVE_WAIT_MS);
  else if (survey.updated.size > 0) store.commitNow();
  const id = families.find(({ members }) => members.includes(own))?.id ?? own.projectId;
  return store.read((db) => projectOf(db, own, id, seen.root));
}

/** Takes a folder's checkout out of a project that it was joined to. Its origin may still hold it there. */
export async function leaveProject(store: Store, folder: string, joined: readonly string[][] = []): Promise<Project> {
  const { checkoutId } = await identifyProject(store, folder, joined);
  await store.write((db) => table.dropBond(db, checkoutId));
  return identifyProject(store, folder, joined, { regroup: true });
}

/** A project as it is now: a command or another host may since have taken its checkout to another one. */
export function currentProject(db: Database, project: Project): Project {
  const checkout = table.readCheckout(db, project.checkoutId);
  return checkout && checkout.projectId !== project.id
    ? projectOf(db, checkout, checkout.projectId, project.root)
    : project;
}
