import { isRecord, type JsonObject } from "./jsonc.ts";

export interface OldSpelling {
  from: string[];
  /** Where the value goes. Absent if the key just goes. */
  to?: string[];
  /** The value under the new key; undefined if there is to be none. */
  convert?(value: unknown): unknown;
  /** Whether the user is told when a value moves. */
  warn?: boolean;
}

/** Sets a path, or with no value removes it: the arguments of jsonc-parser's `modify`. */
export interface SettingsEdit {
  path: string[];
  value?: unknown;
  warning?: string;
}

const asSection = (value: unknown): unknown => (typeof value === "boolean" ? { enabled: value } : value);
const asDisable = (enabled: unknown): unknown => (enabled === true ? undefined : enabled === false || enabled);

export const OLD_SPELLINGS: readonly OldSpelling[] = [
  { from: ["experimental", "temporal_awareness"], to: ["temporal_awareness"], convert: asSection },
  { from: ["experimental", "caveman_text_compression"], to: ["caveman_text_compression"], convert: asSection },
  { from: ["experimental", "auto_search"], to: ["memory", "auto_search"], convert: asSection },
  { from: ["experimental", "git_commit_indexing"], to: ["memory", "git_commit_indexing"], convert: asSection },
  { from: ["historian", "enabled"], to: ["historian", "disable"], convert: asDisable, warn: true },
  { from: ["dreamer", "enabled"], to: ["dreamer", "disable"], convert: asDisable, warn: true },
  { from: ["sidekick", "enabled"], to: ["sidekick", "disable"], convert: asDisable, warn: true },
  { from: ["compaction_markers"] },
];

export function valueAt(root: unknown, path: readonly string[]): unknown {
  return path.reduce((node, key) => (isRecord(node) && Object.hasOwn(node, key) ? node[key] : undefined), root);
}

/** Respells a parsed file, and lists the edits that do the same to its text. Where both spellings stand, the new wins. */
export function upgradeSpellings(original: JsonObject): { value: JsonObject; edits: SettingsEdit[] } {
  const value = structuredClone(original);
  const edits: SettingsEdit[] = [];

  function edit(change: SettingsEdit): void {
    const parent = valueAt(value, change.path.slice(0, -1)) as JsonObject;
    const key = change.path.at(-1) as string;
    if (change.value === undefined) delete parent[key];
    else parent[key] = structuredClone(change.value);
    edits.push(change);
  }

  /** Adds whatever `addition` has and `value` lacks. */
  function fill(path: string[], addition: unknown): void {
    const present = valueAt(value, path);
    if (present === undefined) edit({ path, value: addition });
    else if (isRecord(present) && isRecord(addition)) {
      for (const [key, child] of Object.entries(addition)) if (key !== "__proto__") fill([...path, key], child);
    }
  }

  for (const { from, to = [], convert, warn } of OLD_SPELLINGS) {
    const old = valueAt(value, from);
    if (old === undefined) continue;
    const moved = convert?.(old);
    const warning = `"${from.join(".")}" is now "${to.join(".")}". Run \`magic-context doctor --force\` to rewrite it.`;
    if (moved !== undefined) {
      fill(
        [],
        to.reduceRight<unknown>((child, key) => ({ [key]: child }), moved),
      );
    }
    edit(warn && moved !== undefined ? { path: from, warning } : { path: from });
  }
  if (isRecord(value.experimental) && Object.keys(value.experimental).length === 0) edit({ path: ["experimental"] });
  return { value, edits };
}
