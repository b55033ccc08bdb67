// A short map of what has left the prompt, so that the agent knows what exists and can read a range.

import { memoised } from "../basics/memo.ts";
import type { Entry } from "../conversation/entry.ts";
import type { Replacement } from "../conversation/host-tools.ts";
import { does, type Exchange } from "../exchanges/actions.ts";
import { textOfReport } from "../exchanges/reports.ts";
import { showsSecretsFile } from "../exchanges/secret-files.ts";
import { readCommand } from "../exchanges/shell.ts";
import { redact } from "../secrets/redact.ts";
import { formatTag } from "../text/format.ts";
import { estimateTokens } from "../text/tokens.ts";
import type { KnownFile } from "./known.ts";
import { namesIn, namesOf, piecesOf, weighNames } from "./names.ts";
import { localsOf, outlineOf } from "./outline.ts";
import { linesOf } from "./places.ts";
import type { FileText } from "./port.ts";

// Tuned on two recorded Pi sessions, for the fewest steps that use a name which the prompt no longer has.
/** Entries after which a mention, or the touch of a file, counts half. */
const HALF_AGE = { mention: 100, touch: 50 };
/** The weight that a name gains when a file that declares or uses it has just been touched. */
const TOUCH_WEIGHT = { declared: 0.5, used: 0.25 };
/** A declaration tells a model where to read. A local variable helps only when its code is moved. */
const FACTORS = { declared: 1.5, local: 0.6 };
const LEAST_WEIGHT = 0.5;

/** A file, or the tag of a result. */
type Source = KnownFile | number;

/** A name, and where to find it. */
export interface Signpost {
  name: string;
  source: Source;
  /** In a file, the line that holds it, counted from 0, and whether that line declares it. */
  line: number;
  isDeclared: boolean;
  weight: number;
}

/** For each piece of a file and each name in it, the first line there that holds the name. */
const usesIn = memoised((file: FileText) => {
  const lines = linesOf(file);
  return piecesOf(file).flatMap(({ start, end, names }) =>
    names.map((name) => {
      let line = start;
      while (line < end && !lines[line]?.includes(name)) line++;
      return { name, line };
    }),
  );
});

function signpostsIn(source: KnownFile, mentions: ReadonlyMap<string, number>, newestTag: number): Signpost[] {
  const { file, visited, lastTag } = source;
  const warmth = 1 / (1 + (newestTag - lastTag) / HALF_AGE.touch);
  const locals = localsOf(file);
  const declared = outlineOf(source.name, file).map(({ name, line }) => {
    const weight = ((mentions.get(name) ?? 0) + warmth * TOUCH_WEIGHT.declared) * FACTORS.declared;
    return { name, source, line, isDeclared: true, weight };
  });
  const used = new Map<string, Signpost>();
  for (const { name, line } of usesIn(file)) {
    if (!visited[line] || used.has(name)) continue;
    const weight = ((mentions.get(name) ?? 0) + warmth * TOUCH_WEIGHT.used) * (locals.has(name) ? FACTORS.local : 1);
    used.set(name, { name, source, line, isDeclared: false, weight });
  }
  return [...declared.filter(({ line }) => visited[line]), ...used.values()];
}

const namesReplacedBy = memoised(({ oldText }: Replacement) => namesIn(oldText));

/** The names that the transcript has shown in these files, or that the agent has edited out of them. */
function namesOnceIn(files: readonly KnownFile[]): Set<string> {
  const names = new Set<string>();
  for (const { kind, result, replacement } of files.flatMap(({ touches }) => touches)) {
    const own = kind === "read" ? namesOf(result) : replacement && namesReplacedBy(replacement);
    for (const name of own ?? []) names.add(name);
  }
  return names;
}

// Each fold meets the same calls again, and reading a command is slow.
const showsSecrets = memoised(showsSecretsFile);
const printsFiles = memoised(({ command }: { command: string }) => readCommand(command).printsFiles);

/** The names in a build's or test run's output are mostly those of the tools. */
function quotesCode(exchange: Exchange): boolean {
  const [action] = exchange.actions;
  if (showsSecrets(exchange.call)) return false;
  if (action?.kind === "shell") return printsFiles(action);
  return !does(exchange, "edit", "write", "recall", "tasks");
}

/** All that the map could name, the likeliest to be needed first. Only a declaration may repeat a name. */
export function rankSignposts(
  files: readonly KnownFile[],
  entries: readonly Entry[],
  exchanges: readonly Exchange[],
): Signpost[] {
  const mentions = weighNames(entries, HALF_AGE.mention, 1);
  const inFiles = files.flatMap((known) => signpostsIn(known, mentions, entries.at(-1)?.tag ?? 0));
  const signposts = inFiles.filter(({ isDeclared }) => isDeclared);
  const placed = new Set(signposts.map(({ name }) => name));
  const place = (signpost: Signpost): void => {
    if (!placed.has(signpost.name)) signposts.push(signpost);
    placed.add(signpost.name);
  };
  inFiles.forEach(place);

  // A name that was in one of these files, and is in none of them now, has been renamed or removed.
  const outdated = namesOnceIn(files);
  for (const exchange of exchanges.toReversed()) {
    const { result } = exchange;
    if (!result || !quotesCode(exchange)) continue;
    for (const name of does(exchange, "subagent") ? namesIn(textOfReport(result)) : namesOf(result)) {
      if (outdated.has(name)) continue;
      place({ name, source: result.tag, line: 0, isDeclared: false, weight: mentions.get(name) ?? 0 });
    }
  }
  // A name that came up once, some time ago, is clutter.
  return signposts
    .filter(({ isDeclared, weight }) => isDeclared || weight >= LEAST_WEIGHT)
    .sort((a, b) => b.weight - a.weight);
}

const labelOf = (source: Source): string => (typeof source === "number" ? `In ${formatTag(source)}` : source.name);

const textOf = ({ name, line, isDeclared }: Signpost): string => (isDeclared ? `${name}:${line + 1}` : name);

const mayShow = ({ source, line, name }: Signpost): boolean =>
  typeof source === "number" ? redact(name) === name : source.mayShow(line);

/** The first of `ranked` that fit, by their source. */
export function selectSignposts(ranked: readonly Signpost[], budgetTokens: number): Map<Source, Signpost[]> {
  const chosen = new Map<Source, Signpost[]>();
  let left = budgetTokens;
  for (const signpost of ranked) {
    const { source } = signpost;
    if (!mayShow(signpost)) continue;
    left -= estimateTokens(textOf(signpost)) + (chosen.has(source) ? 0 : estimateTokens(labelOf(source)) + 2);
    if (left < 0) break;
    chosen.set(source, [...(chosen.get(source) ?? []), signpost]);
  }
  return chosen;
}

export function renderMap(chosen: ReadonlyMap<Source, Signpost[]>): string {
  const lines = [...chosen].map(([source, signposts]) => {
    const inOrder = signposts.toSorted((a, b) => a.line - b.line);
    const declared = inOrder.filter(({ isDeclared }) => isDeclared).map(textOf);
    const used = inOrder.filter(({ isDeclared }) => !isDeclared).map(textOf);
    const mentions = used.length > 0 && typeof source !== "number" ? ["mentions", ...used] : used;
    return `${labelOf(source)}: ${[declared.join(" "), mentions.join(" ")].filter(Boolean).join("; ")}`;
  });
  return lines.sort().join("\n");
}
