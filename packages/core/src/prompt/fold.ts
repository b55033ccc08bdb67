import { levelCap, sumOf } from "../basics/numbers.ts";
import { entriesIn } from "../conversation/entry.ts";
import { coveredThrough, PLAN_VERSION, type Plan, type TailEdits } from "../conversation/plan.ts";
import { does, type Exchange, exchangesIn, failed } from "../exchanges/actions.ts";
import { isOutdatedRead, lookUp } from "../files/places.ts";
import { isText, nameOf } from "../files/port.ts";
import { excerptOfRead, touchesByFile } from "../files/touches.ts";
import { countLines } from "../text/format.ts";
import { cutKeeping, earliestCut, isMidRound, movedOnCut, protectedStart, turnStart } from "./cuts.ts";
import { fetchedResults } from "./fetched.ts";
import { PLACEHOLDER_TOKENS } from "./placeholders.ts";
import { recordMaker, type Shape } from "./records.ts";
import { hiddenAttachments, recordTokens, renderRecords, tokensInTail } from "./render.ts";
import type { FoldSituation, Situation } from "./situation.ts";

const BULKY = { lines: 100, chars: 5000 };
/** With more, Anthropic refuses large images. */
const MOST_ATTACHMENTS = 20;
const LEAST_CLIP_TOKENS = 100;

export interface FoldOrder {
  /** Go down the ladder until the prompt is this small. */
  targetTokens: number;
  /** False leaves the tail as it is, unless the target needs it. */
  shed: boolean;
  rebuild: boolean;
  /** Bound thinking is void even if this fold changes nothing. */
  prefixChanged?: boolean;
}

type Trial = Shape & TailEdits;
type Rung = (trial: Trial) => Partial<Trial>;

export const promptTokens = (plan: Plan, { path, annotations }: Pick<Situation, "path" | "annotations">): number =>
  recordTokens(plan) + sumOf(entriesIn(path, plan.tailStart), (entry) => tokensInTail(entry, plan, annotations));

/** The tag up to which attachments must go, for the rest to stay within `share` of what one request may carry. */
export function mediaOverflow({ path, plan, mediaBytes }: Situation, share: number): number {
  let count = 0;
  let bytes = 0;
  const over = entriesIn(path, Math.max(plan.tailStart, plan.mediaThrough + 1)).findLast(
    ({ tag, message: { attachments } }) => {
      if (!attachments?.length || plan.stubbed.includes(tag)) return false;
      const allowed = count === 0 ? 1 : share;
      count += attachments.length;
      bytes += sumOf(attachments, (file) => file.bytes ?? 0);
      return count > MOST_ATTACHMENTS * allowed || bytes > mediaBytes * allowed;
    },
  );
  return over?.tag ?? 0;
}

/** The command that it runs, or the file that it shows. */
function subjectOf({ actions: [action] }: Exchange, directory: string): string | undefined {
  if (action?.kind === "shell") return `$ ${action.command}`;
  return action?.kind === "read" || action?.kind === "write" ? nameOf(action.path, directory) : undefined;
}

/** `latest`, the last exchange on its subject, shows the same or newer. */
function isSuperseded(exchange: Exchange, latest: Exchange): boolean {
  if (latest === exchange || !does(exchange, "shell", "read")) return false;
  const shown = ({ result }: Exchange): string => excerptOfRead(result?.message.text ?? "").text;
  return !does(latest, "read") || shown(latest).includes(shown(exchange));
}

/** Adds placeholders for the results before `endTag` that `chosen` picks. */
function stubbing(
  situation: Situation,
  endTag: number,
  chosen: (exchange: Exchange, latest: Exchange) => boolean,
): Rung {
  const { path, directory } = situation;
  return (trial) => {
    const exchanges = exchangesIn(entriesIn(path, trial.tailStart));
    const fetched = fetchedResults(situation, exchanges);
    const latest = new Map(exchanges.map((exchange) => [subjectOf(exchange, directory), exchange]));
    const tags = exchanges.flatMap((exchange) => {
      const { result } = exchange;
      if (!result || result.tag >= endTag || result.tokens < 2 * PLACEHOLDER_TOKENS) return [];
      const stays = does(exchange, "user", "tasks", "subagent") || fetched.includes(result);
      return !stays && chosen(exchange, latest.get(subjectOf(exchange, directory)) ?? exchange) ? [result.tag] : [];
    });
    return { stubbed: [...new Set([...trial.stubbed, ...tags])] };
  };
}

/** A read that the disk has overtaken would be a second version of its file. The newest step has a note instead. */
function withoutOutdatedReads(situation: FoldSituation): Rung {
  const { path, files, directory } = situation;
  return ({ tailStart, stubbed }) => {
    const touched = touchesByFile(exchangesIn(entriesIn(path, tailStart)), directory);
    const outdated = [...touched].flatMap(([name, touches]) => {
      const found = lookUp(files, name, touches);
      return touches.filter(
        (touch, index) => touch.kind === "read" && isText(found) && isOutdatedRead(found, touch, touches.slice(index)),
      );
    });
    const tags = outdated.map(({ result }) => result.tag).filter((tag) => tag < cutKeeping(situation, 0));
    return { stubbed: [...new Set([...stubbed, ...tags])] };
  };
}

function withoutReasoning(situation: Situation, throughTag: number): Rung {
  const through = situation.reasoning === "removable" ? Math.min(throughTag, turnStart(situation) - 1) : 0;
  return (trial) => ({ reasoningThrough: Math.max(trial.reasoningThrough, through) });
}

/** What every fold sheds: that which the agent has moved on from or dropped. */
function routine(situation: FoldSituation): Rung[] {
  const { path, plan, chain, settings, drops } = situation;
  const cut = movedOnCut(situation);
  const safeEnd = protectedStart(situation);
  const summarised = Math.max(coveredThrough(plan), chain.findLast(({ end }) => end < cut)?.end ?? 0);
  return [
    () => ({ tailStart: settings.drop_tool_structure ? cut : Math.max(earliestCut(situation), summarised + 1) }),
    stubbing(situation, cut, () => true),
    withoutOutdatedReads(situation),
    ({ stubbed }) => ({ stubbed: [...new Set([...stubbed, ...[...drops].filter((tag) => tag < safeEnd)])] }),
    withoutReasoning(situation, Math.min(safeEnd - 1, path.length - settings.clear_reasoning_age)),
  ];
}

/** The mildest loss first. */
function ladder(situation: Situation): Rung[] {
  const safeEnd = protectedStart(situation);
  const isBulky = ({ result }: Exchange): boolean => {
    const text = result?.message.text ?? "";
    return text.length > BULKY.chars || countLines(text) > BULKY.lines;
  };
  const keeping = (share: number): number =>
    cutKeeping(situation, Math.floor(situation.settings.protected_tags * share));
  return [
    withoutReasoning(situation, safeEnd - 1),
    stubbing(situation, safeEnd, isSuperseded),
    (trial) => ({
      ...stubbing(situation, safeEnd, isBulky)(trial),
      mediaThrough: Math.max(trial.mediaThrough, safeEnd - 1),
    }),
    stubbing(situation, safeEnd, (exchange) => !failed(exchange)),
    () => ({ tailStart: safeEnd }),
    () => ({ tailStart: keeping(0.5), share: 0.7 }),
    () => ({ bridgeShare: 0.4 }),
    () => ({ tailStart: keeping(0), share: 0.5, filesShare: 0.85 }),
    // Files shrink least: in a small window, each one that is missing costs a step.
    () => ({ share: 0.25, bridgeShare: 0.2, filesShare: 0.7 }),
  ];
}

/** Only for a prompt that would not fit at all. The last leaves nothing but the request and a line of history. */
const lastResorts = ({ path }: Situation): Rung[] => [
  () => ({ mediaThrough: path.length }),
  () => ({ share: 0.1, bridgeShare: 0.1, wordsShare: 0.5, filesShare: 0.1 }),
  () => ({ tailStart: path.length + 1, share: 0.5, bridgeShare: 0.5, wordsShare: 1 }),
  () => ({ share: 0.1, bridgeShare: 0.1, wordsShare: 0.5 }),
  () => ({ share: 0, bridgeShare: 0, wordsShare: 0.1, filesShare: 0 }),
];

/** Leaves the newest step whole if it can fit; else takes the middle out of its largest entries. */
function clipsFor(situation: Situation): TailEdits["clips"] {
  const { path, plan, budgets, annotations } = situation;
  const step = entriesIn(path, cutKeeping(situation, 0));
  const stepTokens = sumOf(step, (entry) => tokensInTail(entry, plan, annotations));
  if (stepTokens + Math.min(budgets.target / 2, promptTokens(plan, situation) - stepTokens) <= budgets.most) {
    return plan.clips;
  }
  const texts = step.filter(({ message }) => message.role !== "assistant");
  const room =
    budgets.threshold * 0.85 -
    budgets.target / 2 -
    sumOf(step, (entry) => entry.tokens) +
    sumOf(texts, (entry) => entry.saidTokens);
  const cap = Math.max(
    LEAST_CLIP_TOKENS,
    levelCap(
      texts.map((entry) => entry.saidTokens),
      room,
    ),
  );
  return {
    ...plan.clips,
    ...Object.fromEntries(texts.filter((entry) => entry.saidTokens > cap).map(({ tag }) => [tag, cap])),
  };
}

/** Whether two plans give the model the same bytes. */
export function sameView(a: Plan, b: Plan): boolean {
  const view = (plan: Plan): string =>
    JSON.stringify([
      plan.tailStart,
      plan.stubbed,
      plan.clips,
      plan.reasoningThrough,
      plan.mediaThrough,
      renderRecords(plan),
    ]);
  return view(a) === view(b);
}

/** Thinking that was written behind the old prefix has to go with it, but never from a call that awaits its result. */
function unbound(situation: Situation, trial: Trial): Partial<Trial> {
  const { path, dropsStaleThinking } = situation;
  const awaiting = isMidRound(path) ? entriesIn(path, cutKeeping(situation, 0))[0] : undefined;
  if (awaiting?.message.reasoning === undefined) return { reasoningThrough: path.length };
  if (dropsStaleThinking) return { reasoningThrough: Math.max(trial.reasoningThrough, awaiting.tag - 1) };
  return { tailStart: path.length + 1 };
}

/** Makes the next plan. Whatever the order, the result fits `budgets.most` if anything can. */
export function fold(situation: FoldSituation, order: FoldOrder): Plan {
  const { path, plan: last, budgets, knowledge } = situation;
  const makeRecords = recordMaker(situation);
  const planFor = (trial: Trial): Plan => {
    const inTail = (tag: number | string): boolean => Number(tag) >= trial.tailStart;
    const files = entriesIn(path, trial.tailStart).flatMap((entry) => hiddenAttachments(entry, trial));
    return {
      ...makeRecords(trial),
      version: PLAN_VERSION,
      stubbed: trial.stubbed.filter(inTail),
      clips: Object.fromEntries(Object.entries(trial.clips).filter(([tag]) => inTail(tag))),
      reasoningThrough: trial.reasoningThrough,
      mediaThrough: trial.mediaThrough,
      standIns: Object.fromEntries(files.map((file) => [file.hash, knowledge.attachment(file)])),
    };
  };

  let trial: Trial = {
    tailStart: earliestCut(situation),
    share: 1,
    bridgeShare: 1,
    wordsShare: 1,
    filesShare: 1,
    rebuild: order.rebuild,
    stubbed: last.stubbed,
    clips: clipsFor(situation),
    reasoningThrough: last.reasoningThrough,
    mediaThrough: Math.max(last.mediaThrough, mediaOverflow(situation, 1) && mediaOverflow(situation, 0.5)),
  };
  const apply = (rung: Rung): void => {
    const change = rung(trial);
    trial = { ...trial, ...change, tailStart: Math.max(trial.tailStart, change.tailStart ?? 0) };
  };
  if (order.shed) routine(situation).forEach(apply);
  let plan = planFor(trial);
  const descend = (rungs: readonly Rung[], targetTokens: number): void => {
    for (const rung of rungs) {
      if (promptTokens(plan, situation) <= targetTokens) return;
      apply(rung);
      plan = planFor(trial);
    }
  };
  // One large result is no reason to give up all of history.
  const newestStep = { ...plan, chapters: [], recent: [], tailStart: cutKeeping(situation, 0) };
  const reachable = promptTokens(newestStep, situation) + budgets.target * 0.75;
  descend(ladder(situation), Math.min(budgets.most, Math.max(order.targetTokens, reachable)));
  descend(lastResorts(situation), budgets.most);

  if (situation.reasoning === "bound" && (order.prefixChanged || !sameView(plan, last))) {
    apply((current) => unbound(situation, current));
    plan = planFor(trial);
    descend(lastResorts(situation), budgets.most);
  }
  return plan;
}
