import type { JsoncEdit } from "./edit.ts";
import { isRecord, type JsonObject } from "./jsonc.ts";
import { AGENTS, settingsSchema } from "./schema.ts";
import { listSettings } from "./setting.ts";

/** The sections that stood under "experimental", and where each is now. */
const MOVED = Object.entries({
  "experimental.temporal_awareness": "temporal_awareness",
  "experimental.caveman_text_compression": "caveman_text_compression",
  "experimental.auto_search": "memory.auto_search",
  "experimental.git_commit_indexing": "memory.git_commit_indexing",
});

/** The sections that may be written as a bare true or false. */
const SWITCHES = [
  ...listSettings(settingsSchema.shape).flatMap(([key]) => key.match(/.*(?=\.enabled$)/) ?? []),
  ...MOVED.map(([from]) => from),
];

export function valueAt(root: unknown, path: readonly string[]): unknown {
  return path.reduce((node, key) => (isRecord(node) && Object.hasOwn(node, key) ? node[key] : undefined), root);
}

/** Respells a parsed file, and lists the edits that do the same to its text. Where both spellings stand, the new wins. */
export function upgradeSpellings(original: JsonObject): { value: JsonObject; edits: JsoncEdit[]; warnings: string[] } {
  const upgraded = { value: structuredClone(original), edits: [] as JsoncEdit[], warnings: [] as string[] };
  const get = (key: string): unknown => valueAt(upgraded.value, key.split("."));

  /** With no value, removes the key. */
  function set(key: string, value?: unknown): void {
    const path = key.split(".");
    const parent = valueAt(upgraded.value, path.slice(0, -1));
    const name = path.at(-1) as string;
    if (parent === undefined) set(path.slice(0, -1).join("."), { [name]: value });
    if (!isRecord(parent)) return;
    if (value === undefined) delete parent[name];
    else parent[name] = structuredClone(value);
    upgraded.edits.push({ path, value });
  }

  function move(from: string, to: string, value: unknown): void {
    const additions = isRecord(value) ? Object.entries(value).filter(([name]) => /^[a-z]\w*$/.test(name)) : [];
    if (get(to) === undefined) set(to, value);
    for (const [name, child] of additions) if (get(`${to}.${name}`) === undefined) set(`${to}.${name}`, child);
    set(from);
  }

  for (const key of SWITCHES) if (typeof get(key) === "boolean") set(key, { enabled: get(key) });
  for (const [from, to] of MOVED) if (get(from) !== undefined) move(from, to, get(from));
  for (const agent of AGENTS) {
    const from = `${agent}.enabled`;
    const to = `${agent}.disable`;
    if (get(from) === true) set(from);
    if (get(from) !== false) continue;
    move(from, to, true);
    upgraded.warnings.push(`"${from}" is now "${to}". Run \`magic-context doctor --force\` to rewrite it.`);
  }
  if (get("compaction_markers") !== undefined) set("compaction_markers");
  if (JSON.stringify(get("experimental")) === "{}") set("experimental");
  return upgraded;
}
