import * as z from "zod/mini";
import { defineTool } from "../engine/feature.ts";
import type { Session } from "../engine/session.ts";
import { entriesIn, isPrompt } from "../history/entry.ts";
import { MemoryEditor } from "../memory/editor.ts";
import { hearsayTest, isRule, says, voicesOf } from "../memory/provenance.ts";
import { fitting, outline } from "../memory/shown.ts";
import { type CleanText, cleanText } from "../memory/text.ts";
import { CATEGORIES, type Category, listMemories, readMemory } from "../store/memories.ts";
import { Refusal } from "../text/errors.ts";

const LIST_TOKENS = 4000;
const TRACED_ENTRIES = 200;

function list({ engine, projectId }: Session, category: Category | undefined): string {
  const all = engine.store.read((db) => listMemories(db, projectId, { category }));
  const shown = fitting(all, LIST_TOKENS);
  const rest = all.length > shown.length ? `\n${all.length - shown.length} more: use ctx_search.` : "";
  return outline(shown) + rest || "There are no memories yet.";
}

function refuseHearsay({ history: { path } }: Session, content: string, category: Category): void {
  if (!isRule(category, content)) return;
  if (hearsayTest(voicesOf(entriesIn(path, path.length - TRACED_ENTRIES)))(content)) {
    throw new Refusal("Not saved: that rule comes from tool output, not from the user. Only the user can make it one.");
  }
}

/** What was deleted comes back only if the user has said it again. */
function write({ history }: Session, editor: MemoryEditor, content: CleanText, category: Category): string {
  const [known] = editor.withWording(content);
  const prompt = history.path.findLast(isPrompt);
  if (known?.status === "deleted" && !(prompt && prompt.message.time > known.updatedAt && says(prompt, content))) {
    throw new Refusal(`Not saved: that was memory #${known.id}, which has been deleted.`);
  }
  const { id } = editor.write(content, category);
  return known?.id === id && known.status === "active" ? `Already known as #${id}.` : `Saved as #${id}.`;
}

export const memoryTool = defineTool({
  name: "ctx_memory",
  description:
    "Project memory for future sessions. Write one lasting rule, decision or value at a time: not progress, guesses or what the code shows. Update a wrong one. Merge makes ids one with content; archive is for outdated ones.",
  arguments: z.object({
    action: z.enum(["write", "update", "merge", "archive", "delete", "list"]),
    content: z.optional(z.string()),
    category: z.optional(z.enum(CATEGORIES)),
    ids: z.optional(z.array(z.coerce.number())),
  }),
  async run({ action, category, ids: given = [], content: text }, session) {
    const { engine, history, projectId } = session;
    if (action === "list") return list(session, category);
    if (session.isSubagent) throw new Refusal("A subagent cannot change memory. Put it in your report instead.");
    const ids = [...new Set(given)];
    const [id = 0] = ids;
    if (action !== "write" && ids.length === 0) throw new Refusal(`"ids" is needed to ${action}.`);
    if (action === "update" && ids.length > 1) throw new Refusal("Update one memory at a time, or merge them.");
    const needsText = action === "write" || action === "merge" || (action === "update" && !category);
    if (needsText && !text) throw new Refusal(`"content" is needed to ${action}.`);
    const content = text && !["archive", "delete"].includes(action) ? await cleanText(text) : undefined;
    const old = action === "write" ? undefined : engine.store.read((db) => readMemory(db, projectId, id));
    if (content || category) {
      refuseHearsay(session, content ?? old?.content ?? "", category ?? old?.category ?? "PROJECT_RULES");
    }

    const entryId = history.newest?.id;
    return engine.store.write((db) => {
      const editor = new MemoryEditor(db, projectId, { actor: "agent", entryId, anchorId: entryId });
      if (action === "write") return write(session, editor, content as CleanText, category ?? "PROJECT_RULES");
      if (action === "update") return `Updated #${editor.update(id, { content, category }).id}.`;
      if (action === "merge") return `Merged into #${editor.merge(ids, { content, category }).id}.`;
      for (const each of ids) editor[action](each);
      return `${action === "delete" ? "Deleted" : "Archived"} #${ids.join(", #")}.`;
    });
  },
});
