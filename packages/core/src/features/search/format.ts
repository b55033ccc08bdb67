import type { Place } from "../../store/documents.ts";
import { sessionLabel } from "../../store/sessions.ts";
import { headWithin } from "../../text/clip.ts";
import { formatDate, plural } from "../../text/format.ts";
import { defuse } from "../../text/markup.ts";
import { estimateTokens } from "../../text/tokens.ts";
import { placeName } from "./hit-text.ts";
import type { Hit } from "./hits.ts";

/** A hit this far into an entry is not on the first page that `ctx_expand` returns. */
const DEEP_OFFSET = 10_000;
const NO_WORDS = "[None of these holds a word of the query. They are only the nearest, and may be beside the point.]";

/** Each session counts its tags from 1, so another session's tag is of no use without it. */
const otherSession = ({ session }: Place, ownSessionId: string): string | undefined =>
  session && session !== ownSessionId ? sessionLabel(session) : undefined;

function heading(hit: Hit, ownSessionId: string): string {
  const { offset = 0, timestamp } = hit;
  const details = [
    placeName(hit),
    formatDate(timestamp),
    otherSession(hit, ownSessionId),
    offset > DEEP_OFFSET && `offset=${offset}`,
  ];
  return `[${details.filter(Boolean).join(", ")}]`;
}

export function formatInView(places: readonly Place[], sessionId: string): string {
  const names = places.map((place) => [placeName(place), otherSession(place, sessionId)].filter(Boolean).join(" in "));
  return `[Matches that you can see already: ${names.join(", ")}.]`;
}

/** Hits as a model or a person reads them, each under the handle that `ctx_expand` takes. */
export function formatHits(hits: readonly Hit[], { sessionId = "", budgetTokens = Infinity } = {}): string {
  const blocks: string[] = [];
  let room = budgetTokens;
  for (const hit of hits) {
    const block = `${heading(hit, sessionId)}\n${defuse(hit.text)}`;
    room -= estimateTokens(block) + 1;
    if (room < 0 && blocks.length > 0) break;
    blocks.push(room < 0 ? headWithin(block, budgetTokens) : block);
  }
  if (blocks.length < hits.length) blocks.push(`[No room for ${plural(hits.length - blocks.length, "more hit")}.]`);
  if (hits.length > 0 && !hits.some(({ holdsWords }) => holdsWords)) blocks.unshift(NO_WORDS);
  return blocks.join("\n\n");
}
