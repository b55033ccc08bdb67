import { sumOf } from "../basics/numbers.ts";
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
import { restateRules, rulesInForce } from "./standing.ts";
import { quoteUser, userWordCaps } from "./words.ts";

/** The task in hand may be a request, a go-ahead and a correction. */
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
  /** The cache is cold anyway. */
  rebuild: boolean;
}

type Stable = Pick<Plan, "chapters" | "shown" | "baselineAt" | "historyBudgetTokens">;
export type Records = Omit<Plan, keyof TailEdits | "standIns" | "version">;

const tokensIn = (sections: readonly Section[], part?: Section["part"]): number =>
  sumOf(sections, (own) => (part && own.part !== part ? 0 : own.tokens));
const tagOf = ({ tag = 0 }: Section): number => tag;

/** The last plan's chapters and one more, if they still tell the same story within the budgets. */
function extended(situation: FoldSituation, stretches: Stretch[], words: Section[], fresh: Stable): Stable | undefined {
  const { plan, budgets } = situation;
  const same = plan.shown.every(({ id, end }, index) => stretches[index]?.id === id && stretches[index]?.end === end);
  if (!same || isOutdated(situation) || plan.chapters.length >= MOST_CHAPTERS) return undefined;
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

/** Makes all that stands ahead of the tail. A fold may try many shapes, so the work that they share is done once. */
export function recordMaker(situation: FoldSituation): (shape: Shape) => Records {
  const { path, plan, budgets, knowledge, annotations } = situation;
  const entries = entriesToFold(situation);
  const exchanges = exchangesIn(entries);
  const allWords = userWordsIn(entries);
  const lastPrompts = entries.filter(isPrompt).slice(-TASK_PROMPTS);
  const tasks = exchanges.findLast((exchange) => does(exchange, "tasks") && !failed(exchange));
  const rules = rulesInForce(entries, situation);
  const landmarks = landmarksOf(allWords, exchanges, rules, tasks);
  const cover = coverage(situation);
  const fetched = fetchedResults(situation, exchanges);
  let survey: Survey | undefined;

  /** The newest lines that fit, and the tag up to which digests must stand in for the rest. */
  const bridgeOf = ({ tailStart, bridgeShare }: Shape): { lines: Section[]; digestThrough: number } => {
    const summarised = Math.max(coveredThrough(plan), cover(tailStart, 0).at(-1)?.end ?? 0);
    const covered = Math.max(
      summarised,
      tailStart > MOST_BRIDGE_ENTRIES ? stepEnd(path, tailStart - MOST_BRIDGE_ENTRIES) : 0,
    );
    const lines = bridgeLines(entriesIn(path, covered + 1, tailStart - 1), situation);
    const budgetTokens = budgets.bridge * bridgeShare;
    if (tokensIn(lines) <= budgetTokens) return { lines, digestThrough: covered };
    let tokens = 0;
    const lastLeft = lines.findLast((line) => {
      tokens += line.tokens;
      return tokens > budgetTokens / 2;
    });
    const digestThrough = stepEnd(path, tagOf(lastLeft as Section));
    return { lines: lines.filter((line) => tagOf(line) > digestThrough), digestThrough };
  };

  return (shape) => {
    const { tailStart, share } = shape;
    const bridge = bridgeOf(shape);
    const stretches = cover(tailStart, bridge.digestThrough);
    const covered = stretches.at(-1)?.end ?? 0;
    const caps = userWordCaps(
      allWords.filter(({ tag }) => tag < tailStart),
      lastPrompts,
      budgets.userWords * shape.wordsShare,
    );
    const words = [...caps].map(([entry, cap]) => quoteUser(entry, cap, situation));
    const coveredWords = words.filter((word) => tagOf(word) <= covered);

    const historyBudgetTokens = budgets.history * share;
    const { sections, shown } = chapterOf(situation, stretches, coveredWords, historyBudgetTokens);
    const baseline = [...knowledge.baseline(budgets.knowledge * share), ...sections];
    const fresh = {
      chapters: baseline.length > 0 ? [baseline] : [],
      shown,
      baselineAt: path.length,
      historyBudgetTokens,
    };
    const stable = (!shape.rebuild && share === 1 && extended(situation, stretches, coveredWords, fresh)) || fresh;

    const lasting = [...annotations]
      .filter(([tag]) => tag >= stable.baselineAt && tag < tailStart)
      .flatMap(([, own]) => own.filter((annotation) => annotation.lasting));
    const told = [
      ...knowledge.recent(budgets.knowledge * share),
      ...lasting.map(({ text }) => section("notes", element("note", {}, text))),
      ...[...bridge.lines, ...words.filter((word) => tagOf(word) > covered)].sort(byTag),
      ...fetchedSections(
        fetched.filter(({ tag }) => tag < tailStart),
        budgets.fetched * share,
      ),
    ];
    if (tailStart > 1 || shape.stubbed.length > 0) survey ??= surveyFiles(situation, entries, exchanges);
    const recent = [
      ...told,
      ...(survey ? fileSections(situation, survey, { ...shape, others: told }) : []),
      ...taskList(tasks, tailStart, Math.max(100, budgets.bridge / 4)),
      ...(tailStart > path.length ? closedRound(situation, budgets.target * 0.5 * share) : []),
      ...restateRules(rules, shape, budgets.userWords * shape.wordsShare),
    ];
    const retracted = retractedBefore(situation, tailStart);
    return { ...stable, recent, landmarks, retracted, tailStart, madeAt: path.length };
  };
}
