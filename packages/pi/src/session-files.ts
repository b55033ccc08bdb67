import { readdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Seat } from "./seat.ts";

/** Pi names a session's file by its time and its id. */
const FILE_NAME = /^[^_]+_(.+)\.jsonl$/;

/** Undefined under --no-session. Pi does not write the file at once. */
export function fileOf({ sessionManager }: ExtensionContext): string | undefined {
  const file = sessionManager.getSessionFile();
  return file && resolve(file);
}

/** By session id, the files in the folders of the open sessions. Pi's own `list` would read each of them whole. */
export async function filesBeside(seats: readonly Seat[]): Promise<Map<string, string>> {
  const openFiles = seats.flatMap(({ ctx }) => fileOf(ctx) ?? []);
  const files = new Map<string, string>();
  for (const folder of new Set(openFiles.map(dirname))) {
    for (const name of await readdir(folder).catch(() => [])) {
      const id = FILE_NAME.exec(name)?.[1];
      if (id) files.set(id, join(folder, name));
    }
  }
  return files;
}
