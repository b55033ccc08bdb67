import type { Exchange } from "../history/actions.ts";
import { formatTag } from "../text/format.ts";
import { element } from "../text/markup.ts";
import { clamp, sumOf } from "../text/numbers.ts";
import { estimateTokens } from "../text/tokens.ts";
import { fileTextOf, type KnownFile, knownFile, sameFile, shareIn, type Touch, tellingLines } from "./excerpts.ts";
import { type Plan, type Section, section } from "./plan.ts";

export const T = {
  half: 60,
  read: 0.5,
  write: 1,
  spread: 25,
  local: 0.6,
  cold: 0.00002,
  growth: 0.1,
  relax: 0.7,
  chunk: 8,
};
const MOST_FILES = 16;
const MOST_GROWTH = 3;
const FILE_LABEL_TOKENS = 40;

interface Chunk {
  file: KnownFile;
  excerptIndex: number;
  firstLine: number;
  text: string;
  /** How likely the next edits are to need each of its lines. */
  heat: number;
}

/** The files touched last, with the exchanges that touched each. */
function recentFiles(exchanges: readonly Exchange[]): Map<string, Exchange[]> {
  const files = new Map<string, Exchange[]>();
  const names = new Map<string, string | undefined>();
  for (const exchange of exchanges.toReversed()) {
    for (const action of exchange.actions) {
      if (!("path" in action)) continue;
      if (!names.has(action.path)) {
        const known = [...files.keys()].find((path) => sameFile(path, action.path));
        if (!known && files.size < MOST_FILES) files.set(action.path, []);
        names.set(action.path, known ?? action.path);
      }
      const touched = files.get(names.get(action.path) ?? "");
      if (touched && touched.at(-1) !== exchange) touched.push(exchange);
    }
  }
  for (const touched of files.values()) touched.reverse();
  return files;
}

/** Each touch warms the lines around it, and a little the whole file; all of it cools with age. */
function chunksOf(file: KnownFile, touches: readonly Touch[], newestTag: number): Chunk[] {
  const warm = touches
    .map((touch) => ({
      touch,
      weight: (touch.kind === "edit" ? 1 : T[touch.kind]) * 2 ** ((touch.tag - newestTag) / T.half),
    }))
    .filter(({ weight }) => weight > 0.005)
    .map(({ touch, weight }) => ({ weight, lines: tellingLines(touch.text) }));
  const excerpts = file.excerpts.map(({ text }) => text.split("\n"));
  const fileLines = sumOf(excerpts, (lines) => lines.length);
  const everywhere = ((1 - T.local) * sumOf(warm, ({ weight }) => weight)) / (fileLines + T.spread);
  return excerpts.flatMap((lines, excerptIndex) => {
    const places = Map.groupBy(lines.keys(), (index) => lines[index]?.trim());
    const spans = warm.flatMap(({ weight, lines: touched }) => {
      const found = touched.flatMap((line) => (places.get(line)?.length === 1 ? (places.get(line) ?? []) : []));
      if (found.length === 0) return [];
      const [from, to] = [found[0] ?? 0, found.at(-1) ?? 0].sort((a, b) => a - b) as [number, number];
      return [{ from, to, density: (T.local * weight) / (to - from + 2 * T.spread) }];
    });
    return Array.from({ length: Math.ceil(lines.length / T.chunk) }, (_, index) => {
      const firstLine = index * T.chunk;
      const distance = ({ from, to }: { from: number; to: number }): number =>
        Math.max(0, from - firstLine - T.chunk, firstLine - to);
      const heat = everywhere + sumOf(spans, (span) => span.density * Math.exp(-distance(span) / T.spread));
      return { file, excerptIndex, firstLine, heat, text: lines.slice(firstLine, firstLine + T.chunk).join("\n") };
    });
  });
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
    const follows = before?.excerptIndex === chunk.excerptIndex && before.firstLine + T.chunk === chunk.firstLine;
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
    .filter(({ heat }) => heat >= T.cold)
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

/** Grows when the agent has fetched again what the last fold removed, and relaxes when it has not. */
export function workingSetGrowth(exchanges: readonly Exchange[], last: Plan): number {
  const folded = exchanges.filter(({ step }) => step.tag < last.tailStart);
  const shown = new Set(last.recent.flatMap(({ text }) => tellingLines(text)));
  const refetches = exchanges.filter(({ step, actions: [action], result }) => {
    if (step.tag <= last.madeAt || action?.kind !== "read" || !result) return false;
    const lines = tellingLines(fileTextOf(result.message.text));
    const known = new Set(knownFile(action.path, folded).excerpts.flatMap(({ text }) => tellingLines(text)));
    return shareIn(lines, known) >= 0.8 && shareIn(lines, shown) < 0.8;
  });
  return clamp(1 + (last.workingSetGrowth - 1) * T.relax + refetches.length * T.growth, 1, MOST_GROWTH);
}
