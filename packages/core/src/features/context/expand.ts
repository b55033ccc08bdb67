import * as z from "zod/mini";
import { InputError } from "../../basics/errors.ts";
import { clamp } from "../../basics/numbers.ts";
import { type Entry, entriesIn } from "../../conversation/entry.ts";
import { NO_TOOLS } from "../../conversation/host-tools.ts";
import { fullText, type Message, type ToolCall } from "../../conversation/message.ts";
import { OWN_TOOLS } from "../../conversation/own-tools.ts";
import { actionsOf } from "../../exchanges/actions.ts";
import { readShareablePath } from "../../exchanges/secret-files.ts";
import { readCommand } from "../../exchanges/shell.ts";
import { clipped, inSession } from "../../prompt/placeholders.ts";
import { redact } from "../../secrets/redact.ts";
import type { Invocation } from "../../session/feature.ts";
import { defineTool } from "../../session/feature.ts";
import { readSheet } from "../../store/attachments.ts";
import { findSession, recentSessions, sessionLabel } from "../../store/sessions.ts";
import { headWithin, sliceWhole } from "../../text/clip.ts";
import { formatDate, formatTag } from "../../text/format.ts";
import { estimateTokens } from "../../text/tokens.ts";
import { describeEnding, listSessions } from "../carry-on/recall.ts";

/** Well under what hosts cut a tool's output at: 50 KB and 2,000 lines. */
const PAGE = { tokens: 8000, bytes: 40_000, lines: 1500 };

/** In a range too long for one page, a tool's text may take this share of it. */
const BULK_SHARE = 1 / 16;
const LEAST_CLIP_TOKENS = 100;

interface Source {
  /** Names the session, if it is not the reader's own. */
  label?: string;
  lastTag: number;
  /** Undefined for an entry that the host has taken out. */
  entry(tag: number): Entry | undefined;
  textOf(message: Pick<Message, "text" | "calls" | "attachments">): string;
}

interface Request {
  start: number;
  end: number;
  offset: number;
}

function ownSource({ session: { history }, services }: Invocation): Source {
  return {
    lastTag: history.path.length,
    entry: (tag) => entriesIn(history.path, tag, tag)[0],
    textOf(message) {
      const sheets = (message.attachments ?? []).flatMap(
        ({ hash = "" }) => services.store.read((db) => readSheet(db, hash)) ?? [],
      );
      return [fullText(message), ...sheets].join("\n");
    },
  };
}

const RECENT = "recent";

const noSuchSession = (handle: string): InputError =>
  new InputError(`This project has no session "${handle}". Use one that ctx_search or session="${RECENT}" shows.`);

/** The list of the project's other sessions, or how one of them ended. */
function recall({ services: { store }, session }: Invocation, handle: string, budgetTokens: number): string {
  return store.read((db) => {
    const others = recentSessions(db, session.projectId).filter(({ id }) => id !== session.id);
    if (handle === RECENT) return listSessions(db, others, budgetTokens);
    const wantedId = findSession(db, session.projectId, handle)?.id;
    const row = others.find(({ id }) => id === wantedId);
    if (!row) throw noSuchSession(handle);
    return describeEnding(db, row, budgetTokens);
  });
}

/** Only the current path of a session of this project, and without its secrets. */
function otherSource({ services: { store, hostTools }, session }: Invocation, handle: string): Source {
  const row = store.read((db) => findSession(db, session.projectId, handle));
  if (!row?.headId) throw noSuchSession(handle);
  const isOfThisHost = row.host === session.history.row.host;
  const path = store.read((db) => readShareablePath(db, row, isOfThisHost ? hostTools : NO_TOOLS));
  return {
    label: sessionLabel(row.id),
    lastTag: path.headTag,
    entry: (tag) => path.entries(tag, tag).find(({ absent }) => !absent),
    textOf: (message) => redact(fullText(message)),
  };
}

/** The call that a result answers, and the tag of its step. */
function callFor(source: Source, { tag, message }: Entry): { call: ToolCall; stepTag: number } | undefined {
  for (let stepTag = tag - 1; message.result && stepTag >= 1; stepTag--) {
    const step = source.entry(stepTag)?.message;
    if (step?.role !== "assistant") continue;
    const call = step.calls?.find(({ id }) => id === message.result?.callId);
    return call && { call, stepTag };
  }
  return undefined;
}

/** Warns that a result's text is not that of the files as they are now. */
function ageNote(call: ToolCall, { hostTools }: Entry): string | undefined {
  if (hostTools === NO_TOOLS) return "as it was then";
  const showsFiles = actionsOf(call, hostTools).some((action) =>
    action.kind === "shell"
      ? readCommand(action.command).printsFiles
      : action.kind === "read" || action.kind === "search",
  );
  return showsFiles ? "file text as it was then" : undefined;
}

function headerOf(source: Source, entry: Entry, offset: number): string {
  const { role, result, time, foreign } = entry.message;
  const speaker = result ? `${result.tool} ${result.isError ? "error" : "result"}` : foreign ? "notice" : role;
  const call = result?.isError ? undefined : callFor(source, entry)?.call;
  const details = [formatDate(time), source.label, offset > 0 && `from offset ${offset}`, call && ageNote(call, entry)];
  return `[${formatTag(entry.tag)} ${speaker}, ${details.filter(Boolean).join(", ")}]\n`;
}

/** The longest start of `text` that a host passes on whole, or that takes `share` of that. */
function withinHostLimits(text: string, share = 1): string {
  const lines = text.split("\n", PAGE.lines * share).join("\n");
  const { read } = new TextEncoder().encodeInto(lines, new Uint8Array(PAGE.bytes * share));
  return lines.slice(0, read);
}

/** The call to show above a result that is expanded alone. It leaves the result at least half of the page. */
function callAhead(source: Source, entry: Entry, budgetTokens: number): string {
  const found = callFor(source, entry);
  if (!found) return "";
  const whole = source.textOf({ text: "", calls: [found.call] });
  const room = clamp(budgetTokens * 0.9 - entry.tokens, budgetTokens / 16, budgetTokens / 2);
  const shown = withinHostLimits(headWithin(whole, room), 1 / 2);
  if (shown === whole) return `${whole}\n\n`;
  const missing = `${whole.length - shown.length} characters. ctx_expand has them${inSession(source.label, found.stepTag)}`;
  return `${shown}\n[${formatTag(found.stepTag)} not shown: ${missing}.]\n\n`;
}

/** What a tool printed or was given, as against what someone said. */
const isBulk = ({ message }: Entry, capTokens: number): boolean =>
  message.role === "tool" || (message.role === "assistant" && estimateTokens(message.text) < capTokens / 2);

/** As much of a range as fits, with each entry's bulk cut to `capTokens` if that is given. */
function page(
  source: Source,
  request: Request,
  budgetTokens: number,
  capTokens?: number,
): { text: string; isWhole: boolean } {
  let text = "";
  for (let tag = request.start, offset = request.offset, tokens = 0; tag <= request.end; tag++, offset = 0) {
    const entry = source.entry(tag);
    if (!entry) continue;
    const whole = source.textOf(entry.message);
    if (offset > whole.length) throw new InputError(`${formatTag(tag)} has only ${whole.length} characters.`);
    const lead = text ? "\n\n" : offset ? "" : callAhead(source, entry, budgetTokens);
    const header = lead + headerOf(source, entry, offset);
    const fitting = (body: string): string =>
      withinHostLimits(text + header + headWithin(body, budgetTokens - tokens - estimateTokens(lead))).slice(
        text.length + header.length,
      );
    const rest = sliceWhole(whole, offset);
    const isCut = capTokens && !offset && isBulk(entry, capTokens);
    const cut = isCut ? clipped(tag, whole, capTokens, source.label) : rest;
    // An entry that has a page to itself is split; any other waits for the next page.
    const body = fitting(cut) === cut ? cut : rest;
    const shown = fitting(body);
    if (shown !== body) {
      const next = text ? "" : ` offset=${whole.length - rest.length + shown.length}`;
      const range = [source.label, `start=${tag} end=${request.end}${next}`].filter(Boolean).join(" ");
      const more = `[More: call again with ${range}.]`;
      return { text: `${text || header + shown}\n${more}`, isWhole: false };
    }
    text += header + shown;
    tokens += estimateTokens(header + shown);
  }
  return { text: text || "Those entries have been removed from the session.", isWhole: true };
}

function expand(source: Source, request: Request, budgetTokens: number): string {
  const verbatim = page(source, request, budgetTokens);
  if (verbatim.isWhole || request.start === request.end) return verbatim.text;
  return page(source, request, budgetTokens, Math.max(LEAST_CLIP_TOKENS, budgetTokens * BULK_SHARE)).text;
}

const tag = z.coerce.number();

export const expandTool = defineTool({
  name: OWN_TOOLS.expand,
  description: "Get earlier entries back verbatim by tag, in pages.",
  arguments: z.object({
    start: z.optional(tag),
    end: z.optional(tag),
    session: z.optional(
      z.string().check(z.describe(`Only for another session. Without start, its ending. "${RECENT}" lists them.`)),
    ),
    offset: z.optional(tag),
  }),
  run({ start, end, session: handle, offset = 0 }, invocation) {
    const { session } = invocation;
    const budgetTokens = clamp((session.lastSituation?.budgets.target ?? Infinity) / 2, 200, PAGE.tokens);
    const isOwn = !handle || session.id.endsWith(handle);
    if (offset > 0 && !start) throw new InputError(`"offset" needs "start", the tag of the entry to go on with.`);
    // Some models fill in every argument, and give 0 for one that they do not mean.
    if (!isOwn && (!start || handle === RECENT)) return recall(invocation, handle, budgetTokens);
    if (start === undefined) throw new InputError(`"start" is needed, unless "session" is another one or "${RECENT}".`);
    const source = isOwn ? ownSource(invocation) : otherSource(invocation, handle);
    const last = Math.min(end || start, source.lastTag);
    if (![start, last, offset].every(Number.isInteger) || start < 1 || start > last || offset < 0) {
      throw new InputError(
        `start and end must be tags from 1 to ${source.lastTag}, in order, and offset a count of characters.`,
      );
    }
    return expand(source, { start, end: last, offset }, budgetTokens);
  },
});
