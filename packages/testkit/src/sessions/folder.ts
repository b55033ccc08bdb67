/** The project's folder on disk, for scripted calls whose tools never run. */
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { within } from "@magic-context/core/engine";
import type { Folder } from "@magic-context/replay";

/** Nothing outside `directory` is read or written. */
export const folderAt = (directory: string): Folder => ({
  read(name) {
    const path = resolve(directory, name);
    return within(directory, path) && existsSync(path) ? readFileSync(path, "utf8") : undefined;
  },
  write(name, text) {
    const path = resolve(directory, name);
    if (!within(directory, path)) return;
    mkdirSync(dirname(path), { recursive: true });
    if (text === undefined) rmSync(path, { force: true });
    else writeFileSync(path, text);
  },
});
