// The dreamer's task of checking the conditions that smart notes wait for.
import { DAY_MS } from "../../config/duration.ts";
import type { Note } from "../../store/notes.ts";
import { notesAround, saveNote } from "../../store/notes.ts";
import { formatDate } from "../../text/format.ts";
import { element } from "../../text/markup.ts";
import type { Dream } from "../dreamer/dream.ts";
import { reasonOf } from "../dreamer/dream.ts";
import { outsideTools, projectTools } from "../dreamer/tools.ts";

const MOST_NOTES = 20;
/** A condition is given up on after this many undecided checks in a row, or at this age. */
const RETIREMENT = { checks: 5, ageMs: 30 * DAY_MS };

const NOTE_CHECK = `Each of these conditions holds back a reminder. Look up whether it is true now, then answer with one element for each:
<met id="3">the evidence, briefly</met>
<unmet id="4">the evidence</unmet>
<undecided id="5">why you cannot tell</undecided>
Never guess. What your tools cannot show, such as what someone says or does in a chat, is undecided.`;

/** The note after a check. */
function judged(note: Note, kind: string, finding: string | null, now: number): Note {
  if (kind !== "undecided") return { ...note, finding, undecided: 0, status: kind === "met" ? "ready" : "waiting" };
  const undecided = note.undecided + 1;
  const isHopeless = undecided >= RETIREMENT.checks || (undecided > 1 && now - note.createdAt > RETIREMENT.ageMs);
  return { ...note, finding, undecided, status: isHopeless ? "retired" : "waiting" };
}

export async function checkNotes(dream: Dream): Promise<void> {
  const { root, agent } = dream;
  const waiting = (): Note[] => dream.read((db, projectId) => notesAround(db, { projectId }, ["waiting"])).reverse();
  const notes = waiting()
    .sort((a, b) => a.updatedAt - b.updatedAt)
    .slice(0, MOST_NOTES);
  if (notes.length === 0) return;
  const conditions = notes
    .map(({ id, condition, createdAt }) => `#${id} [set ${formatDate(createdAt)}] ${condition}`)
    .join("\n");
  const material = `Today is ${formatDate(Date.now())}.\n${element("conditions", {}, conditions)}`;
  const tools = [...projectTools(root), ...outsideTools(root, conditions, agent.signal)];
  const kinds = ["undecided", "unmet", "met"];
  const rulings = await dream.ask({ instructions: NOTE_CHECK, material, tools, rounds: 3, kinds });
  await dream.write((db) => {
    const asked = waiting().filter(({ id, condition }) =>
      notes.some((own) => own.id === id && own.condition === condition),
    );
    dream.report.remarks = asked.map((note) => {
      const { kind = "undecided", text } = rulings.find(({ ids }) => ids.includes(note.id)) ?? {};
      const checked = judged(note, kind, reasonOf(text) ?? null, Date.now());
      saveNote(db, checked, Date.now());
      return `note #${note.id} is ${checked.status === "waiting" ? kind : checked.status}`;
    });
  });
}
