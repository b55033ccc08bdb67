import * as z from "zod/mini";
import { sumOf } from "../../basics/numbers.ts";
import { entriesIn } from "../../conversation/entry.ts";
import { OWN_TOOLS } from "../../conversation/own-tools.ts";
import { formatTags, parseRanges } from "../../conversation/range.ts";
import { does, exchangesIn } from "../../exchanges/actions.ts";
import { defineTool } from "../../session/feature.ts";
import { formatTokens } from "../../text/format.ts";

export const reduceTool = defineTool({
  name: OWN_TOOLS.reduce,
  description:
    "Queue large tool results that you are done with to leave the prompt. Optional: old ones leave by themselves.",
  arguments: z.object({ drop: z.coerce.string().check(z.describe('Tags, as "3-5,9"')) }),
  run({ drop }, { session: { history, plan }, controls }) {
    const ranges = parseRanges(drop, history.path.length);
    const named = (tag: number): boolean => ranges.some(({ start, end }) => start <= tag && tag <= end);
    const tail = entriesIn(history.path, plan.tailStart);
    const results = exchangesIn(tail).flatMap((exchange) =>
      exchange.result && named(exchange.result.tag) && !does(exchange, "user", "tasks") ? [exchange.result] : [],
    );
    const dropped = [...results, ...tail.filter(({ tag, message }) => message.foreign && named(tag))]
      .filter(({ tag }) => !plan.stubbed.includes(tag))
      .sort((a, b) => a.tag - b.tag);
    if (dropped.length === 0) {
      return "Nothing to drop: those entries have left already, or are messages or task lists, which stay.";
    }
    const tags = dropped.map(({ tag }) => tag);
    controls.drop(tags);
    return `Queued ${formatTags(tags)} (${formatTokens(sumOf(dropped, ({ tokens }) => tokens))} tokens). They leave later, once they are no longer among the newest.`;
  },
});
