import { type Hit, KINDS, matchingWords, searchOf } from "@magic-context/core/search";
import { readSessionLines } from "@magic-context/core/store";
import * as z from "zod/mini";
import { route } from "./route.ts";
import { titleOf } from "./titles.ts";

const HITS = 30;

export interface ShownHit extends Hit {
  sessionTitle?: string;
  /** Those of its words that match the query. */
  words: string[];
}

export const SEARCH_QUERIES = {
  search: route(
    { project: z.string(), query: z.string(), source: z.optional(z.enum(KINDS)) },
    async ({ project, query, source }, workspace) => {
      const { db } = workspace.store;
      const found = await searchOf(workspace).find(project, { query, limit: HITS, sources: source && [source] });
      const hits = found.hits.map((hit): ShownHit => {
        const [line] = hit.session ? readSessionLines(db, hit.session) : [];
        return { ...hit, sessionTitle: line && titleOf(db, line), words: matchingWords(query, hit.text) };
      });
      return { ...found, hits };
    },
  ),
};
