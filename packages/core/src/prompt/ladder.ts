// The ways in which a fold can make a prompt smaller, in the order that it tries them.
import { entriesIn, isPlaced } from "../conversation/entry.ts";
import { coveredThrough, type TailEdits } from "../conversation/plan.ts";
import { does, type Exchange, exchangesIn, failed, readingOf } from "../exchanges/actions.ts";
import { isOutdatedRead, lookUp } from "../files/places.ts";
import { isText, nameOf } from "../files/port.ts";
import { touchesByFile } from "../files/touches.ts";
import { countLines } from "../text/format.ts";
import { cutKeeping, earliestCut, isMidRound, movedOnCut, protectedStart, turnStart } from "./cuts.ts";
import { fetchedResults } from "./fetched.ts";
import { PLACEHOLDER_TOKENS } from "./placeholders.ts";
import type { Shape } from "./records.ts";
import type { FoldSituation, Situation } from "./situation.ts";

const BULKY = { lines: 100, chars: 5000 };

/** What a fold has decided to leave out so far. */
export type Trial = Shape & TailEdits;
/** One way to leave out more. It returns what it changes. */
export type Rung = (trial: Trial) => Partial<Trial>;

/** The tail never grows back, whatever a rung asks for. */
export function applyRung(trial: Trial, rung: Rung): Trial {
  const change = rung(trial);
  return { ...trial, ...change, tailStart: Math.max(trial.tailStart, change.tailStart ?? 0) };
}

const withStubs = ({ stubbed }: Trial, tags: readonly number[]): Pick<Trial, "stubbed"> => ({
  stubbed: [...new Set([...stubbed, ...tags])],
});

/** The command that it runs, or the file that it shows. */
function subjectOf({ actions: [action] }: Exchange, directory: string): string | undefined {
  if (action?.kind === "shell") return `$ ${action.command}`;
  return action?.kind === "read" || action?.kind === "write" ? nameOf(action.path, directory) : undefined;
}

/** Whether `latest`, the last exchange on the same command or file, makes this one needless. */
function isSuperseded(exchange: Exchange, latest: Exchange): boolean {
  if (latest === exchange || !does(exchange, "shell", "read")) return false;
  const shown = (read: Exchange): string => readingOf(read)?.text ?? "";
  return !does(latest, "read") || shown(latest).includes(shown(exchange));
}

function isBulky({ result }: Exchange): boolean {
  const text = result?.message.text ?? "";
  return text.length > BULKY.chars || countLines(text) > BULKY.lines;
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
    return withStubs(trial, tags);
  };
}

/** Stubs reads of files that have changed since. The newest step keeps its reads, and gets a note of the change. */
function withoutOutdatedReads(situation: FoldSituation): Rung {
  const { path, files, directory } = situation;
  return (trial) => {
    const touched = touchesByFile(exchangesIn(entriesIn(path, trial.tailStart)), directory);
    const outdated = [...touched].flatMap(([name, touches]) => {
      const found = lookUp(files, name, touches);
      return touches.filter(
        (touch, index) => touch.kind === "read" && isText(found) && isOutdatedRead(found, touch, touches.slice(index)),
      );
    });
    const tags = outdated.map(({ result }) => result.tag).filter((tag) => tag < cutKeeping(situation, 0));
    return withStubs(trial, tags);
  };
}

function withoutReasoning(situation: Situation, throughTag: number): Rung {
  const through = situation.reasoning === "removable" ? Math.min(throughTag, turnStart(situation) - 1) : 0;
  return (trial) => ({ reasoningThrough: Math.max(trial.reasoningThrough, through) });
}

/** What every fold sheds: that which the agent has moved on from or dropped. */
export function routine(situation: FoldSituation): Rung[] {
  const { path, plan, chain, settings, drops } = situation;
  const cut = movedOnCut(situation);
  const safeEnd = protectedStart(situation);
  const summarised = Math.max(coveredThrough(plan), chain.findLast(({ end }) => end < cut)?.end ?? 0);
  const dropped = [...drops].filter((tag) => tag < safeEnd);
  return [
    () => ({ tailStart: settings.drop_tool_structure ? cut : Math.max(earliestCut(situation), summarised + 1) }),
    stubbing(situation, cut, () => true),
    withoutOutdatedReads(situation),
    (trial) => withStubs(trial, dropped),
    withoutReasoning(situation, Math.min(safeEnd - 1, path.length - settings.clear_reasoning_age)),
  ];
}

/** The mildest loss first. */
export function ladder(situation: Situation): Rung[] {
  const safeEnd = protectedStart(situation);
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
export const lastResorts = ({ path }: Situation): Rung[] => [
  () => ({ mediaThrough: path.length }),
  () => ({ share: 0.1, bridgeShare: 0.1, wordsShare: 0.5, filesShare: 0.1 }),
  () => ({ tailStart: path.length + 1, share: 0.5, bridgeShare: 0.5, wordsShare: 1 }),
  () => ({ share: 0.1, bridgeShare: 0.1, wordsShare: 0.5 }),
  () => ({ share: 0, bridgeShare: 0, wordsShare: 0.1, filesShare: 0 }),
];

/**
 * For a model whose thinking is valid only behind the prompt that it was written for. When that changes the thinking
 * must go, but a call that awaits its result cannot be sent without it.
 */
export function withoutBoundThinking(situation: Situation): Rung {
  const { path, dropsStaleThinking } = situation;
  const awaiting = isMidRound(path) ? entriesIn(path, cutKeeping(situation, 0))[0] : undefined;
  return (trial) => {
    if (awaiting?.message.reasoning === undefined) return { reasoningThrough: path.length };
    if (dropsStaleThinking) return { reasoningThrough: Math.max(trial.reasoningThrough, awaiting.tag - 1) };
    return { tailStart: path.length + 1 };
  };
}

/**
 * For a provider whose rules we do not know. Nearly every known rule is about earlier steps: their reasoning, their
 * signatures, the pairing of calls and the order of roles. So only what the user has said since the last step stays.
 */
export function withoutSteps({ path }: Situation): Rung {
  const lastStep = path.findLast((entry) => isPlaced(entry) && entry.message.role !== "user");
  const nextPrompt = entriesIn(path, (lastStep?.tag ?? 0) + 1).find(isPlaced);
  return () => ({ tailStart: lastStep ? (nextPrompt?.tag ?? path.length + 1) : 1 });
}
