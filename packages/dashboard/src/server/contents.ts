// What a session holds: its prompt and its compartments.

import { apportion, formatTag, type Part } from "@magic-context/core/display";
import type { Range, Status, Summary } from "@magic-context/core/history";
import {
  coveredThrough,
  fullText,
  PART_OF_SECTION,
  readSeen,
  renderEntry,
  type Section,
  type Seen,
  sectionsOf,
  type Tier,
  tokensInTail,
} from "@magic-context/core/history";
import * as z from "zod/mini";
import { POSITION, route } from "./route.ts";
import { SESSION, sessionOf, statusOf } from "./sessions.ts";

const COMPARTMENTS_PER_PAGE = 60;
const SECTION_LABELS: Record<string, string> = { history: "summary", bridge: "stub", "working-set": "file copy" };

/** A piece of the prompt. `original` is what it stands for, where it is not itself verbatim. */
export interface Block {
  label: string;
  part: Part;
  tag?: number;
  text: string;
  tokens: number;
  original?: Range;
}

export interface Stretch extends Range, Partial<Omit<Summary, keyof Range>> {
  kind: ReturnType<Seen["readChain"]>[number]["kind"] | "digest";
  /** Undefined while its entries are still in the prompt themselves. */
  tier?: Tier;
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
  // The bridge has the agent's words too, and those are no stub.
  const labelOf = ({ part, tag, text }: Section): string =>
    part === "bridge" && text.startsWith(`${formatTag(tag ?? 0)} you: `) ? "assistant" : (SECTION_LABELS[part] ?? part);
  return sections.map((section) => {
    const { part, text, tokens } = section;
    return { label: labelOf(section), part: PART_OF_SECTION[part], text, tokens, original: originalOf(section) };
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
      label: message.result?.tool ?? (message.foreign ? "host" : message.role),
      part: message.result ? "toolCalls" : "conversation",
      tag,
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

/** A block's size is our own estimate. The status goes by the provider's count, so that is shared out among them. */
function measured(records: Block[], tail: Block[], { promptTokens, parts }: Status) {
  const fixedTokens = parts.system + parts.tools;
  const blocks = [...records, ...tail];
  const shares = apportion(
    blocks.map(({ tokens }) => tokens),
    promptTokens - fixedTokens,
  );
  const scaled = blocks.map((block, index) => ({ ...block, tokens: shares[index] ?? 0 }));
  return { promptTokens, fixedTokens, records: scaled.slice(0, records.length), tail: scaled.slice(records.length) };
}

export const CONTENT_QUERIES = {
  prompt: route(SESSION, ({ id }, workspace) => {
    const { db } = workspace.store;
    const session = sessionOf(db, id);
    const seen = readSeen(db, session, workspace.toolsOfHost(session.host));
    const status = statusOf(session, workspace);
    // An imported session has no prompt yet, however long it is.
    if (!status) return { promptTokens: 0, fixedTokens: 0, records: [], tail: [] };
    return measured(recordsOf(seen), tailOf(seen), status);
  }),
  /** A page at a time: `next` is the `start` of the following one, if any. With `tag`, only those that cover it. */
  compartments: route(
    { ...SESSION, start: z._default(POSITION, 1), tag: z.optional(POSITION) },
    ({ id, start, tag }, { store: { db }, toolsOfHost }) => {
      const session = sessionOf(db, id);
      const all = stretchesOf(readSeen(db, session, toolsOfHost(session.host)));
      const stretches = all.filter((own) => !tag || (own.start <= tag && tag <= own.end));
      const next = start + COMPARTMENTS_PER_PAGE;
      return { items: stretches.slice(start - 1, next - 1), next: next <= stretches.length ? next : undefined };
    },
  ),
};
