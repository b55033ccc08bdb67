import { formatDate, InputError, opening, plural } from "@magic-context/core/display";
import {
  type Category,
  categoryNamed,
  changesOfProject,
  cleanText,
  describeUndone,
  exportFile,
  importFile,
  isUndone,
  listMemories,
  MemoryEditor,
  outline,
  PROFILE,
  toMarkdown,
  undoBatch,
} from "@magic-context/core/memory";
import type { Store } from "@magic-context/core/store";
import { withWorkspace } from "./workspace.ts";

const LOGGED_CHANGES = 40;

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
    return editing(target, (editor) => {
      const updated = editor.update(id, { content, category: target.category });
      return `Updated #${updated.id}.${updated.unconfirmed ? " It is a rule that binds only once you confirm it." : ""}`;
    });
  },
  confirm: (target: Target, ids: number[]): Promise<string> =>
    editing(target, (editor) => `Confirmed #${ids.map((id) => editor.confirm(id).id).join(", #")}.`),
  delete: (target: Target, ids: number[]): Promise<string> =>
    editing(target, (editor) => `Deleted #${ids.map((id) => editor.delete(id).id).join(", #")}.`),
  log: ({ store, projectId }: Target): string =>
    changesOfProject(store.db, projectId, LOGGED_CHANGES)
      .map(({ id, batch, at, actor, action, memoryId, content }) => {
        const mark = isUndone(store.db, { id }) ? "(undone) " : "";
        return [batch, formatDate(at), actor, action, `#${memoryId}`, mark + opening(content, 80)].join("\t");
      })
      .join("\n") || "Nothing has changed yet.",
  undo: ({ store, projectId }: Target, batch?: number): Promise<string> =>
    store.write((db) => {
      const chosen = batch ?? changesOfProject(db, projectId, 1)[0]?.batch;
      if (chosen === undefined) throw new InputError("There is nothing to undo.");
      return describeUndone(undoBatch(db, projectId, chosen));
    }),
  async export({ store, projectId }: Target, file?: string): Promise<string> {
    if (!file) return toMarkdown(listMemories(store.db, projectId)).trimEnd();
    const { memories, kept } = await exportFile(store, projectId, file);
    const notes = kept.map(({ content, memory: { id, status } }) => {
      const fate = status === "active" ? "now says otherwise" : `is ${status}`;
      return `Left "${opening(content, 60)}" in the file, although #${id} ${fate}. Remove the line if it no longer holds.`;
    });
    return [`Wrote ${plural(memories, "memory", "memories")} to ${file}.`, ...notes].join("\n");
  },
  async import({ store, projectId }: Target, file: string): Promise<string> {
    const { added, archived, otherBullets } = await importFile(store, projectId, file);
    const lines = [`Added ${plural(added, "memory", "memories")}, and archived ${archived}.`];
    if (otherBullets > 0) lines.push(`Passed over ${plural(otherBullets, "bullet")} under no category's heading.`);
    return lines.join("\n");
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
