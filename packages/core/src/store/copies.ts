// The copies that a repair makes beside the store. They hold text that deleting from the store does not reach.
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isRunning } from "./leases.ts";

function namedLike(prefix: string): string[] {
  const folder = dirname(prefix);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.startsWith(basename(prefix))).map((name) => join(folder, name));
}

export const newDamagedCopyPath = (path: string): string =>
  `${path}.damaged-${new Date().toISOString().replace(/\D/g, "")}`;

/** Only the user deletes these, since they may hold rows that the repair could not read. */
export const damagedCopies = (path: string): string[] => namedLike(`${path}.damaged-`);

/** A folder for a repair to work in, named for this process. */
export const makeWorkshop = (path: string): string => mkdtempSync(`${path}.salvage-${process.pid}-`);

/** Those of repairs that were killed. */
export const abandonedWorkshops = (path: string): string[] =>
  namedLike(`${path}.salvage-`).filter((folder) => {
    const pid = /\.salvage-(\d+)-\w+$/.exec(folder)?.[1];
    return !pid || !isRunning(Number(pid));
  });

export function removeAbandonedWorkshops(path: string): void {
  for (const folder of abandonedWorkshops(path)) rmSync(folder, { recursive: true, force: true });
}
