import * as z from "zod/mini";
import { OWN_TOOLS } from "../../conversation/own-tools.ts";
import { defineTool } from "../../session/feature.ts";
import { KINDS } from "../../store/passages.ts";
import { formatHits, formatInView } from "./format.ts";
import { quotationsIn } from "./query.ts";
import { SPEAKERS } from "./scope.ts";
import { MOST_HITS, searchOf } from "./search.ts";
import { visibleTo } from "./visible.ts";

/** Without a limit, as many hits are given as fit these tokens, which is seldom more than this many. */
const DEFAULT = { tokens: 2000, hits: 20 };
const TOKENS_PER_HIT = 250;
const MOST_TOKENS = 6000;

export const searchTool = defineTool({
  name: OWN_TOOLS.search,
  description:
    "Search all of this project's sessions, tool output, memories and commits for what is not in view. Takes words, identifiers, errors or a question.",
  arguments: z.object({
    query: z.string(),
    limit: z.optional(z.coerce.number()),
    sources: z.optional(z.array(z.enum(KINDS))),
    from: z.optional(z.enum(SPEAKERS)),
    file: z.optional(z.string()),
    since: z.optional(z.string()),
    until: z.optional(z.string()),
  }),
  async run({ limit: asked, ...question }, { session, services }) {
    const limit = Math.min(MOST_HITS, asked || DEFAULT.hits);
    const request = { ...question, limit, visible: visibleTo(session) };
    const { hits, inView, partial } = await searchOf(services).find(session.projectId, request);
    const room = (session.lastSituation?.budgets.target ?? Infinity) / 4;
    const wanted = asked ? limit * TOKENS_PER_HIT : DEFAULT.tokens;
    const budgetTokens = Math.max(TOKENS_PER_HIT, Math.min(MOST_TOKENS, room, wanted));
    const isUnmatched = (quoted: string): boolean =>
      !hits.some(({ text }) => text.toLowerCase().includes(quoted.toLowerCase()));
    const lines = [
      hits.length > 0 &&
        quotationsIn(question.query).some(isUnmatched) &&
        "[None of these holds the quoted words exactly.]",
      formatHits(hits, { sessionId: session.id, budgetTokens }) || "Nothing found beyond what is in view.",
      inView.length > 0 && formatInView(inView, session.id),
      partial && "[History is still being indexed. Search again shortly for the rest.]",
    ];
    return lines.filter(Boolean).join("\n");
  },
});
