import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { formatDate, InputError, messageOf, opening, plural } from "@magic-context/core/display";
import {
  type Category,
  categoryNamed,
  changesOfProject,
  cleanText,
  describeUndone,
  fromMarkdown,
  type Item,
  importItems,
  listMemories,
  MemoryEditor,
  noteShared,
  outline,
  PROFILE,
  pendingImport,
  toMarkdown,
  undoBatch,
} from "@magic-context/core/memory";
import type { Store } from "@magic-context/core/store";
import { withWorkspace } from "./workspace.ts";

const LOGGED_CHANGES = 40;
const MOST_FILE_BYTES = 10 << 20;

interface Options {
  project?: string;
  profile?: boolean;
  category?: string;
  archived?: boolean;
  json?: boolean;
}

interface Target extends Options {
  store: Store;
  projectId: string;
  category?: Category;
}

const editing = ({ store, projectId }: Target, work: (editor: MemoryEditor) => string): Promise<string> =>
  store.write((db) => work(new MemoryEditor(db, projectId, { actor: "user" })));

function readFile(file: string): { text: string; items: Item[] } {
  if (!existsSync(file)) throw new InputError(`${file} does not exist. \`memory export\` writes such a file.`);
  try {
    if (statSync(file).size > MOST_FILE_BYTES) throw new InputError("It is over the limit of 10 MB.");
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
    return { text, items: fromMarkdown(text) };
  } catch (error) {
    throw new InputError(`${file}: ${messageOf(error)}`);
  }
}

export const ACTIONS = {
  list({ store, projectId, category, archived, json }: Target): string {
    const memories = listMemories(store.db, projectId, { category, status: archived ? "archived" : "active" });
    return json ? JSON.stringify(memories) : outline(memories) || "There are no memories.";
  },
  add(target: Target, words: string[]): Promise<string> {
    const content = cleanText(words.join(" "));
    const category = target.profile ? "HABITS" : (target.category ?? "PROJECT_RULES");
    return editing(target, (editor) => `Saved as #${editor.write(content, category).id}.`);
  },
  edit(target: Target, id: number, words: string[]): Promise<string> {
    const content = words.length === 0 && target.category ? undefined : cleanText(words.join(" "));
    return editing(target, (editor) => `Updated #${editor.update(id, { content, category: target.category }).id}.`);
  },
  confirm: (target: Target, ids: number[]): Promise<string> =>
    editing(target, (editor) => `Confirmed #${ids.map((id) => editor.confirm(id).id).join(", #")}.`),
  delete: (target: Target, ids: number[]): Promise<string> =>
    editing(target, (editor) => `Deleted #${ids.map((id) => editor.delete(id).id).join(", #")}.`),
  log: ({ store, projectId }: Target): string =>
    changesOfProject(store.db, projectId, LOGGED_CHANGES)
      .map(({ batch, at, actor, action, memoryId, content }) =>
        [batch, formatDate(at), actor, action, `#${memoryId}`, opening(content, 80)].join("\t"),
      )
      .join("\n") || "Nothing has changed yet.",
  undo: ({ store, projectId }: Target, batch?: number): Promise<string> =>
    store.write((db) => {
      const chosen = batch ?? changesOfProject(db, projectId, 1)[0]?.batch;
      if (chosen === undefined) throw new InputError("There is nothing to undo.");
      return describeUndone(undoBatch(db, projectId, chosen));
    }),
  async export({ store, projectId }: Target, file?: string): Promise<string> {
    const memories = listMemories(store.db, projectId);
    if (!file) return toMarkdown(memories).trimEnd();
    const shared = { projectId, path: resolve(file) };
    const previous = statSync(file, { throwIfNoEntry: false })?.size ? readFile(file) : undefined;
    const { added = [], removed = [] } = previous ? pendingImport(store.db, shared, previous.items) : {};
    if (added.length + removed.length > 0) {
      throw new InputError(`${file} has changes that this would overwrite. Run \`memory import\` on it first.`);
    }
    const newline = previous?.text.includes("\r\n") ? "\r\n" : "\n";
    writeFileSync(file, toMarkdown(memories, previous?.text).replaceAll("\n", newline));
    await store.write((db) => noteShared(db, shared, memories));
    return `Wrote ${plural(memories.length, "memory", "memories")} to ${file}.`;
  },
  async import({ store, projectId }: Target, file: string): Promise<string> {
    const { items } = readFile(file);
    const { added, removed } = await store.write((db) => importItems(db, { projectId, path: resolve(file) }, items));
    return `Added ${plural(added, "memory", "memories")}, and archived ${removed}.`;
  },
};

export function runAction(name: keyof typeof ACTIONS, args: unknown[], options: Options): Promise<void> {
  return withWorkspace(async ({ store, settings, project }) => {
    if (!settings.memory.enabled && ["add", "edit", "confirm", "undo", "import"].includes(name)) {
      throw new InputError("memory.enabled is false, so nothing is stored.");
    }
    if (options.profile && options.category) throw new InputError("The profile has no categories.");
    const category = options.category === undefined ? undefined : categoryNamed(options.category);
    const projectId = options.profile ? PROFILE : (await project(options.project)).id;
    const action = ACTIONS[name] as (target: Target, ...args: unknown[]) => string | Promise<string>;
    console.log(await action({ ...options, store, projectId, category }, ...args));
  });
}
