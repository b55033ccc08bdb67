// Which lines the agent is likely to need next.
// The figures were tuned on two recorded Pi sessions with 251 edits. Names mattered most: without their
// weight a third more edits needed a new read. Ages, reaches and weights of touches moved that count by two at most.

import { sumOf } from "../basics/numbers.ts";
import type { Entry } from "../conversation/entry.ts";
import type { Range } from "../conversation/range.ts";
import { lengthOf } from "../conversation/range.ts";
import { commits, does, type Exchange } from "../exchanges/actions.ts";
import type { KnownFile } from "./known.ts";
import { type Piece, piecesOf, weighNames } from "./names.ts";
import type { Touch } from "./touches.ts";

const TOUCH_WEIGHTS: Record<Touch["kind"], number> = { edit: 1, write: 0.5, read: 0.3, print: 0.3, delete: 0, move: 0 };
/** Entries after which a touch counts half. It fades slowly from there, since agents return to old files. */
const HALF_AGE = 15;
/** What a touch from before the last commit still counts for. */
const FINISHED_SHARE = 0.25;
/** Agents work down a file, so a touch reaches further ahead than back. In lines. */
const REACH = { back: 10, ahead: 80 };
/** The share of a touch that warms the whole file. */
const WHOLE_FILE_SHARE = 0.15;
/** How far back names count as just used, and how much they may multiply the heat of lines that hold or adjoin them. */
const NAMES = { entries: 30, halfAge: 8, outputShare: 0.5, gain: 4, mostFactor: 21, neighbourShare: 0.6 };
const OPEN_BOX = /^\s*(?:[-*]|\d+\.) \[ \] /m;
/** In the one recording that followed a plan, any factor from 8 to 40 halved the new reads. */
const OPEN_BOX_FACTOR = 10;
/** A subfolder's rules, which some hosts leave to the agent to read, never cool. */
const FOLDER_RULES = { name: /\/(?:AGENTS|CLAUDE)\.md$/, mostLines: 60 };
/** Colder text is not worth carrying even when there is room, unless its file was touched within `FRESH_ENTRIES`. */
const LEAST_HEAT = 0.002;
const FRESH_ENTRIES = 30;

/** A few lines of a file, counted from 0. */
export interface Chunk extends Range {
  known: KnownFile;
  /** How likely the next edits are to need each of its lines. */
  heat: number;
}

/** What the agent is working on. */
interface Focus {
  newestTag: number;
  names: Map<string, number>;
  /** Work up to the last commit is finished. */
  committedThrough: number;
}

function focusOf(entries: readonly Entry[], exchanges: readonly Exchange[]): Focus {
  // A read mentions every name in its file, so it does not show which of them matter.
  const reads = new Set(exchanges.filter((exchange) => does(exchange, "read")).map(({ result }) => result));
  const lately = entries.slice(-NAMES.entries).filter((entry) => !reads.has(entry));
  return {
    newestTag: entries.at(-1)?.tag ?? 0,
    names: weighNames(lately, NAMES.halfAge, NAMES.outputShare),
    committedThrough: exchanges.findLast(commits)?.step.tag ?? 0,
  };
}

/** Each touch warms the lines around it, and a little the whole file; all of it cools with age. */
function warmthOf({ touches }: KnownFile, pieces: readonly Piece[], focus: Focus): number[] {
  const weighed = touches.map(({ kind, result, regions }) => {
    const fresh = TOUCH_WEIGHTS[kind] / (1 + (focus.newestTag - result.tag) / HALF_AGE);
    return { regions, weight: result.tag < focus.committedThrough ? fresh * FINISHED_SHARE : fresh };
  });
  const spots = weighed.flatMap(({ regions, weight }) => {
    const density = ((1 - WHOLE_FILE_SHARE) * weight) / (sumOf(regions, lengthOf) + 2 * REACH.back);
    return regions.map((region) => ({ ...region, density }));
  });
  const allWeight = sumOf(weighed, ({ weight }) => weight);
  const everywhere = (WHOLE_FILE_SHARE * allWeight) / (sumOf(pieces, lengthOf) + REACH.back);
  return pieces.map(({ start, end }) => {
    const nearby = sumOf(spots, (spot) => {
      const distance = Math.max(0, (spot.start - end) / REACH.back, (start - spot.end) / REACH.ahead);
      return spot.density * Math.exp(-distance);
    });
    return everywhere + nearby;
  });
}

/** For each piece, a factor of 1 or more. A name that is all over its file says less about any one place. */
function interestOf(pieces: readonly Piece[], focus: Focus): number[] {
  const wanted = pieces.map(({ names }) => names.filter((name) => focus.names.has(name)));
  const places = Map.groupBy(wanted.flat(), (name) => name);
  const own = wanted.map((names) =>
    sumOf(names, (name) => (focus.names.get(name) ?? 0) / Math.sqrt(places.get(name)?.length ?? 1)),
  );
  return own.map((interest, index) => {
    const beside = NAMES.neighbourShare * Math.max(own[index - 1] ?? 0, own[index + 1] ?? 0);
    return Math.min(NAMES.mostFactor, 1 + NAMES.gain * Math.max(interest, beside));
  });
}

/** Warms the unticked checkboxes of a plan that the agent is working through, however far apart they are. */
function plannedWorkOf({ touches, lines }: KnownFile, pieces: readonly Piece[]): number[] {
  const isTicked = touches.some(({ replacement }) => OPEN_BOX.test(replacement?.oldText ?? ""));
  return pieces.map(({ start, end }) =>
    isTicked && lines.slice(start, end + 1).some((line) => OPEN_BOX.test(line)) ? OPEN_BOX_FACTOR : 1,
  );
}

function chunksOf(known: KnownFile, focus: Focus): Chunk[] {
  const pieces = piecesOf(known.file).filter(({ start, end }) => known.visited.subarray(start, end + 1).includes(1));
  if (FOLDER_RULES.name.test(known.name) && known.lines.length <= FOLDER_RULES.mostLines) {
    return pieces.map(({ start, end }) => ({ known, start, end, heat: Number.MAX_VALUE }));
  }
  const warmth = warmthOf(known, pieces, focus);
  const interest = interestOf(pieces, focus);
  const planned = plannedWorkOf(known, pieces);
  const isFresh = focus.newestTag - known.lastTag < FRESH_ENTRIES && known.lastTag > focus.committedThrough;
  return pieces
    .map(({ start, end }, index) => ({
      known,
      start,
      end,
      heat: (warmth[index] ?? 0) * (interest[index] ?? 1) * (planned[index] ?? 1),
    }))
    .filter(({ heat }) => isFresh || heat >= LEAST_HEAT);
}

/** All of `files` that is worth carrying, the warmest first. */
export function rankChunks(
  files: readonly KnownFile[],
  entries: readonly Entry[],
  exchanges: readonly Exchange[],
): Chunk[] {
  const focus = focusOf(entries, exchanges);
  return files.flatMap((known) => chunksOf(known, focus)).sort((a, b) => b.heat - a.heat);
}
