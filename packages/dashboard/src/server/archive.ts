// A session's entries, made ready to read: each call beside its result, and each edit as a diff.
import type { Action, Message } from "@magic-context/core";
import { countLines } from "@magic-context/core/display";
import {
  argumentsText,
  describeVerdict,
  type Entry,
  type Exchange,
  endingOf,
  exchangesIn,
  fullText,
} from "@magic-context/core/history";
import { readStoredPath } from "@magic-context/core/store";
import { diffLines } from "diff";
import * as z from "zod/mini";
import { POSITION, route } from "./route.ts";
import { SESSION, sessionOf } from "./sessions.ts";

const ENTRIES_PER_PAGE = 40;
/** Texts that differ in more lines than this are shown one after the other. */
const MOST_DIFFERING_LINES = 2000;
const LINE_CHARS = 160;
const FAILURES = ["failed", "timed out", "interrupted"];
const VIEWS = ["conversation", "messages", "verbatim"] as const;

export type View = (typeof VIEWS)[number];

export interface ShownExchange {
  tool: string;
  /** The command, the files changed, or else all the arguments. */
  subject: string;
  /** Each line begins with "+", "-", a space, or "@" for a heading. */
  diff?: string;
  output?: string;
  /** How it ended, unless that was well or is not known. */
  remark?: string;
  failed?: boolean;
}

export interface ShownEntry {
  tag: number;
  /** Of a result: the tag of the step that made the call. */
  stepTag?: number;
  time: number;
  speaker: Message["role"] | "host";
  text: string;
  reasoning?: string;
  /** A result has its own. A step has those that got no result. */
  exchanges: ShownExchange[];
  /** The host has taken it out of the middle of the session. */
  removed: boolean;
}

const signed = (sign: string, text: string): string[] =>
  text
    ? text
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => sign + line)
    : [];

function changedLines(oldText: string, newText: string): string[] {
  const changes = diffLines(oldText, newText, { ignoreNewlineAtEof: true, maxEditLength: MOST_DIFFERING_LINES });
  if (!changes) return [...signed("-", oldText), ...signed("+", newText)];
  return changes.flatMap(({ added, removed, value }) => signed(added ? "+" : removed ? "-" : " ", value));
}

/** Undefined for an action that changes no file. */
function diffOf(action: Action): string[] | undefined {
  if (action.kind === "write") return signed("+", action.text);
  if (action.kind === "delete") return ["@ deleted"];
  if (action.kind === "move") return [`@ moved to ${action.to}`];
  if (action.kind !== "edit") return undefined;
  return action.replacements.flatMap(({ oldText, newText, everywhere }, index) => [
    ...(everywhere ? ["@ everywhere"] : index > 0 ? ["@ …"] : []),
    ...changedLines(oldText, newText),
  ]);
}

/** On one line, if they are short. */
function argumentsOf(input: unknown): string {
  const text = argumentsText(input);
  const isShort = text.length <= LINE_CHARS && countLines(text) === Object.keys(Object(input)).length;
  return isShort ? text.replaceAll("\n", ", ") : text;
}

function callOf({ call, actions }: Exchange): Pick<ShownExchange, "subject" | "diff"> {
  const command = actions.find((action) => action.kind === "shell")?.command;
  const files = actions.flatMap((action) => {
    const lines = diffOf(action);
    return lines?.length && "path" in action ? { path: action.path, lines } : [];
  });
  if (command || files.length === 0) return { subject: command ?? argumentsOf(call.input) };
  return {
    subject: [...new Set(files.map(({ path }) => path))].join(", "),
    diff: files.flatMap(({ path, lines }) => (files.length > 1 ? [`@ ${path}`, ...lines] : lines)).join("\n"),
  };
}

function shownExchange(exchange: Exchange): ShownExchange {
  const ending = endingOf(exchange);
  return {
    tool: exchange.call.name,
    ...callOf(exchange),
    output: exchange.result && withAttachments(exchange.result.message),
    remark: ["ok", "unknown"].includes(ending.verdict) ? undefined : describeVerdict(ending),
    failed: FAILURES.includes(ending.verdict),
  };
}

const withAttachments = ({ text, attachments }: Message): string => fullText({ text, attachments });

function shownEntry(entry: Entry, exchanges: Exchange[], view: View): ShownEntry {
  const { tag, message, absent } = entry;
  const own = exchanges.filter(({ step, result }) => (result ?? step) === entry);
  const isShownAsExchange = view === "conversation" && message.result && own.length > 0;
  const said = isShownAsExchange ? "" : withAttachments(message);
  return {
    tag,
    stepTag: message.result && own[0]?.step.tag,
    time: entry.row.time,
    speaker: message.foreign ? "host" : message.role,
    text: view === "verbatim" ? fullText(message) : said,
    reasoning: message.reasoning || undefined,
    exchanges: view === "conversation" ? own.map(shownExchange) : [],
    removed: absent,
  };
}

const isMessage = ({ speaker, text }: ShownEntry): boolean =>
  (speaker === "user" || speaker === "assistant") && text.trim() !== "";

export const ARCHIVE_QUERIES = {
  /** A page at a time: `next` is the `start` of the following one, if there is any. */
  entries: route(
    { ...SESSION, start: POSITION, end: z.optional(POSITION), view: z._default(z.enum(VIEWS), "conversation") },
    ({ id, start, end, view }, { store: { db }, toolsOfHost }) => {
      const session = sessionOf(db, id);
      const { entries, headTag } = readStoredPath(db, session, toolsOfHost(session.host));
      const lastWanted = Math.min(end ?? headTag, headTag);
      const last = Math.min(lastWanted, start + ENTRIES_PER_PAGE - 1);

      // A page may begin or end between a call and its result, so whole steps are read.
      const continuesStep = (tag: number): boolean =>
        entries(tag, tag).some(({ message }) => message.result || message.foreign);
      let from = start;
      while (continuesStep(from)) from--;
      let to = last;
      while (continuesStep(to + 1)) to++;
      const steps = entries(from, to);

      const exchanges = exchangesIn(steps);
      const shown = steps
        .filter(({ tag }) => start <= tag && tag <= last)
        .map((own) => shownEntry(own, exchanges, view));
      return {
        items: view === "messages" ? shown.filter(isMessage) : shown,
        next: last < lastWanted ? last + 1 : undefined,
      };
    },
  ),
};
