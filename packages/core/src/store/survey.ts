import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { ifInTime } from "../basics/waiting.ts";
import { type Checkout, isInherited } from "./checkouts.ts";
import { areGrouped, type Circumstances, candidatesFor, heirsAmong, type OriginGroups, sourceOf } from "./kinship.ts";
import { ask, configStampOf, neighbourWithInode, rootCommitOf, type Sighting, sight, sightFolder } from "./sighting.ts";

/** Another checkout may be on a network drive that does not answer. */
const STAMP_WAIT_MS = 200;
const RENAMED_WAIT_MS = 1000;

/** Brings what is known of checkouts up to date with the disk, in memory. The caller stores `updated`. */
export class Survey {
  /** Oldest first. */
  readonly all: Checkout[];
  readonly updated = new Set<Checkout>();
  /** The ids of those whose origin has changed. */
  readonly changed = new Set<string>();
  /** Those that were found at their paths just now. */
  #present = new Set<Checkout>();
  #inherited: Checkout[];
  #groups: OriginGroups;
  #circumstances: Circumstances;

  constructor(known: Checkout[], groups: OriginGroups, storeBornAt: number | null) {
    this.all = known;
    this.#inherited = known.filter(isInherited);
    this.#groups = groups;
    this.#circumstances = { storeBornAt, exists: existsSync };
  }

  /** A folder that was used before a repository was made around it stays a checkout of its own. */
  async enclosedFolder(directory: string, top: string): Promise<Sighting | undefined> {
    const plain = this.all.filter(
      (known) => known.token === null && known.rootCommit === null && (known.inode !== null || isInherited(known)),
    );
    if (plain.length === 0) return undefined;
    for (let path = directory; path !== top && path !== dirname(path); path = dirname(path)) {
      const seen = await sightFolder(path);
      if (candidatesFor(seen, plain, this.#circumstances).length > 0) return seen;
    }
    return undefined;
  }

  /** The checkout that `seen` is of. One that is new is added, under the id that `newId` gives. */
  async open(seen: Sighting, newId: () => string): Promise<Checkout> {
    const known = await this.#recognise(seen);
    if (known) return this.#update(known, seen);
    const id = newId();
    const unknown = { rootCommit: null, sourceId: null, bond: null, partedFrom: null, seenAt: null };
    const { path, token, device, inode, bornAt, origin, configStamp } = seen;
    const checkout = { ...unknown, id, projectId: id, path, token, device, inode, bornAt, origin, configStamp };
    await this.#update(checkout, seen);
    const { rootCommit } = checkout;
    const awaited = this.#inherited.find(
      (other) => other.path === null && other.origin === null && rootCommit !== null && other.rootCommit === rootCommit,
    );
    this.all.push(Object.assign(checkout, awaited && { id: awaited.id, projectId: awaited.projectId }));
    if (awaited) this.all.splice(this.all.indexOf(awaited), 1);
    return checkout;
  }

  /** What is stored of the others may be out of date, since an origin can change while nobody opens its checkout. */
  async visitRelatives(own: Checkout): Promise<void> {
    const relatives = new Set([own]);
    for (const member of relatives) {
      const unvisited = this.all.filter((other) => !relatives.has(other) && this.#mayMatter(other, member));
      for (const other of unvisited) relatives.add(other);
      await Promise.all(unvisited.map((other) => this.#visit(other, own)));
    }
    for (const clone of relatives) {
      const source = clone.sourceId === null && sourceOf(clone, [...this.#present]);
      if (source) this.#amend(clone, { sourceId: source.id });
    }
    this.#bondHeirs(own, relatives);
  }

  #mayMatter(other: Checkout, own: Checkout): boolean {
    return (
      other.projectId === own.projectId ||
      (own.rootCommit !== null && other.rootCommit === own.rootCommit) ||
      (own.origin !== null && (other.origin === own.origin || other.path === own.origin)) ||
      (other.origin !== null && other.origin === own.path) ||
      areGrouped(own.origin, other.origin, this.#groups)
    );
  }

  /** Git is asked only where its config has changed, or an amended first commit may be all that parts the two. */
  async #visit(other: Checkout, own: Checkout): Promise<void> {
    const path = await this.#whereabouts(other, own);
    const configStamp = path && (await ifInTime(STAMP_WAIT_MS, configStampOf(path)));
    if (!path || !configStamp) return;
    const isNamed = other.path === own.origin || (own.origin !== null && other.origin === own.origin);
    const doubtsRoot = isNamed && this.updated.has(own) && other.rootCommit !== own.rootCommit;
    const isUnlinkedSource = other.path === own.origin && own.sourceId === null;
    if (configStamp === other.configStamp && !doubtsRoot && !isUnlinkedSource) return;
    const seen = await sight(path);
    if ((await this.#recognise(seen)) === other) await this.#update(other, seen, doubtsRoot);
    else if (path === other.path) this.#amend(other, { configStamp });
  }

  /** Before a new checkout shares in what another has learnt, that one is also looked for under a new name. */
  async #whereabouts({ path, inode }: Checkout, own: Checkout): Promise<string | null> {
    if (path === null || inode === null || own.seenAt !== null) return path;
    return (await ifInTime(RENAMED_WAIT_MS, neighbourWithInode(path, inode))) ?? path;
  }

  async #recognise(seen: Sighting): Promise<Checkout | undefined> {
    for (const known of candidatesFor(seen, this.all, this.#circumstances)) {
      if (await this.#hasHistoryOf(known, seen)) return known;
    }
    return undefined;
  }

  /** Without a token, another repository in the same folder shows only in its commits. */
  async #hasHistoryOf({ token, rootCommit, origin }: Checkout, seen: Sighting): Promise<boolean> {
    if (token !== null || rootCommit === null) return true;
    if (seen.kind !== "repository") return seen.kind === "unreadable";
    if ((seen.isShallow && origin === seen.origin) || areGrouped(origin, seen.origin, this.#groups)) return true;
    return (await ask(seen.root, "cat-file", "-t", rootCommit)) !== undefined;
  }

  async #update(known: Checkout, seen: Sighting, doubtsRoot = false): Promise<Checkout> {
    const { path, token, device, inode, origin, configStamp } = seen;
    this.#present.add(known);
    if (!this.all.includes(known)) this.updated.add(known);
    this.#amend(known, { path, token, device, inode, bornAt: seen.bornAt ?? known.bornAt });
    if (seen.kind !== "repository") return known;
    const isNewOrigin = origin !== known.origin;
    if (isNewOrigin) this.changed.add(known.id);
    const keepsRoot = known.rootCommit !== null && !isNewOrigin && !doubtsRoot;
    const rootCommit = (keepsRoot ? undefined : await rootCommitOf(seen)) ?? (seen.isShallow ? null : known.rootCommit);
    const sourceId = isNewOrigin ? null : known.sourceId;
    this.#amend(known, { origin, configStamp, sourceId, rootCommit: seen.isShallow ? null : rootCommit });
    return known;
  }

  /** Once for each project from format 1, when the first of its checkouts is found. */
  #bondHeirs(own: Checkout, relatives: ReadonlySet<Checkout>): void {
    const ownFirst = [...new Set([own, ...relatives])].filter((checkout) => this.#inherited.includes(checkout));
    for (const [projectId, members] of Map.groupBy(ownFirst, (checkout) => checkout.projectId)) {
      if (members.some(({ bond }) => bond !== null) || members.every(isInherited)) continue;
      for (const heir of heirsAmong(members)) this.#amend(heir, { bond: projectId });
    }
  }

  #amend(checkout: Checkout, news: Partial<Checkout>): void {
    if (Object.entries(news).some(([key, value]) => checkout[key as keyof Checkout] !== value)) {
      this.updated.add(Object.assign(checkout, news));
    }
  }
}
