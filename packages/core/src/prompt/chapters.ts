import { sumOf } from "../basics/numbers.ts";
import { byTag, type Section, type ShownStretch, section, type Tier } from "../conversation/plan.ts";
import type { Range } from "../conversation/range.ts";
import { gapsIn } from "../conversation/range.ts";
import type { Compartment, Summary } from "../conversation/summary.ts";
import { DIGEST_IMPORTANCE, digestOf } from "../exchanges/digest.ts";
import { headWithin, opening } from "../text/clip.ts";
import { formatDate, formatRange } from "../text/format.ts";
import { defuse, element } from "../text/markup.ts";
import { decay } from "./decay.ts";
import type { Situation } from "./situation.ts";

const DIGEST_ENTRIES = 40;
/** A digest's two shortest tiers say next to nothing, so digests age more slowly until room runs short. */
const DIGEST_AGEING = { fullFor: 40, share: 0.1 };
const TITLES_PER_LINE = 4;

/** A stretch of the path with its compartment or digest. */
export interface Stretch extends Range {
  id?: number;
  importance: number;
  title(): string;
  at(tier: Tier): Section;
}

function stretchOf(situation: Situation, range: Range, compartment: Compartment | undefined): Stretch {
  const { path, budgets } = situation;
  const { start, end } = range;
  let summary: Summary | undefined = compartment;
  const summarised = (): Summary => {
    summary ??= digestOf(path, range, situation.directory);
    return summary;
  };
  const render = (tier: Tier): string => {
    const { title, p1, p2, p3, p4 } = summarised();
    const tags = formatRange(start, end);
    const date = datesOf(situation, range);
    if (tier >= 3) return defuse(`${tags}${date ? ` ${date}` : ""} ${title}: ${opening(tier === 3 ? p3 : p4, 600)}`);
    const text = compartment?.kind === "flat" ? headWithin(p1, budgets.history / 2 / tier) : tier === 1 ? p1 : p2;
    return element(compartment ? "summary" : "digest", { tags, date, title }, text);
  };
  const sections: Section[] = [];
  return {
    start,
    end,
    id: compartment?.id,
    importance: compartment?.importance ?? DIGEST_IMPORTANCE,
    title: () => summarised().title,
    at(tier) {
      sections[tier] ??= section("history", render(tier), start);
      return sections[tier];
    },
  };
}

function datesOf({ path, settings }: Situation, { start, end }: Range): string | undefined {
  const dates = [start, end].map((tag) => formatDate(path[tag - 1]?.row.time ?? 0));
  return settings.temporal_awareness.enabled ? [...new Set(dates)].join(" to ") : undefined;
}

/**
 * Returns a function that covers the path from its start, without overlap: with the compartments that end before
 * `tailStart`, and with digests in their gaps and up to `digestThrough`. It keeps its digests, since a fold asks often.
 */
export function coverage(situation: Situation): (tailStart: number, digestThrough: number) => Stretch[] {
  const { chain, plan } = situation;
  const made = new Map<string, Stretch>();
  const stretch = (range: Range, compartment?: Compartment): Stretch => {
    const key = `${range.start}-${range.end}-${compartment?.id}`;
    if (!made.has(key)) made.set(key, stretchOf(situation, range, compartment));
    return made.get(key) as Stretch;
  };
  // A digest that the prompt already shows keeps its last tag. Otherwise each fold would rewrite the newest digest.
  const shownEnds = new Set(plan.shown.map(({ end }) => end));
  const digests = (gap: Range): Stretch[] => {
    const pieces: Stretch[] = [];
    for (let start = gap.start, end = start; end <= gap.end; end++) {
      if (end < gap.end && end - start + 1 < DIGEST_ENTRIES && !shownEnds.has(end)) continue;
      pieces.push(stretch({ start, end }));
      start = end + 1;
    }
    return pieces;
  };
  return (tailStart, digestThrough) => {
    const usable = chain.filter(({ end }) => end < tailStart);
    const gaps = gapsIn({ start: 1, end: Math.max(digestThrough, usable.at(-1)?.end ?? 0) }, usable);
    return [...usable.map((own) => stretch(own, own)), ...gaps.flatMap(digests)].sort((a, b) => a.start - b.start);
  };
}

/** Neighbours that are too old even for the shortest tier share one dated line, which names the most important. */
function mergedLine(situation: Situation, run: readonly Stretch[]): Section {
  const start = run[0]?.start ?? 0;
  const end = run.at(-1)?.end ?? 0;
  const leading = run.toSorted((a, b) => b.importance - a.importance).slice(0, TITLES_PER_LINE);
  const titles = run.filter((stretch) => leading.includes(stretch)).map((stretch) => opening(stretch.title(), 50));
  const label = [formatRange(start, end), datesOf(situation, { start, end })].filter(Boolean).join(" ");
  const more = run.length > titles.length ? `; ${run.length - titles.length} more` : "";
  return section("history", defuse(`${label} ${titles.join("; ")}${more}`), start);
}

function sectionsAt(situation: Situation, stretches: readonly Stretch[], tiers: readonly Tier[]): Section[] {
  const run: Stretch[] = [];
  return stretches.flatMap((stretch, index) => {
    const tier = tiers[index] ?? 5;
    if (tier < 5) return stretch.at(tier);
    run.push(stretch);
    return tiers[index + 1] === 5 ? [] : mergedLine(situation, run.splice(0));
  });
}

/** One chapter: each stretch at the tier that the budget allows, in order with the user's messages that they cover. */
export function chapterOf(
  situation: Situation,
  stretches: readonly Stretch[],
  words: readonly Section[],
  budgetTokens: number,
): { sections: Section[]; shown: ShownStretch[] } {
  const { plan } = situation;
  const floors = new Map(plan.shown.map((shown) => [`${shown.id}-${shown.start}`, shown.tier]));
  const budgetGrew = budgetTokens > plan.historyBudgetTokens * 1.2;
  const items = stretches.map(({ id, start, end, importance }) => {
    const age = (stretches.at(-1)?.end ?? 0) - end;
    return {
      age: id ? age : Math.min(age, DIGEST_AGEING.fullFor + age * DIGEST_AGEING.share),
      importance,
      floor: budgetGrew ? undefined : floors.get(`${id}-${start}`),
    };
  });
  const tiers = decay(items, budgetTokens, (tried) =>
    sumOf(sectionsAt(situation, stretches, tried), ({ tokens }) => tokens),
  );
  return {
    sections: [...words, ...sectionsAt(situation, stretches, tiers)].sort(byTag),
    shown: stretches.map(({ id, start, end }, index) => ({ id, start, end, tier: tiers[index] ?? 5 })),
  };
}
