import type { Entry } from "../../conversation/entry.ts";
import type { ToldMemories } from "../../conversation/plan.ts";
import { type Annotation, type Plan, type Section, section } from "../../conversation/plan.ts";
import type { Annotations } from "../../prompt/render.ts";
import type { Database } from "../../store/driver.ts";
import {
  activeChangedSince,
  CATEGORIES,
  type Category,
  listMemories,
  type Memory,
  PROFILE,
  readMemories,
} from "../../store/memories.ts";
import { formatDate, plural } from "../../text/format.ts";
import { element } from "../../text/markup.ts";
import { estimateTokens } from "../../text/tokens.ts";
import { newsFilterOf } from "./news.ts";
import { isUsersRule } from "./provenance.ts";
import { labelled, UNCONFIRMED } from "./text.ts";
import { isRuleOfParts } from "./wording.ts";

const FRAME_TOKENS = 50;
const PAGE_MEMORIES = 60;
const MOST_MISFITS = 20;
/** The budget, in one correction, for memories that the session has not been shown yet. */
const NEWS_TOKENS = 400;

/** On a line of its own, so that no word of a model's stands on a line that binds. */
const glossLineOf = ({ gloss }: Memory): string => (gloss ? `\n  ${UNCONFIRMED}gloss: ${gloss}` : "");

/** A model may have noted a rule down, but the words are the user's. So are any that have a gloss. */
const speakerOf = (memory: Memory): string =>
  (isUsersRule(memory) || memory.gloss) && memory.statedBy !== "import" ? "user" : memory.statedBy;

/** With who said it, and when. */
const attributed = (memory: Memory): string =>
  `${labelled(memory)} (${speakerOf(memory)}, ${formatDate(memory.statedAt)})${glossLineOf(memory)}`;

const versionOf = (memory: Memory): string =>
  memory.status === "active" ? `${memory.category} ${labelled(memory)}${glossLineOf(memory)}` : "";

const toldOf = (memories: readonly Memory[], position: number): ToldMemories => ({
  position,
  versions: Object.fromEntries(memories.map((memory) => [memory.id, versionOf(memory)])),
});

const lineOf = (memory: Memory): string => `#${memory.id} ${attributed(memory)}`;

/** Under their categories, each in the order given. */
export function outline(memories: readonly Memory[]): string {
  const groups = Map.groupBy(memories, ({ category }) => category);
  return [...CATEGORIES, "HABITS" as const]
    .flatMap((category) => (groups.has(category) ? [category, ...(groups.get(category) ?? []).map(lineOf)] : []))
    .join("\n");
}

/** The first that fit. One that is too long does not keep out the shorter ones behind it. */
function fitting(memories: Iterable<Memory>, budgetTokens: number): Memory[] {
  const kept: Memory[] = [];
  let left = budgetTokens;
  let seen = 0;
  for (const memory of memories) {
    if (seen++ - kept.length > MOST_MISFITS) break;
    const tokens = estimateTokens(lineOf(memory)) + 1;
    if (tokens > left) continue;
    kept.push(memory);
    left -= tokens;
  }
  return kept;
}

/** In pages, so that the work follows the budget and not the number of memories. */
function* byUsefulness(db: Database, projectId: string, category?: Category): Generator<Memory> {
  for (let offset = 0, isFull = true; isFull; offset += PAGE_MEMORIES) {
    const page = listMemories(db, projectId, { category, limit: PAGE_MEMORIES, offset });
    isFull = page.length === PAGE_MEMORIES;
    yield* page;
  }
}

export const mostUseful = (db: Database, projectId: string, budgetTokens: number, category?: Category): Memory[] =>
  fitting(byUsefulness(db, projectId, category), budgetTokens - FRAME_TOKENS);

/** Those of `mostUseful` that fit a smaller budget. */
export const firstWithin = (memories: readonly Memory[], budgetTokens: number): Memory[] =>
  fitting(memories, budgetTokens - FRAME_TOKENS);

/** A project's memories, or the profile. Nothing when there are none. */
export function memorySection(memories: readonly Memory[], position: number): Section[] {
  const told = toldOf(memories, position);
  if (memories[0]?.projectId !== PROFILE) {
    return memories.length > 0 ? [{ ...section("memories", element("memories", {}, outline(memories))), told }] : [];
  }
  const habits = memories.map((habit) => `- ${attributed(habit)}`).join("\n");
  return [{ ...section("profile", element("user-habits", {}, habits)), told }];
}

/** What the model takes the memories to be. */
export interface Belief {
  told: ToldMemories[];
  /** The log's position when it was last told, and when the baseline was made. */
  position: number;
  baseline: number;
  corrections: Annotation[];
}

/** The baseline, and over it each correction that is still in the prompt. */
export function beliefOf(plan: Plan, annotations: Annotations): Belief {
  const sections = (plan.chapters[0] ?? []).filter(({ part }) => part === "memories" || part === "profile");
  const corrections = [...annotations]
    .filter(([tag]) => tag >= Math.min(plan.baselineAt, plan.tailStart))
    .sort(([a], [b]) => a - b)
    .flatMap(([, own]) => own.filter((annotation) => annotation.source === "memory"));
  const told = [...sections.flatMap((own) => own.told ?? []), ...corrections.map(({ stamp }) => stamp)];
  const baseline = sections[0]?.told?.position ?? 0;
  return { told, position: told.at(-1)?.position ?? 0, baseline, corrections };
}

function describe(memory: Memory, verb: string): string {
  if (memory.projectId !== PROFILE) return `#${memory.id} ${verb} (${memory.category}): ${attributed(memory)}`;
  return `A habit of the user's ${verb}: ${attributed(memory)}`;
}

/** The note that tells the model of changes up to `position`. It corrects all that was shown, and adds what fits. */
export function correctionOf(
  db: Database,
  owners: readonly string[],
  belief: Belief,
  { position, budgetTokens, path }: { position: number; budgetTokens: number; path: readonly Entry[] },
): Annotation | undefined {
  const versions: ToldMemories["versions"] = Object.assign({}, ...belief.told.map((own) => own.versions));
  const spentTokens = estimateTokens(belief.corrections.map(({ text }) => text).join("\n"));
  const shown = readMemories(db, Object.keys(versions).map(Number));
  const wrong = shown.filter((memory) => versions[memory.id] !== versionOf(memory));
  const unseen = owners
    .flatMap((owner) => activeChangedSince(db, owner, Math.max(belief.position, belief.baseline)))
    .filter((id) => versions[id] === undefined);
  const room = Math.min(NEWS_TOKENS, budgetTokens - spentTokens);
  const { isOwn, isOverturned } = newsFilterOf(db, path);
  const page = readMemories(db, unseen.slice(0, PAGE_MEMORIES));
  const worthTelling = page.filter((memory) => !isOwn(memory) && !isOverturned(memory));
  const news = fitting(worthTelling, room);
  const untold = unseen.length - page.length + worthTelling.length - news.length;
  const corrected = (memory: Memory): string => {
    if (!isOverturned(memory)) return describe(memory, "now reads");
    return isRuleOfParts(memory)
      ? describe(memory, "now reads, except where the user has said otherwise since")
      : `#${memory.id} is out of date: go by the user's latest word.`;
  };
  if (wrong.length + news.length === 0) return undefined;
  const gone = wrong.filter(({ status }) => status !== "active");
  const goneIds = gone.filter(({ projectId }) => projectId !== PROFILE).map(({ id }) => `#${id}`);
  const lines = [
    ...(goneIds.length > 0 ? [`Removed, so disregard: ${goneIds.join(", ")}`] : []),
    ...gone.filter(({ projectId }) => projectId === PROFILE).map((habit) => describe(habit, "no longer holds")),
    ...wrong.filter(({ status }) => status === "active").map(corrected),
    ...news.map((memory) => describe(memory, "is new")),
    ...(untold > 0 ? [`ctx_search finds ${plural(untold, "other")}.`] : []),
  ];
  const stamp = toldOf([...wrong, ...news], position);
  return {
    source: "memory",
    lasting: true,
    corrects: wrong.length > 0,
    text: `Memory changed.\n${lines.join("\n")}`,
    stamp,
  };
}
