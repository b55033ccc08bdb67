// What a session holds: its prompt, its compartments and its archive.

import type { Part } from "@magic-context/core/display";
import type { Entry, Range, Summary } from "@magic-context/core/history";
import {
  coveredThrough,
  fullText,
  PART_OF_SECTION,
  parseState,
  readSeen,
  renderEntry,
  type Section,
  type Seen,
  sectionsOf,
  type Tier,
  tokensInTail,
} from "@magic-context/core/history";
import { readStoredPath } from "@magic-context/core/store";
import * as z from "zod/mini";
import { route } from "./route.ts";
import { SESSION, sessionOf } from "./sessions.ts";

const ENTRIES_PER_PAGE = 40;
const COMPARTMENTS_PER_PAGE = 60;
const SECTION_LABELS: Record<string, string> = { history: "summary", bridge: "stub", "working-set": "file copy" };

/** A piece of the prompt or of the archive. `original` is what it stands for, where it is not itself verbatim. */
export interface Block {
  label: string;
  part: Part;
  tag?: number;
  text: string;
  tokens: number;
  original?: Range;
  /** The host has taken it out of the middle of the session. */
  removed?: boolean;
}

export interface Stretch extends Range, Partial<Omit<Summary, keyof Range>> {
  kind: ReturnType<Seen["readChain"]>[number]["kind"] | "digest";
  /** Undefined while its entries are still in the prompt themselves. */
  tier?: Tier;
}

function blockOf({ tag, tokens, message, absent }: Entry): Block {
  const label = message.result?.tool ?? (message.foreign ? "host" : message.role);
  const part = message.result ? "toolCalls" : "conversation";
  return { label, part, tag, tokens, text: fullText(message), removed: absent };
}

function recordsOf({ plan, entries }: Seen): Block[] {
  const sections = sectionsOf(plan);
  const starts = sections.flatMap(({ part, tag }) => (part === "history" ? (tag ?? []) : []));
  const originalOf = ({ part, tag }: Section): Range | undefined => {
    if (typeof tag !== "number" || !["history", "user", "bridge"].includes(part)) return undefined;
    if (part === "history")
      return { start: tag, end: (starts.find((own) => own > tag) ?? coveredThrough(plan) + 1) - 1 };
    let start = tag;
    while (part === "bridge" && entries(start, start)[0]?.message.result) start--;
    return { start, end: tag };
  };
  return sections.map((section) => {
    const { part, text, tokens } = section;
    const label = SECTION_LABELS[part] ?? part;
    return { label, part: PART_OF_SECTION[part], text, tokens, original: originalOf(section) };
  });
}

function tailOf({ plan, readTail, annotations }: Seen): Block[] {
  return readTail().map((entry) => {
    const { tag, message } = entry;
    const edit = renderEntry(entry, plan, annotations);
    const isCut = plan.stubbed.includes(tag) || tag in plan.clips;
    const text = message.foreign && !isCut ? message.text : (edit.text ?? message.text);
    const reasoning = message.reasoning && !edit.dropReasoning ? `[reasoning]\n${message.reasoning}\n\n` : "";
    return {
      ...blockOf(entry),
      text: reasoning + fullText({ ...message, text, attachments: edit.dropAttachments ? [] : message.attachments }),
      tokens: tokensInTail(entry, plan, annotations),
      original: isCut ? { start: tag, end: tag } : undefined,
    };
  });
}

/** Compartments, and the digests that stand in for missing ones. The newest first. */
function stretchesOf({ readChain, plan }: Seen): Stretch[] {
  const texts = new Map(sectionsOf(plan).flatMap(({ part, tag, text }) => (part === "history" ? [[tag, text]] : [])));
  const tiers = new Map(plan.shown.flatMap(({ id, start, end, tier }) => (id ? [[`${start}-${end}`, tier]] : [])));
  const digests = plan.shown.filter(({ id }) => !id);
  return [
    ...readChain().map((own) => ({ ...own, tier: tiers.get(`${own.start}-${own.end}`) })),
    ...digests.map((shown) => ({ ...shown, kind: "digest" as const, p1: texts.get(shown.start) })),
  ].sort((a, b) => b.start - a.start);
}

const POSITION = z.pipe(z.coerce.number(), z.int().check(z.positive()));

/** The two long lists come a page at a time: `next` is the `start` of the following one, if there is any. */
export const CONTENT_QUERIES = {
  prompt: route(SESSION, ({ id }, { store: { db }, toolsOfHost }) => {
    const session = sessionOf(db, id);
    const seen = readSeen(db, session, toolsOfHost(session.host));
    // An imported session has no prompt yet, however long it is.
    return { records: recordsOf(seen), tail: parseState(session.state).last ? tailOf(seen) : [] };
  }),
  compartments: route(
    { ...SESSION, start: z._default(POSITION, 1) },
    ({ id, start }, { store: { db }, toolsOfHost }) => {
      const session = sessionOf(db, id);
      const stretches = stretchesOf(readSeen(db, session, toolsOfHost(session.host)));
      const next = start + COMPARTMENTS_PER_PAGE;
      return { items: stretches.slice(start - 1, next - 1), next: next <= stretches.length ? next : undefined };
    },
  ),
  entries: route(
    { ...SESSION, start: POSITION, end: z.optional(POSITION) },
    ({ id, start, end }, { store: { db } }) => {
      const { entries, headTag } = readStoredPath(db, sessionOf(db, id));
      const last = Math.min(end ?? headTag, headTag);
      const next = start + ENTRIES_PER_PAGE;
      return { items: entries(start, Math.min(last, next - 1)).map(blockOf), next: next <= last ? next : undefined };
    },
  ),
};
