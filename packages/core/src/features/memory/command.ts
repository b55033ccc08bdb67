import { InputError } from "../../basics/errors.ts";
import type { Command } from "../../session/feature.ts";
import type { Database } from "../../store/driver.ts";
import { countMemories, listMemories, type Memory, PROFILE, readMemory } from "../../store/memories.ts";
import { MemoryEditor } from "./editor.ts";
import { saveOrRefuse } from "./saving.ts";
import { outline } from "./shown.ts";
import { cleanText } from "./text.ts";

const MOST_LISTED = 100;
const USAGE = '/ctx-memory takes "list", "confirm IDS", "forget IDS", "edit ID TEXT", "add RULE" or "habit TEXT".';
const UNCONFIRMED_HINT = "The agent takes no unconfirmed line as an order until you confirm it.";

function list(db: Database, projectId: string): string {
  const memories = listMemories(db, projectId, { limit: MOST_LISTED });
  const rest = countMemories(db, projectId) - memories.length;
  const listed = outline([...memories, ...listMemories(db, PROFILE, { limit: MOST_LISTED })]);
  const more = rest > 0 ? [`${rest} more: \`magic-context memory list\` shows them all.`] : [];
  const hint = memories.some(({ unconfirmed }) => unconfirmed) ? [UNCONFIRMED_HINT] : [];
  return [listed || "There are no memories yet.", ...more, "", ...hint, USAGE].join("\n");
}

function idsIn(text: string): number[] {
  if (!/^#?\d+(?:[\s,]+#?\d+)*$/.test(text)) throw new InputError("Name memories by their numbers, such as 12 15.");
  return [...new Set(text.match(/\d+/g)?.map(Number))];
}

/** One that was retired or forgotten comes back too. */
const confirm = (editor: MemoryEditor, id: number): Memory => editor.confirm(editor.restore(id).id);

/** Returns a line for each memory that it changes. */
function change(db: Database, projectId: string, verb: string, rest: string, at: number): string[] {
  const editorOf = (owner: string): MemoryEditor => new MemoryEditor(db, owner, { actor: "user", at });
  const editorHolding = (id: number): MemoryEditor => editorOf(readMemory(db, PROFILE, id) ? PROFILE : projectId);
  const told = (deed: string, { id, content }: Memory): string => `${deed} #${id}: ${content}`;
  switch (verb) {
    case "confirm":
      return idsIn(rest).map((id) => told("Confirmed", confirm(editorHolding(id), id)));
    case "forget":
      return idsIn(rest).map((id) => told("Forgot", editorHolding(id).delete(id)));
    case "edit": {
      const [, number, text] = /^#?(\d+)\s+(.+)$/s.exec(rest) ?? [];
      if (!text) throw new InputError("Give the memory's number and its new text, such as: edit 12 Sign every commit.");
      const id = Number(number);
      return [told("Edited", editorHolding(id).update(id, { content: cleanText(text) }))];
    }
    case "add":
      return [told("New rule", editorOf(projectId).write(cleanText(rest), "PROJECT_RULES"))];
    case "habit":
      return [told("New habit", editorOf(PROFILE).write(cleanText(rest), "HABITS"))];
    default:
      throw new InputError(USAGE);
  }
}

export const memoryCommand: Command = {
  name: "ctx-memory",
  description: 'List what is remembered. Also "confirm IDS", "forget IDS", "edit ID TEXT", "add RULE" and "habit TEXT"',
  async run(input, { session: { projectId }, services: { store, clock } }) {
    if (input === "" || input === "list") return { text: store.read((db) => list(db, projectId)) };
    const [verb = ""] = input.split(/\s/, 1);
    const rest = input.slice(verb.length).trim();
    const lines = await saveOrRefuse(store, (db) => change(db, projectId, verb, rest, clock()));
    return { text: lines.join("\n") };
  },
};
