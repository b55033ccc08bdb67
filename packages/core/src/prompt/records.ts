// Makes all that stands ahead of the tail: the chapters, and the recent block that follows them.

import { sumOf } from "../basics/numbers.ts";
import type { Entry } from "../conversation/entry.ts";
import { entriesIn, isPrompt, stepEnd } from "../conversation/entry.ts";
import { byTag, coveredThrough, type Plan, type Section, section, type TailEdits } from "../conversation/plan.ts";
import { does, type Exchange, exchangesIn, failed, isSettled, userWordsIn } from "../exchanges/actions.ts";
import { versionOf } from "../files/port.ts";
import { headWithin } from "../text/clip.ts";
import { element } from "../text/markup.ts";
import { bridgeLines, closedRound } from "./bridge.ts";
import { chapterOf, coverage, type Stretch } from "./chapters.ts";
import { fetchedResults, fetchedSections } from "./fetched.ts";
import { fileSections, type Survey, surveyFiles } from "./file-sections.ts";
import { entriesToFold, landmarksOf } from "./look-back.ts";
import type { FoldSituation } from "./situation.ts";
import { isOutdated, retractedBefore } from "./situation.ts";
import { type Rule, restateRules, rulesInForce } from "./standing.ts";
import { quoteUser, userWordCaps } from "./words.ts";

/** This many of the newest prompts may make up the task in hand: say a request, a go-ahead and a correction. */
const TASK_PROMPTS = 3;
const MOST_CHAPTERS = 12;
/** Chapters are left alone until they cost this much more than a decayed baseline would. */
const OUTGROWN = { factor: 1.25, tokens: 500 };
/** The bridge is never longer than this, so making it never follows the whole history. */
const MOST_BRIDGE_ENTRIES = 600;

/** How much to leave out. */
export interface Shape extends Pick<TailEdits, "stubbed" | "clips"> {
  tailStart: number;
  /** The shares of their budgets that the bridge, the user's words, the files and all else may use. */
  bridgeShare: number;
  wordsShare: number;
  filesShare: number;
  share: number;
  /** Write the chapters afresh, rather than add one. */
  rebuild: boolean;
}

/** The part of a plan that stands ahead of the cache breakpoint. */
type Stable = Pick<Plan, "chapters" | "shown" | "baselineAt" | "historyBudgetTokens">;
export type Records = Omit<Plan, keyof TailEdits | "standIns" | "version" | "isPlain">;

const tokensIn = (sections: readonly Section[], part?: Section["part"]): number =>
  sumOf(sections, (own) => (part && own.part !== part ? 0 : own.tokens));
const tagOf = ({ tag = 0 }: Section): number => tag;

const isBaselineCorrected = ({ plan, annotations }: FoldSituation): boolean =>
  [...annotations].some(([tag, own]) => tag >= plan.baselineAt && own.some(({ corrects }) => corrects));

/** The last plan's chapters and one more, if they still tell the same story within the budgets. */
function extended(situation: FoldSituation, stretches: Stretch[], words: Section[], fresh: Stable): Stable | undefined {
  const { plan, budgets } = situation;
  const same = plan.shown.every(({ id, end }, index) => stretches[index]?.id === id && stretches[index]?.end === end);
  if (!same || isOutdated(situation) || plan.chapters.length >= MOST_CHAPTERS) return undefined;
  if (isBaselineCorrected(situation)) return undefined;
  const copies = plan.chapters.flat().flatMap(({ files = {} }) => Object.entries(files));
  if (copies.some(([name, version]) => versionOf(situation.files.look(name)) !== version)) return undefined;
  const newWords = words.filter((word) => tagOf(word) > coveredThrough(plan));
  const added = chapterOf(situation, stretches.slice(plan.shown.length), newWords, budgets.history);
  const chapters = [...plan.chapters, added.sections].filter((chapter) => chapter.length > 0);
  const sections = chapters.flat();
  const outgrown =
    tokensIn(sections) > tokensIn(fresh.chapters.flat()) * OUTGROWN.factor + OUTGROWN.tokens ||
    tokensIn(sections, "history") > budgets.history;
  if (outgrown) return undefined;
  return {
    chapters,
    shown: [...plan.shown, ...added.shown],
    baselineAt: plan.baselineAt,
    historyBudgetTokens: plan.historyBudgetTokens,
  };
}

/** The task list, unless the tail has a newer one or it is finished. */
function taskList(latest: Exchange | undefined, tailStart: number, budgetTokens: number): Section[] {
  const [action] = latest && latest.step.tag < tailStart ? latest.actions : [];
  if (action?.kind !== "tasks" || action.tasks.every(isSettled)) return [];
  const lines = action.tasks.map(({ text, status }) => `[${status}] ${text}`);
  return [section("notes", element("tasks", {}, headWithin(lines.join("\n"), budgetTokens)))];
}

/** What a fold reads of history. It may try many shapes, so this is gathered once. */
export interface Material {
  situation: FoldSituation;
  userWords: Entry[];
  taskPrompts: Entry[];
  /** The exchange that last set the task list. */
  tasks: Exchange | undefined;
  rules: Rule[];
  landmarks: Plan["landmarks"];
  fetched: Entry[];
  /** The compartments and digests that cover the path ahead of a tail. */
  cover(tailStart: number, digestThrough: number): Stretch[];
  /** It reads the disk, so it waits until a shape needs it. */
  survey(): Survey;
}

export function gatherMaterial(situation: FoldSituation): Material {
  const entries = entriesToFold(situation);
  const exchanges = exchangesIn(entries);
  const userWords = userWordsIn(entries);
  const tasks = exchanges.findLast((exchange) => does(exchange, "tasks") && !failed(exchange));
  const rules = rulesInForce(entries, situation);
  let survey: Survey | undefined;
  return {
    situation,
    userWords,
    taskPrompts: entries.filter(isPrompt).slice(-TASK_PROMPTS),
    tasks,
    rules,
    landmarks: landmarksOf(userWords, exchanges, rules, tasks),
    cover: coverage(situation),
    fetched: fetchedResults(situation, exchanges),
    survey: () => (survey ??= surveyFiles(situation, entries, exchanges)),
  };
}

interface Bridge {
  /** The newest lines that fit. */
  lines: Section[];
  /** The tag up to which digests must stand in for the rest. */
  digestThrough: number;
}

function bridgeOf({ situation, cover }: Material, { tailStart, bridgeShare }: Shape): Bridge {
  const { path, plan, budgets } = situation;
  const summarised = Math.max(coveredThrough(plan), cover(tailStart, 0).at(-1)?.end ?? 0);
  const tooOld = tailStart > MOST_BRIDGE_ENTRIES ? stepEnd(path, tailStart - MOST_BRIDGE_ENTRIES) : 0;
  const covered = Math.max(summarised, tooOld);
  const lines = bridgeLines(entriesIn(path, covered + 1, tailStart - 1), situation);
  const budgetTokens = budgets.bridge * bridgeShare;
  if (tokensIn(lines) <= budgetTokens) return { lines, digestThrough: covered };

  // Keep only half of the budget, which leaves the bridge room to grow again.
  let tokens = 0;
  const newestLeftOut = lines.findLast((line) => {
    tokens += line.tokens;
    return tokens > budgetTokens / 2;
  });
  const digestThrough = stepEnd(path, tagOf(newestLeftOut as Section));
  return { lines: lines.filter((line) => tagOf(line) > digestThrough), digestThrough };
}

/** What the user said before the tail, as fully as its budget allows. */
function quotedWords({ situation, userWords, taskPrompts }: Material, { tailStart, wordsShare }: Shape): Section[] {
  const beforeTail = userWords.filter(({ tag }) => tag < tailStart);
  const caps = userWordCaps(beforeTail, taskPrompts, situation.budgets.userWords * wordsShare);
  return [...caps].map(([entry, cap]) => quoteUser(entry, cap, situation));
}

/** The last plan's chapters with one more if they will do, which keeps them in the cache. Else one new baseline. */
function stablePart(
  situation: FoldSituation,
  { share, wordsShare, rebuild }: Shape,
  stretches: Stretch[],
  words: Section[],
): Stable {
  const { path, budgets, knowledge } = situation;
  const historyBudgetTokens = budgets.history * share;
  const { sections, shown } = chapterOf(situation, stretches, words, historyBudgetTokens);
  const baseline = [...knowledge.baseline(budgets.knowledge * share, budgets.knowledge * wordsShare), ...sections];
  const fresh = {
    chapters: baseline.length > 0 ? [baseline] : [],
    shown,
    baselineAt: path.length,
    historyBudgetTokens,
  };
  if (rebuild || share !== 1) return fresh;
  return extended(situation, stretches, words, fresh) ?? fresh;
}

/** Annotations such as a corrected memory, which must outlast their entries until a new baseline takes them in. */
function lastingNotes({ annotations }: FoldSituation, baselineAt: number, tailStart: number): Section[] {
  return [...annotations]
    .filter(([tag]) => tag >= baselineAt && tag < tailStart)
    .flatMap(([, own]) => own.filter((annotation) => annotation.lasting))
    .map(({ text }) => section("notes", element("note", {}, text)));
}

/** `conversation` is what happened between the last chapter and the tail. */
function recentPart(material: Material, shape: Shape, baselineAt: number, conversation: Section[]): Section[] {
  const { situation, tasks, rules } = material;
  const { path, budgets, knowledge } = situation;
  const { tailStart, share } = shape;
  const fetched = material.fetched.filter(({ tag }) => tag < tailStart);
  const beforeFiles = [
    ...knowledge.recent(budgets.knowledge * share),
    ...lastingNotes(situation, baselineAt, tailStart),
    ...conversation,
    ...fetchedSections(fetched, budgets.fetched * share),
  ];
  const leavesAnythingOut = tailStart > 1 || shape.stubbed.length > 0;
  const isTailEmpty = tailStart > path.length;
  return [
    ...beforeFiles,
    ...(leavesAnythingOut ? fileSections(situation, material.survey(), { ...shape, others: beforeFiles }) : []),
    ...taskList(tasks, tailStart, Math.max(100, budgets.bridge / 4)),
    ...(isTailEmpty ? closedRound(situation, budgets.target * 0.5 * share) : []),
    ...restateRules(rules, shape, budgets.userWords * shape.wordsShare),
  ];
}

export function makeRecords(material: Material, shape: Shape): Records {
  const { situation, landmarks } = material;
  const { tailStart } = shape;
  const bridge = bridgeOf(material, shape);
  const stretches = material.cover(tailStart, bridge.digestThrough);
  const covered = stretches.at(-1)?.end ?? 0;
  const words = quotedWords(material, shape);
  const coveredWords = words.filter((word) => tagOf(word) <= covered);
  const laterWords = words.filter((word) => tagOf(word) > covered);

  const stable = stablePart(situation, shape, stretches, coveredWords);
  const recent = recentPart(material, shape, stable.baselineAt, [...bridge.lines, ...laterWords].sort(byTag));
  const retracted = retractedBefore(situation, tailStart);
  return { ...stable, recent, landmarks, retracted, tailStart, madeAt: situation.path.length };
}
