import type { Exchange } from "../history/actions.ts";
import { formatTag } from "../text/format.ts";
import { element } from "../text/markup.ts";
import { clamp } from "../text/numbers.ts";
import { estimateTokens } from "../text/tokens.ts";
import { fileTextOf, type KnownFile, knownFile, shareIn, type Touch, tellingLines } from "./excerpts.ts";
import { CHUNK_LINES, type Chunk, chunksOf } from "./heat.ts";
import { type Plan, type Section, section } from "./plan.ts";

const MOST_FILES = 16;
const FILE_LABEL_TOKENS = 40;
/** Colder text is not worth carrying even when there is room, unless its file was touched within `FRESH_ENTRIES`. */
const LEAST_HEAT = 0.002;
const FRESH_ENTRIES = 30;
/** How re-reads move the budget: up for each, back by a share at every fold. */
const GROWTH = { perRefetch: 0.1, kept: 0.75, most: 3 };

/** The files touched last, with the exchanges that touched each. */
function recentFiles(exchanges: readonly Exchange[]): Map<string, Exchange[]> {
  const files = new Map<string, Exchange[]>();
  for (const exchange of exchanges.toReversed()) {
    for (const action of exchange.actions) {
      if (!("path" in action)) continue;
      if (!files.has(action.path) && files.size < MOST_FILES) files.set(action.path, []);
      const touched = files.get(action.path);
      if (touched && touched.at(-1) !== exchange) touched.push(exchange);
    }
  }
  for (const touched of files.values()) touched.reverse();
  return files;
}

/** Leaves out what the tail or a newer excerpt shows already. */
function unseen(chunks: readonly Chunk[], inTail: readonly Touch[]): Chunk[] {
  const seen = new Set(inTail.flatMap(({ text }) => tellingLines(text)));
  return [...Map.groupBy(chunks, (chunk) => chunk.excerptIndex).values()].reverse().flatMap((excerpt) => {
    const lines = excerpt.map(({ text }) => tellingLines(text));
    let repeats = false;
    const fresh = excerpt.filter((_, index) => {
      // A run of braces and blank lines goes the way of the code before it.
      if (lines[index]?.length) repeats = shareIn(lines[index], seen) >= 0.9;
      return !repeats;
    });
    for (const line of lines.flat()) seen.add(line);
    return fresh;
  });
}

function render(file: KnownFile, chosen: readonly Chunk[]): Section {
  const ordered = chosen.toSorted((a, b) => a.excerptIndex - b.excerptIndex || a.firstLine - b.firstLine);
  const text = ordered.map((chunk, index) => {
    const before = ordered[index - 1];
    const follows = before?.excerptIndex === chunk.excerptIndex && before.firstLine + CHUNK_LINES === chunk.firstLine;
    return follows || (index === 0 && chunk.firstLine === 0) ? chunk.text : `⋮\n${chunk.text}`;
  });
  const note = `excerpts as of ${formatTag(file.touches.at(-1)?.tag ?? 0)}, may be stale`;
  return section("working-set", element("file", { path: file.path, note }, text.join("\n")));
}

/**
 * The newest known text of the files that the agent is working on, as it stood before `tailStart`.
 * The ranking is done once; the function that it returns fills a budget.
 */
export function workingSet(
  exchanges: readonly Exchange[],
  tailStart: number,
  newestTag: number,
  growth: number,
): (tokens: number) => Section[] {
  const ranked = [...recentFiles(exchanges)]
    .flatMap(([path, touched]) => {
      const file = knownFile(
        path,
        touched.filter(({ step }) => step.tag < tailStart),
      );
      const inTail = knownFile(
        path,
        touched.filter(({ step }) => step.tag >= tailStart),
      ).touches;
      return unseen(chunksOf(file, [...file.touches, ...inTail], newestTag), inTail);
    })
    .filter(
      ({ heat, file }) => heat >= LEAST_HEAT / growth || newestTag - (file.touches.at(-1)?.tag ?? 0) < FRESH_ENTRIES,
    )
    .sort((a, b) => b.heat - a.heat);
  return (budgetTokens) => {
    const chosen = new Map<KnownFile, Chunk[]>();
    let left = budgetTokens;
    for (const chunk of ranked) {
      const others = chosen.get(chunk.file);
      const tokens = estimateTokens(chunk.text) + 2 + (others ? 0 : FILE_LABEL_TOKENS);
      if (tokens > budgetTokens / 2) continue;
      if (tokens > left) break;
      left -= tokens;
      chosen.set(chunk.file, [...(others ?? []), chunk]);
    }
    return [...chosen].map(([file, chunks]) => render(file, chunks)).reverse();
  };
}

/** Grows when the agent had to fetch again what the last fold removed in order to edit it, and relaxes when it has not. */
export function workingSetGrowth(exchanges: readonly Exchange[], last: Plan): number {
  const folded = exchanges.filter(({ step }) => step.tag < last.tailStart);
  const shown = new Set(last.recent.flatMap(({ text }) => tellingLines(text)));
  const refetches = exchanges.filter(({ step, actions: [action], result }, index) => {
    if (step.tag <= last.madeAt || action?.kind !== "read" || !result) return false;
    const edits = ({ actions: [next] }: Exchange): boolean => next?.kind === "edit" && next.path === action.path;
    if (!exchanges.slice(index + 1, index + 4).some(edits)) return false;
    const lines = tellingLines(fileTextOf(result.message.text));
    const known = new Set(knownFile(action.path, folded).excerpts.flatMap(({ text }) => tellingLines(text)));
    return shareIn(lines, known) >= 0.8 && shareIn(lines, shown) < 0.8;
  });
  return clamp(1 + (last.workingSetGrowth - 1) * GROWTH.kept + refetches.length * GROWTH.perRefetch, 1, GROWTH.most);
}
