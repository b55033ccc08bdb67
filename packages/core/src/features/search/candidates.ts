// The second pass: it reads the passages that ranked best, and judges them by their lines. Its
// constants were tuned as those of rank.ts were.
import { sumOf } from "../../basics/numbers.ts";
import type { Place } from "../../store/documents.ts";
import { isTalk, isTool, type ProjectIndex } from "../../store/passages.ts";
import { type Excerpt, excerptOf, type FitOf, linesOf } from "./excerpt.ts";
import { type OpenPassage, type ReadPassage, subjectOf } from "./passages.ts";
import { plainName, type Query } from "./query.ts";
import { byScore, type Scored } from "./rank.ts";
import type { Scope } from "./scope.ts";
import type { Visible } from "./visible.ts";

/** This many more documents are read than were asked for, since reading one can still raise its score. */
const SPARE_HITS = 6;
/** A file that was read many times is that many passages, and each costs time to tell from a new one. */
const MOST_REPEATS = 24;
/** A match that the prompt already shows is pointed to, if one of its lines holds this share of the query. */
const IN_VIEW = { most: 5, share: 0.5 };
/** Prose is shown as it was cut. Of code and logs, a few lines say whether to read on. */
const TOOL_EXCERPT_CHARS = 300;
/** For the query's words on one line, for its letters as they were typed, and for declaring one of its identifiers. */
const BONUS = { together: 0.1, literal: 0.5, declaration: 0.3 };
/**
 * A question shares a query's words, but its answer is what is wanted, unless the query quotes it. Code that was pasted
 * into a message is no likelier an answer than code in a file. When the user's words are asked for, what the user
 * pasted loses the lead that those have.
 */
const PENALTY = { question: 0.6, code: 0.3, pasted: 0.8 };
/** A comment, a line of a tree, a stack frame, a numbered line of a diff, or a line that ends as code does. */
const LINE_OF_CODE = /^[ \t]*(?:\/[/*]|[│├└]|at .*:\d|[-+] *\d+ ).*|[;{}(,][ \t]*$/gm;

/** What the steps of one search share. */
export interface Reading {
  index: ProjectIndex;
  query: Query;
  scope: Scope;
  /** Gives no passage that is hidden, or that the asker has undone. */
  read: ReadPassage;
  fitOf: FitOf;
  visible?: Visible;
}

export interface Candidate extends Scored {
  passage: OpenPassage;
  excerpt: Excerpt;
}

const questionShareOf = (text: string): number =>
  sumOf(text.split(/(?<=[.!?]\s|[\n。？])/), (each) => (/[?？]\s*$/.test(each) ? each.length : 0)) / text.length;

const codeShareOf = (text: string): number =>
  (text.match(LINE_OF_CODE)?.length ?? 0) / (text.match(/\S.*/g)?.length ?? 1);

/** What reading a passage does to its score. */
function weightOf({ genre, text }: OpenPassage, { together, literal }: Excerpt, query: Query): number {
  const declares = query.declaration?.test(text) ? 1 + BONUS.declaration : 1;
  const fit = declares * (1 + BONUS.together * together + BONUS.literal * literal);
  if (!isTalk(genre)) return fit;
  if (query.asksOfUser && genre === "user") return fit * (1 - PENALTY.pasted * codeShareOf(text));
  const asking = questionShareOf(text) * (1 - literal);
  return fit * (1 - PENALTY.question * asking) * (1 - PENALTY.code * codeShareOf(text));
}

function holdsName({ names }: Query, { text, part }: OpenPassage): boolean {
  if (names.length === 0) return true;
  const plain = plainName(`${subjectOf(part)}\n${text}`);
  return names.some((name) => plain.includes(name));
}

/** A folded message, a summary or a memory may stand whole in the record. A file's lines there are not the entry. */
const isInView = (visible: Visible, passage: OpenPassage): boolean =>
  visible.entry(passage) || (!isTool(passage.genre) && linesOf(passage.part.text).every(visible.line));

/** A line without what a host or a call puts before it: a line number, a diff's sign or an argument's name. */
const bare = (line: string): string =>
  line.replace(/^(?:… )?(?:\d+[:|→\t]|[-+]|[\w.]*(?:[tT]ext|String|content):)?\s*/, "");

/** Its matching lines are all known, and so is most of the rest. */
function repeats({ matching, text }: Excerpt, known: ReadonlyMap<string, Candidate>): boolean {
  const lines = linesOf(text).map(bare);
  const knownChars = sumOf(lines, (line) => (known.has(line) ? line.length : 0));
  return matching.every((line) => known.has(bare(line))) && knownChars >= sumOf(lines, ({ length }) => length) / 2;
}

/** A file or a task list that was printed again may have changed around the match, so the newest copy is shown. */
function updateCopy(kept: Candidate | undefined, { id, passage, excerpt }: Candidate): void {
  const isNewerCopy =
    kept?.passage.place.label === passage.place.label &&
    isTool(passage.genre) &&
    kept.passage.genre === passage.genre &&
    kept.passage.place.timestamp < passage.place.timestamp &&
    kept.excerpt.matching.join() === excerpt.matching.join();
  if (isNewerCopy) Object.assign(kept, { id, passage, excerpt });
}

/** Best first, with each text once. `inView` has the matches that the asker's prompt already shows. */
export function readCandidates(
  ranked: readonly Scored[],
  limit: number,
  { query, scope, read, fitOf, visible }: Reading,
): { candidates: Candidate[]; inView: Place[] } {
  const candidates: Candidate[] = [];
  const knownLines = new Map<string, Candidate>();
  const excerpts = new Map<string, Excerpt>();
  const keys = new Set<string>();
  const inView = new Map<string, Place>();
  let opened = 0;
  for (const { id, score: rough } of ranked) {
    if (keys.size >= limit + SPARE_HITS || (keys.size > 0 && opened >= limit + SPARE_HITS + MOST_REPEATS)) break;
    const passage = read(id);
    if (!passage?.text || !scope.holds(passage)) continue;
    const isShown = visible && isInView(visible, passage);
    if (isShown && (inView.size >= IN_VIEW.most || passage.entryId === visible.questionId)) continue;
    if (!isShown) opened++;
    if (!holdsName(query, passage)) continue;

    const chars = isTool(passage.genre) ? TOOL_EXCERPT_CHARS : Infinity;
    const excerpt = excerpts.get(passage.text) ?? excerptOf(passage.text, fitOf, chars);
    excerpts.set(passage.text, excerpt);
    if (isShown && excerpt.together >= IN_VIEW.share) inView.set(passage.key, passage.place);
    if (isShown || (visible && linesOf(excerpt.text).map(bare).every(visible.line))) continue;

    const candidate = { id, score: rough * weightOf(passage, excerpt, query), passage, excerpt };
    if (repeats(excerpt, knownLines)) {
      updateCopy(knownLines.get(bare(excerpt.matching[0] ?? "")), candidate);
      continue;
    }
    for (const line of linesOf(excerpt.text)) knownLines.set(bare(line), candidate);
    keys.add(passage.key);
    candidates.push(candidate);
  }
  return { candidates: candidates.sort(byScore), inView: [...inView.values()] };
}
