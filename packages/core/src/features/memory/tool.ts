import * as z from "zod/mini";
import { InputError } from "../../basics/errors.ts";
import { type Entry, entriesIn, isPrompt } from "../../conversation/entry.ts";
import { OWN_TOOLS } from "../../conversation/own-tools.ts";
import type { Services } from "../../services.ts";
import { defineTool } from "../../session/feature.ts";
import type { SessionView } from "../../session/view.ts";
import type { Database } from "../../store/driver.ts";
import {
  CATEGORIES,
  type Category,
  changesOfMemory,
  countMemories,
  type Memory,
  readMemory,
} from "../../store/memories.ts";
import { MemoryEditor } from "./editor.ts";
import { withRuleNotices } from "./notices.ts";
import { isRule, isUsersRule, mentions } from "./provenance.ts";
import { saveOrRefuse } from "./saving.ts";
import { mostUseful, outline } from "./shown.ts";
import { type CleanText, cleanText, wordingHashOf } from "./text.ts";
import { amending, CHANGED_LATER, isRuleOfParts, knownAs, type Wording, worderOf, writeWording } from "./wording.ts";

const LIST_TOKENS = 4000;
const TRACED_ENTRIES = 200;

function list({ store }: Services, projectId: string, category: Category | undefined): string {
  return store.read((db) => {
    const shown = mostUseful(db, projectId, LIST_TOKENS, category);
    const rest = countMemories(db, projectId, category) - shown.length;
    return outline(shown) + (rest > 0 ? `\n${rest} more: use ctx_search.` : "") || "There are no memories yet.";
  });
}

const OBJECTIONS = {
  copied: "that rule comes from tool output, not from the user. Only the user can make it one.",
  passing: "that instruction is for the task at hand. Follow it in this session; later ones must not inherit it.",
};

const recentIn = ({ history: { path } }: SessionView): readonly Entry[] =>
  entriesIn(path, path.length - TRACED_ENTRIES);

function checkedWording(entries: readonly Entry[], content: CleanText, category: Category): Wording {
  const wording = worderOf(entries, entries)(content, category);
  // The agent may vouch for a fact that it read, but not for a rule.
  if (!wording.objection || (wording.objection === "copied" && !isRule(category, content))) return wording;
  throw new InputError(`Not saved: ${OBJECTIONS[wording.objection]}`);
}

/** What was deleted, or was a rule and has been retired, comes back only if the user has said it again. */
function saidAgain(entries: readonly Entry[], ended: Memory, text: CleanText, category: Category): Wording {
  const since = entries.filter((entry) => isPrompt(entry) && entry.message.time > ended.updatedAt);
  const wording = checkedWording(since, text, category);
  if (isRule(category, text) ? wording.confirmed : since.some((prompt) => mentions(prompt, text))) return wording;
  throw new InputError(`Not saved: that was memory #${ended.id}, which has been ${ended.status}.`);
}

/** A model's words never take the place of the user's, and a merge keeps every rule of theirs. */
function refuseLosingRule(memories: readonly Memory[], { content, confirmed }: Wording): void {
  const isReplaced = confirmed && memories.length === 1;
  const lost = memories.find((own) => isUsersRule(own) && !isReplaced && !(confirmed && content.includes(own.content)));
  if (!lost || lost.content === content) return;
  const remedy = "Quote the sentence in which they changed it, or archive it if they withdrew it.";
  throw new InputError(`Not changed: #${lost.id} is a rule of the user's. ${remedy}`);
}

function reply(verb: string, memory: Memory, wording?: Wording): string {
  const { id, content, unconfirmed } = memory;
  if (unconfirmed)
    return `${verb} #${id}. It is marked unconfirmed. If the user stated this rule, quote their sentence.`;
  const isReworded = wording?.confirmed && wordingHashOf(content) !== wordingHashOf(wording.proposed);
  if (isReworded && content.includes(CHANGED_LATER))
    return `${verb} #${id}. It now reads: ${content}\nIf the user withdrew all of the earlier part, archive it and write the change alone.`;
  const kept = isUsersRule(memory) ? "What binds" : "What is kept";
  return `${verb} #${id}.${isReworded ? ` ${kept} is the user's own sentence: ${content}` : ""}`;
}

function write(editor: MemoryEditor, entries: readonly Entry[], offered: Wording, category: Category): string {
  const known = knownAs(editor, offered);
  const hasEnded = known?.status === "deleted" || (known?.status === "archived" && isUsersRule(known));
  const wording = known && hasEnded ? saidAgain(entries, known, offered.proposed, category) : offered;
  const memory = writeWording(editor, wording, category);
  return reply(known?.id === memory.id && known.status === "active" ? "Already known as" : "Saved as", memory, wording);
}

/** Updates one memory, or merges several. */
function reword(editor: MemoryEditor, ids: readonly number[], wording: Wording, category?: Category): string {
  const { content, gloss, confirmed } = wording;
  const [id = 0] = ids;
  const memories = ids.map((each) => editor.get(each));
  refuseLosingRule(memories, wording);
  const edit = { content, gloss, confirmed, category };
  if (ids.length > 1) return reply("Merged into", editor.merge(ids, edit), wording);
  return reply("Updated", editor.update(id, edit), wording);
}

const wayBack = ({ id }: Memory): string =>
  `If the user withdrew only a part of #${id}, update it now with their sentence: that brings back the rest.`;

function wasArchivedThisTurn(db: Database, id: number, entries: readonly Entry[]): boolean {
  const last = changesOfMemory(db, id).at(-1);
  const turn = entries.slice(entries.findLastIndex(isPrompt));
  return last?.status === "archived" && last.actor === "agent" && turn.some((entry) => entry.id === last.anchorId);
}

export const memoryTool = defineTool({
  name: OWN_TOOLS.memory,
  description:
    "Project memory for future sessions. Write one standing rule (quote the user's sentence), decision or value that will matter in a month: not progress, guesses, orders for this task or what the code shows. Update a wrong one. Merge makes ids one with content; archive is for outdated ones.",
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
    if (action === "merge" && ids.length < 2) throw new InputError("A merge takes two memories or more.");

    const entryId = history.newest?.id;
    const save = (work: (editor: MemoryEditor, db: Database) => string): Promise<string> => {
      const author = { actor: "agent" as const, at: services.clock(), entryId, anchorId: entryId };
      const edit = withRuleNotices(services, session, (db) => work(new MemoryEditor(db, projectId, author), db));
      return saveOrRefuse(services.store, edit);
    };
    if (action === "archive" || action === "delete") {
      return save((editor) => {
        const ended = ids.map((each) => editor[action](each));
        if (action === "delete") return `Deleted #${ids.join(", #")}.`;
        return [`Archived #${ids.join(", #")}.`, ...ended.filter(isRuleOfParts).map(wayBack)].join(" ");
      });
    }
    const old = action === "write" ? undefined : services.store.read((db) => readMemory(db, projectId, id));
    if (action !== "write" && !old) throw new InputError(`There is no memory ${id} in this project.`);
    const filedAs = category ?? old?.category ?? "PROJECT_RULES";
    const entries = recentIn(session);
    const wording = checkedWording(entries, cleanText(text || (old?.content ?? "")), filedAs);
    if (action === "write") return save((editor) => write(editor, entries, wording, filedAs));
    return save((editor, db) => {
      if (action === "update" && wording.confirmed && wasArchivedThisTurn(db, id, entries)) editor.restore(id);
      const amended = action === "update" ? amending(editor.get(id), wording) : wording;
      if (amended) return reword(editor, ids, amended, category);
      throw new InputError(`Not updated: #${id} would lose a part or grow too long. Write the change as a new memory.`);
    });
  },
});
