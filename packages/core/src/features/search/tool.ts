import * as z from "zod/mini";
import { OWN_TOOLS } from "../../conversation/own-tools.ts";
import { defineTool } from "../../session/feature.ts";
import { KINDS } from "../../store/passages.ts";
import { formatHits, placeName } from "./format.ts";
import { MOST_HITS, searchOf } from "./search.ts";
import { visibleTo } from "./visible.ts";

const DEFAULT_HITS = 8;
const TOKENS_PER_HIT = 250;
const MOST_TOKENS = 6000;

export const searchTool = defineTool({
  name: OWN_TOOLS.search,
  description:
    "Search all of this project's sessions, tool output, memories and commits for what is not in view. Takes words, identifiers, errors or a question, with a date if known.",
  arguments: z.object({
    query: z.string(),
    limit: z.optional(z.coerce.number()),
    sources: z.optional(z.array(z.enum(KINDS))),
  }),
  async run({ query, limit: asked, sources }, { session, services }) {
    const limit = Math.min(MOST_HITS, asked || DEFAULT_HITS);
    const request = { query, limit, sources, visible: visibleTo(session) };
    const { hits, inView, partial } = await searchOf(services).find(session.projectId, request);
    const room = (session.lastSituation?.budgets.target ?? Infinity) / 4;
    const budgetTokens = Math.max(TOKENS_PER_HIT, Math.min(MOST_TOKENS, room, limit * TOKENS_PER_HIT));
    const lines = [
      formatHits(hits, { sessionId: session.id, budgetTokens }) || "Nothing found beyond what is in view.",
      inView.length > 0 && `[Matches that you can see already: ${inView.map(placeName).join(", ")}.]`,
      partial && "[History is still being indexed. Search again shortly for the rest.]",
    ];
    return lines.filter(Boolean).join("\n");
  },
});
