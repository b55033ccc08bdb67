import { levelCap } from "../basics/numbers.ts";
import { type Entry, entriesIn, stepStart } from "../conversation/entry.ts";
import { byTag, type Section, section } from "../conversation/plan.ts";
import { does, type Exchange, exchangesIn } from "../exchanges/actions.ts";
import { describeExchange } from "../exchanges/describe.ts";
import { reportIn, textOfReport } from "../exchanges/reports.ts";
import { formatTag } from "../text/format.ts";
import { defuse, element, stripTagEchoes } from "../text/markup.ts";
import { estimateTokens } from "../text/tokens.ts";
import { shortenProse } from "./caveman.ts";
import { attachmentStandIn, clipped, PLACEHOLDER_TOKENS } from "./placeholders.ts";
import type { FoldSituation } from "./situation.ts";

/** Prose is shortened one level harder every so many entries. */
const ENTRIES_PER_LEVEL = 40;
const FOREIGN_TOKENS = 300;

function prose({ tag, message }: Entry, { settings, path }: FoldSituation): string {
  const text = stripTagEchoes(message.text).trim();
  const { enabled, min_chars } = settings.caveman_text_compression;
  const level = Math.min(3, Math.ceil((path.length - tag + 1) / ENTRIES_PER_LEVEL)) as 1 | 2 | 3;
  return enabled && text.length >= min_chars ? shortenProse(text, level) : text;
}

function report(entry: Entry, { budgets }: FoldSituation): string {
  const { tag, message } = entry;
  const text = textOfReport(entry);
  const mostTokens = budgets.bridge / 2;
  // A clip names offsets into the archive, so it is cut from the text as it came.
  return element("report", { tag }, estimateTokens(text) <= mostTokens ? text : clipped(tag, message.text, mostTokens));
}

function foreignLine(entry: Entry, situation: FoldSituation): string {
  const { tag, message } = entry;
  if (message.report && !situation.drops.has(tag)) return report(entry, situation);
  return element("other", { tag }, clipped(tag, message.text, FOREIGN_TOKENS));
}

function stub(exchange: Exchange, situation: FoldSituation): string {
  const { drops, knowledge, directory } = situation;
  const { tag, message } = exchange.result ?? exchange.step;
  const reported = reportIn(exchange);
  if (reported && !drops.has(tag)) return report(reported, situation);
  const files = (message.attachments ?? []).map((file) => attachmentStandIn(file, knowledge.attachment(file)));
  return [defuse(`${formatTag(tag)} ${describeExchange(exchange, directory)}`), ...files].join("\n");
}

/** What was said, verbatim, and a line for each tool exchange. The user's words are left to the caller. */
export function bridgeLines(entries: readonly Entry[], situation: FoldSituation): Section[] {
  const said = entries.flatMap((entry): Section[] => {
    const { tag, message } = entry;
    // Standing instructions are restated while they apply. A copy here would outlast them.
    if (message.foreign) return message.standing ? [] : [section("bridge", foreignLine(entry, situation), tag)];
    const text = message.role === "assistant" && prose(entry, situation);
    return text ? [section("bridge", defuse(`${formatTag(tag)} you: ${text}`), tag)] : [];
  });
  const stubs = exchangesIn(entries)
    .filter((exchange) => !does(exchange, "tasks"))
    .map((exchange) => section("bridge", stub(exchange, situation), (exchange.result ?? exchange.step).tag));
  return [...said, ...stubs].sort(byTag);
}

/** When the whole tail has moved into the record, the model has yet to read the newest results. */
export function closedRound({ path }: FoldSituation, budgetTokens: number): Section[] {
  const results = entriesIn(path, stepStart(path, path.length)).filter(({ message }) => message.result);
  const cap = levelCap(
    results.map(({ saidTokens }) => saidTokens),
    budgetTokens,
  );
  const quoted = results.map(({ tag, message }) => element("result", { tag }, clipped(tag, message.text, cap)));
  return [
    section("bridge", [...(cap > PLACEHOLDER_TOKENS ? quoted : []), "This is where the work stands."].join("\n")),
  ];
}
