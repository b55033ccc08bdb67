import { shareIn, wordsOf } from "../memory/text.ts";
import type { Memory } from "../store/memories.ts";
import { batchesOf, type Dream, listing } from "./dream.ts";

const BATCH_MEMORIES = 30;
const WORDY_CHARS = 240;
/** Wording that leans on the moment or the conversation in which it was written. */
const NARRATIVE =
  /^(i|we|the (user|agent)|note that|remember|it (seems|turns))\b|\b(today|yesterday|just now|basically)\b/i;

const CONSOLIDATE = `You tidy a coding project's memory. Find memories that state the same fact, or that contradict each other on one fact. For each such group write:
<merge ids="3,8">one sentence that replaces them all</merge>
Where they contradict, the later date holds, then the higher number. Copy names, paths and values exactly, add nothing, and keep their language. Memories that only share a topic stay apart. If there is nothing to merge, reply <done/>.`;

const IMPROVE = `You edit a coding project's memory. Rewrite each wordy or narrative memory as a terse statement in the present tense that stands alone:
<update id="3">the new wording</update>
Keep its language, its meaning, its reason, and every name, path and number exactly. Leave out those that are good as they are. If all are, reply <done/>.`;

/** Numbers, paths and identifiers, which a rewording must neither invent nor alter. */
const literalsOf = (text: string): Set<string> =>
  new Set(text.match(/(?<![\w./-])\w+(?:[./]\w[\w-]*)+|\d+|\b[a-z]+[A-Z]\w*|\b[A-Za-z]+_\w+/g));

const holdsLiterals = (text: string, of: string): boolean => [...literalsOf(of)].every((own) => text.includes(own));

/** All others while they are few; else those that share the most words with one of `batch`. */
function neighboursOf(batch: readonly Memory[], all: readonly Memory[]): Memory[] {
  const words = batch.map(({ content }) => new Set(wordsOf(content)));
  const closeness = ({ content }: Memory): number => {
    const own = new Set(wordsOf(content));
    return Math.max(...words.map((other) => shareIn(own, other)));
  };
  const ranked = all
    .filter((memory) => !batch.includes(memory))
    .map((memory) => ({ memory, closeness: closeness(memory) }))
    .sort((a, b) => b.closeness - a.closeness);
  return (
    batchesOf(
      ranked.map(({ memory }) => memory),
      BATCH_MEMORIES,
    )[0] ?? []
  );
}

export async function consolidate(dream: Dream): Promise<void> {
  for (const planned of batchesOf(dream.unchecked(dream.memories()), BATCH_MEMORIES)) {
    const all = dream.memories();
    const batch = dream.unchecked(all).filter(({ id }) => planned.some((own) => own.id === id));
    if (batch.length === 0 || all.length < 2) continue;
    const shown = [...batch, ...neighboursOf(batch, all)].sort((a, b) => a.id - b.id);
    const merges = await dream.ask({ instructions: CONSOLIDATE, material: listing(shown) }, "merge");
    await dream.write((db) => {
      dream.markSeen(db, batch);
      for (const { ids, text } of merges) {
        const group = dream.asShown(db, shown, ids);
        if (group.length < 2 || !text || !holdsLiterals(group.map(({ content }) => content).join(" "), text)) continue;
        // What was not a rule must not become part of one.
        const rules = group.filter(({ category }) => category === "PROJECT_RULES");
        const isMixed = rules.length > 0 && rules.length < group.length;
        const order = [...rules.toReversed(), ...group].map(({ id }) => id);
        dream.editor(db).merge(isMixed ? order : group.map(({ id }) => id), isMixed ? {} : { content: text });
      }
    });
  }
}

export async function improve(dream: Dream): Promise<void> {
  const wordy = dream.memories().filter(({ content }) => content.length > WORDY_CHARS || NARRATIVE.test(content));
  for (const batch of batchesOf(dream.unchecked(wordy), BATCH_MEMORIES)) {
    const updates = await dream.ask({ instructions: IMPROVE, material: listing(batch) }, "update");
    await dream.write((db) => {
      dream.markSeen(db, batch);
      for (const { ids, text } of updates) {
        const [old] = dream.asShown(db, batch, ids.slice(0, 1));
        if (!old || !text || !holdsLiterals(text, old.content) || !holdsLiterals(old.content, text)) continue;
        dream.editor(db).update(old.id, { content: text });
      }
    });
  }
}
