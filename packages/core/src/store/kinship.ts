// Which known checkout a folder is, and which checkouts are one project. In doubt, they are apart.
import { isAbsolute } from "node:path";
import { type Checkout, type FolderMarks, isInherited } from "./checkouts.ts";
import type { Sighting } from "./sighting.ts";

/** The user's groups of origins that count as one, normalised. */
export type OriginGroups = readonly (readonly string[])[];

export interface Circumstances {
  /** When the store's own folder was made. If it was restored or brought from another machine, all else was too. */
  storeBornAt: number | null;
  exists(path: string): boolean;
}

/** A rename keeps both. An inode alone is no proof, since that of a deleted folder is soon given out again. */
export const isSameFolder = (a: FolderMarks, b: FolderMarks): boolean =>
  a.bornAt !== null && a.bornAt === b.bornAt && a.inode === b.inode;

/** Another folder has been put at its path. */
function isReplaced({ bornAt, seenAt }: Checkout, seen: Sighting, { storeBornAt }: Circumstances): boolean {
  if (seen.bornAt === null || (storeBornAt ?? 0) > (seenAt ?? Infinity)) return false;
  return bornAt === null ? seen.bornAt > (seenAt ?? Infinity) : seen.bornAt !== bornAt;
}

/** Without a time of birth, or on another disk, only the token shows a move. A copy leaves its original in place. */
function hasMovedWithToken(known: Checkout, seen: Sighting, { exists }: Circumstances): boolean {
  if (known.token === null || known.path === null || exists(known.path)) return false;
  const lacksBirth = known.bornAt === null || seen.bornAt === null;
  return known.device !== seen.device || (lacksBirth && known.inode === seen.inode);
}

/** The known checkouts that a sighting may be of, the likeliest first. */
export function candidatesFor(seen: Sighting, all: readonly Checkout[], circumstances: Circumstances): Checkout[] {
  const latestFirst = all
    .filter(({ token }) => token === null || token === seen.token)
    .sort((a, b) => (b.seenAt ?? 0) - (a.seenAt ?? 0));
  return [
    ...latestFirst.filter((known) => isSameFolder(known, seen)),
    ...latestFirst.filter((known) => known.path === seen.path && !isReplaced(known, seen, circumstances)),
    ...latestFirst.filter((known) => hasMovedWithToken(known, seen, circumstances)),
  ];
}

/** A shallow or empty clone has no root commit, and so none that differs. */
export const mayShareRoot = (a: Checkout, b: Checkout): boolean =>
  a.rootCommit === null || b.rootCommit === null || a.rootCommit === b.rootCommit;

export const areGrouped = (a: string | null, b: string | null, groups: OriginGroups): boolean =>
  a !== null && b !== null && groups.some((origins) => origins.includes(a) && origins.includes(b));

function areKin(a: Checkout, b: Checkout, groups: OriginGroups): boolean {
  if (a.bond !== null && a.bond === b.bond) return true;
  if (a.sourceId === b.id || b.sourceId === a.id) return true;
  // The folder that both name may have held different repositories at different times.
  if (a.sourceId !== null || b.sourceId !== null) return a.sourceId === b.sourceId;
  return areGrouped(a.origin, b.origin, groups) || (a.origin !== null && a.origin === b.origin && mayShareRoot(a, b));
}

/** The checkout that `clone` was made from, among those that are known to be at their paths. */
export function sourceOf(clone: Checkout, present: readonly Checkout[]): Checkout | undefined {
  if (clone.origin === null || !isAbsolute(clone.origin)) return undefined;
  return present.find(
    (source) =>
      source.path === clone.origin &&
      source.rootCommit !== null &&
      mayShareRoot(source, clone) &&
      (source.bornAt ?? 0) <= (clone.bornAt ?? Infinity),
  );
}

/**
 * The checkouts of a project from format 1 to bond, so that nothing is lost to them. Only one that is still there, with
 * an origin to go by, is left to the usual rules. The others stay with the first of those, or failing that together.
 */
export function heirsAmong(members: readonly Checkout[]): Checkout[] {
  const hasOwnOrigin = (checkout: Checkout): boolean => !isInherited(checkout) && checkout.origin !== null;
  const others = members.filter((member) => !hasOwnOrigin(member));
  return others.length > 0 ? [...members.filter(hasOwnOrigin).slice(0, 1), ...others] : [];
}

/** Checkouts that are one project. */
export interface Family {
  members: Checkout[];
  /** Undefined if it needs a new one. */
  projectId: string | undefined;
}

/**
 * The families of the `seeds`, and of all that share a project with them. Checkouts come together whenever they are kin,
 * but a project comes apart only when the origin of one of its checkouts has `changed`. `all` is oldest first.
 */
export function familiesOf(
  seeds: readonly Checkout[],
  all: readonly Checkout[],
  changed: ReadonlySet<string>,
  groups: OriginGroups,
): Family[] {
  const byProject = Map.groupBy(all, ({ projectId }) => projectId);
  const unsettled = new Set(all.filter(({ id }) => changed.has(id)).map(({ projectId }) => projectId));
  const belongTogether = (a: Checkout, b: Checkout): boolean =>
    (a.projectId === b.projectId && !unsettled.has(a.projectId)) || areKin(a, b, groups);
  const keepsProject = (member: Checkout): boolean => {
    const fellows = byProject.get(member.projectId) ?? [];
    return member === (fellows.find(({ id }) => !changed.has(id)) ?? fellows[0]);
  };

  const families: Family[] = [];
  for (const seed of seeds.flatMap(({ projectId }) => byProject.get(projectId) ?? [])) {
    if (families.some(({ members }) => members.includes(seed))) continue;
    const reached = new Set([seed]);
    for (const member of reached) {
      for (const other of all) if (!reached.has(other) && belongTogether(member, other)) reached.add(other);
    }
    const members = all.filter((checkout) => reached.has(checkout));
    families.push({ members, projectId: members.find(keepsProject)?.projectId });
  }
  return families;
}
