// What `ctx_expand` says of other sessions when it is given no tags.

import type { Entry } from "../../conversation/entry.ts";
import type { Database } from "../../store/driver.ts";
import { openNotesOf } from "../../store/notes.ts";
import type { RecentSession } from "../../store/sessions.ts";
import { headWithin } from "../../text/clip.ts";
import { formatRange, formatTag, plural } from "../../text/format.ts";
import { defuse } from "../../text/markup.ts";
import { estimateTokens } from "../../text/tokens.ts";
import { statesWork } from "./left-off.ts";
import { excerpt, excerptOf, labelOf, PastSession } from "./past.ts";

const LISTED_SESSIONS = 10;
const CAPS = { title: 20, line: 50, item: 100, summary: 500, message: 500 };
const LAST_SUMMARIES = 2;
const LAST_PROMPTS = 3;

function headingOf({ row, lastTag }: PastSession): string {
  const details = [formatRange(1, lastTag), ...(row.branch ? [`on ${excerpt(row.branch, CAPS.title)}`] : [])];
  return `${labelOf(row, ...details)} ${excerpt(row.title, CAPS.title)}`.trim();
}

/** `sessions` are the newest first. */
export function listSessions(db: Database, sessions: readonly RecentSession[], budgetTokens: number): string {
  if (sessions.length === 0) return "This project has no other session.";
  const blocks: string[] = [];
  for (const row of sessions.slice(0, LISTED_SESSIONS)) {
    const past = new PastSession(db, row);
    const prompt = past.prompts.findLast(statesWork) ?? past.prompts.at(-1);
    const gist = past.outcome?.p3 ?? (prompt ? `Asked: ${prompt.message.text}` : "");
    const block = `${headingOf(past)}\n${excerpt(gist, CAPS.line)}`.trim();
    if (blocks.length > 0 && estimateTokens([...blocks, block].join("\n")) > budgetTokens) break;
    blocks.push(block);
  }
  const rest = sessions.length - blocks.length;
  if (rest > 0) blocks.push(`[ctx_search covers ${plural(rest, "older session")} too.]`);
  return defuse(blocks.join("\n"));
}

/** Its last summaries, its last messages, and what it left open. Each part shrinks until all of them fit. */
export function describeEnding(db: Database, row: RecentSession, budgetTokens: number): string {
  const past = new PastSession(db, row);
  const { summaries, prompts, replies, earlierReply, lastReply, openTasks } = past;
  const lastPrompts = prompts.slice(-LAST_PROMPTS);
  const fromTag = lastPrompts[0]?.tag ?? 0;
  const lastReplies = replies.filter((reply) => reply.tag > fromTag || reply === earlierReply).slice(-LAST_PROMPTS - 1);
  const lastMessages = [...lastPrompts, ...lastReplies].sort((a, b) => a.tag - b.tag);
  const notes = openNotesOf(db, row.projectId, [row]);
  const at = (share: number): string => {
    const quote = (entry: Entry): string =>
      `${formatTag(entry.tag)} ${entry.message.role}: ${excerptOf(entry, CAPS.message * share)}`;
    return [
      `${headingOf(past)}\nHow it ended, for reference. With this session, ctx_expand returns any tag whole.`,
      ...summaries
        .slice(-LAST_SUMMARIES)
        .map(({ start, end, p1 }) => `${formatRange(start, end)} summary: ${excerpt(p1, CAPS.summary * share)}`),
      ...lastMessages.map(quote),
      ...(lastReply ? [] : ["No final reply is on record."]),
      ...openTasks.map((task) => `Task left open: ${excerpt(task, CAPS.item * share)}`),
      ...notes.map(({ id, content }) => `Open note #${id}: ${excerpt(content, CAPS.item * share)}`),
    ].join("\n");
  };
  let text = at(1);
  for (let share = 0.5; share > 0.05 && estimateTokens(text) > budgetTokens; share /= 2) text = at(share);
  return defuse(headWithin(text, budgetTokens));
}
