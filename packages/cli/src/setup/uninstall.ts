import { existsSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { confirm } from "@clack/prompts";
import { InputError, messageOf } from "@magic-context/core/display";
import { cacheDir, dataDir, storePath } from "@magic-context/core/settings";
import { HARNESSES, harnessesNamed } from "../harnesses/all.ts";
import type { Harness } from "../harnesses/harness.ts";
import { answer, canAsk } from "../prompts.ts";
import { removeEmptyFolders, undoRecorded } from "./receipt.ts";
import { schemaPath } from "./setup.ts";

const stillUsing = (harnesses: readonly Harness[]): Harness[] => harnesses.filter((harness) => harness.registeredIn());

async function confirmPurge(leaving: readonly Harness[], yes: boolean): Promise<void> {
  const [other] = stillUsing(HARNESSES.filter((harness) => !leaving.includes(harness)));
  if (other) throw new InputError(`${other.title} uses the same store. To delete it, run uninstall without --harness.`);
  if (yes) return;
  if (!canAsk()) throw new InputError("--purge deletes all memories and archived history. Add --yes to confirm.");
  const message = `Delete all memories, notes and archived history in ${dataDir()}? This cannot be undone.`;
  if (!(await answer(confirm({ message, initialValue: false })))) throw new InputError("Nothing was changed.");
}

function remove(harness: Harness): string[] {
  try {
    const lines = [...undoRecorded(harness.name), ...harness.unregister()];
    const left = harness.registeredIn();
    return left ? [...lines, `${left} still names the plugin. Setup did not write that, so it stays.`] : lines;
  } catch (error) {
    process.exitCode = 1;
    return [`${harness.title}: ${messageOf(error)}`];
  }
}

/** The store may be linked from a folder that holds other things, so it goes by name, with its log and damaged copies. */
function deleteStore(): void {
  const path = realpathSync(storePath());
  for (const name of readdirSync(dirname(path))) {
    if (name.replace(/-wal$|-journal$|-shm$|\.(?:damaged|salvage)-.*/, "") !== basename(path)) continue;
    rmSync(join(dirname(path), name), { recursive: true });
  }
}

export async function uninstall(options: { harness?: string; purge?: boolean; yes?: boolean }): Promise<void> {
  const { harness, purge, yes = false } = options;
  const leaving = harnessesNamed(harness);
  if (purge) await confirmPurge(leaving, yes);
  const lines = leaving.flatMap(remove);
  const hasFailed = Boolean(process.exitCode);
  if (!hasFailed && (purge || stillUsing(HARNESSES).length === 0)) {
    lines.push(...undoRecorded("shared"));
    rmSync(schemaPath(), { force: true });
    if (purge && existsSync(storePath())) deleteStore();
    for (const folder of (purge ? [cacheDir(), dataDir()] : [cacheDir()]).filter(existsSync)) {
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
      lines.push(`Removed ${folder}`);
    }
    for (const folder of [join(dataDir(), "plugins"), dataDir()]) removeEmptyFolders(folder, folder);
  }
  console.log(lines.join("\n") || "The plugin was not registered.");
  if (hasFailed || lines.length === 0) return;
  console.log("Restart any host that is running. Old sessions open, and the host may compact a long one at once.");
  if (existsSync(dataDir()) && stillUsing(HARNESSES).length === 0) {
    console.log(`Memories and history stay in ${dataDir()}. \`magic-context uninstall --purge\` deletes them.`);
  }
}
