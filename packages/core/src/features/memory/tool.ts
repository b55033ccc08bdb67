import * as z from "zod/mini";
import { InputError } from "../../basics/errors.ts";
import { entriesIn, isPrompt } from "../../conversation/entry.ts";
import { OWN_TOOLS } from "../../conversation/own-tools.ts";
import type { Services } from "../../services.ts";
import { defineTool } from "../../session/feature.ts";
import type { SessionView } from "../../session/view.ts";
import { CATEGORIES, type Category, countMemories, type Memory, readMemory } from "../../store/memories.ts";
import { MemoryEditor } from "./editor.ts";
import { isRule, mentions, tracerOf } from "./provenance.ts";
import { mostUseful, outline } from "./shown.ts";
import { type CleanText, cleanText } from "./text.ts";

const LIST_TOKENS = 4000;
const TRACED_ENTRIES = 200;

function list({ store }: Services, projectId: string, category: Category | undefined): string {
  return store.read((db) => {
    const shown = mostUseful(db, projectId, LIST_TOKENS, category);
    const rest = countMemories(db, projectId, category) - shown.length;
    return outline(shown) + (rest > 0 ? `\n${rest} more: use ctx_search.` : "") || "There are no memories yet.";
  });
}

/** Whether a text is a rule in the user's words. One that is copied from tool output is refused. */
function isConfirmed({ history: { path } }: SessionView, content: string, category: Category): boolean {
  const origin = isRule(category, content) && tracerOf(entriesIn(path, path.length - TRACED_ENTRIES))(content);
  if (origin !== "outside") return origin === "user";
  throw new InputError(
    "Not saved: that rule comes from tool output, not from the user. Only the user can make it one.",
  );
}

/** What was deleted comes back only if the user has said it again. */
function refuseDeleted({ history }: SessionView, known: Memory | undefined, content: CleanText): void {
  const prompt = history.path.findLast(isPrompt);
  if (known?.status === "deleted" && !(prompt && prompt.message.time > known.updatedAt && mentions(prompt, content))) {
    throw new InputError(`Not saved: that was memory #${known.id}, which has been deleted.`);
  }
}

function reply(verb: string, { id, unconfirmed }: Memory): string {
  const remedy = " It is marked unconfirmed. If the user gave this rule, update it to their own words.";
  return `${verb} #${id}.${unconfirmed ? remedy : ""}`;
}

export const memoryTool = defineTool({
  name: OWN_TOOLS.memory,
  description:
    "Project memory for future sessions. Write one lasting rule (in the user's words), decision or value: not progress, guesses or what the code shows. Update a wrong one. Merge makes ids one with content; archive is for outdated ones.",
  arguments: z.object({
    action: z.enum(["write", "update", "merge", "archive", "delete", "list"]),
    content: z.optional(z.string()),
    category: z.optional(z.enum(CATEGORIES)),
    ids: z.optional(z.array(z.coerce.number())),
  }),
  async run({ action, category, ids: given = [], content: text }, { session, services }) {
    const { history, projectId } = session;
    if (action === "list") return list(services, projectId, category);
    if (session.isSubagent) throw new InputError("A subagent cannot change memory. Put it in your report instead.");
    const ids = [...new Set(given)];
    const [id = 0] = ids;
    if (action !== "write" && ids.length === 0) throw new InputError(`"ids" is needed to ${action}.`);
    if (action === "update" && ids.length > 1) throw new InputError("Update one memory at a time, or merge them.");
    const needsText = action === "write" || action === "merge" || (action === "update" && !category);
    if (needsText && !text) throw new InputError(`"content" is needed to ${action}.`);
    const content = text && !["archive", "delete"].includes(action) ? cleanText(text) : undefined;
    const old = action === "write" ? undefined : services.store.read((db) => readMemory(db, projectId, id));
    const filedAs = category ?? old?.category ?? "PROJECT_RULES";
    const confirmed = (content || category) && isConfirmed(session, content ?? old?.content ?? "", filedAs);
    const edit = { content, category, confirmed: Boolean(confirmed) };

    const entryId = history.newest?.id;
    return services.store.write((db) => {
      const editor = new MemoryEditor(db, projectId, { actor: "agent", entryId, anchorId: entryId });
      if (action === "update") return reply("Updated", editor.update(id, edit));
      if (action === "merge") return reply("Merged into", editor.merge(ids, edit));
      if (action === "write") {
        const [known] = editor.withWording(content as CleanText);
        refuseDeleted(session, known, content as CleanText);
        const memory = editor.write(content as CleanText, filedAs, edit.confirmed);
        return reply(known?.id === memory.id && known.status === "active" ? "Already known as" : "Saved as", memory);
      }
      for (const each of ids) editor[action](each);
      return `${action === "delete" ? "Deleted" : "Archived"} #${ids.join(", #")}.`;
    });
  },
});
