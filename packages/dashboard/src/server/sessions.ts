import { loadSettings } from "@magic-context/core/config/load";
import type { HostName } from "@magic-context/core/config/paths";
import type { Entry } from "@magic-context/core/history/entry";
import { type Section, sectionsOf, type Tier } from "@magic-context/core/prompt/plan";
import { renderEntry, tokensInTail } from "@magic-context/core/prompt/render";
import { costOf } from "@magic-context/core/status/bare-host";
import type { Part } from "@magic-context/core/status/layout";
import { PART_OF_SECTION } from "@magic-context/core/status/parts";
import { readSeen, type Seen } from "@magic-context/core/status/seen";
import { type Report, readReport } from "@magic-context/core/status/status";
import type { Range, Summary } from "@magic-context/core/store/compartments";
import { readMessage } from "@magic-context/core/store/entries";
import { fullText } from "@magic-context/core/store/message";
import { readSession, type SessionRow } from "@magic-context/core/store/sessions";
import { opening } from "@magic-context/core/text/clip";
import { Refusal } from "@magic-context/core/text/errors";
import * as z from "zod/mini";
import { route, type Workspace } from "./route.ts";

const TIMELINE_STEPS = 600;
const ENTRIES_PER_PAGE = 40;
const SECTION_LABELS: Record<string, string> = { history: "summary", bridge: "stub", "working-set": "file copy" };
const ID = { id: z.string() };

export interface ProjectLine {
  id: string;
  name: string;
}

export interface SessionLine
  extends Pick<SessionRow, "id" | "projectId" | "host" | "title" | "parentId" | "updatedAt"> {
  entries: number;
  model: string | null;
  promptTokens: number | null;
  windowTokens: number | null;
}

/** A piece of the prompt or of the archive. `original` is what it stands for, where it is not itself verbatim. */
export interface Block {
  label: string;
  part: Part;
  tag?: number;
  text: string;
  tokens: number;
  original?: Range;
}

export interface Stretch extends Range, Partial<Omit<Summary, keyof Range>> {
  kind: "summary" | "flat" | "digest";
  /** Undefined while its entries are still in the prompt themselves. */
  tier?: Tier;
}

function sessionOf({ store }: Workspace, id: string): SessionRow {
  const session = readSession(store.db, id);
  if (!session) throw new Refusal("This session is not in the store. It may have been deleted in its host.");
  return session;
}

const seenOf = (workspace: Workspace, id: string): Seen => readSeen(workspace.store.db, sessionOf(workspace, id));

function blockOf({ tag, tokens, message }: Entry): Block {
  const label = message.result?.tool ?? (message.foreign ? "host" : message.role);
  return { label, part: message.result ? "toolCalls" : "conversation", tag, tokens, text: fullText(message) };
}

/** The stamp of a section that stands for entries is the first tag of them, or for a stub that of its result. */
function recordsOf({ plan, entries }: Seen): Block[] {
  const sections = sectionsOf(plan);
  const starts = sections.flatMap(({ part, stamp }) => (part === "history" ? Number(stamp) : []));
  const originalOf = ({ part, stamp: tag }: Section): Range | undefined => {
    if (typeof tag !== "number" || !["history", "user", "bridge"].includes(part)) return undefined;
    if (part === "history") {
      return { start: tag, end: (starts.find((start) => start > tag) ?? (plan.shown.at(-1)?.end ?? tag) + 1) - 1 };
    }
    let start = tag;
    while (part === "bridge" && entries(start, start)[0]?.message.result) start--;
    return { start, end: tag };
  };
  return sections.map((section) => {
    const { part, text, tokens } = section;
    return {
      label: SECTION_LABELS[part] ?? part,
      part: PART_OF_SECTION[part],
      text,
      tokens,
      original: originalOf(section),
    };
  });
}

function tailOf({ plan, tail, annotations }: Seen): Block[] {
  return tail.map((entry) => {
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

/** One value for each request. Costs are running totals, and ours takes in each background call once it is made. */
function seriesOf({
  steps,
  calls,
  rates,
}: Report): Record<"prompt" | "barePrompt" | "cost" | "bareCost" | "folds", number[]> {
  const waiting = calls.toSorted((a, b) => b.at - a.at);
  let ours = 0;
  let bare = 0;
  return {
    prompt: steps.map((step) => step.promptTokens),
    barePrompt: steps.map((step) => Math.round(step.bare.promptTokens)),
    cost: steps.map((step, index) => {
      const until = steps[index + 1]?.at ?? Number.POSITIVE_INFINITY;
      for (let call = waiting.at(-1); call && call.at < until; call = waiting.pop() && waiting.at(-1)) {
        ours += costOf(call, rates);
      }
      ours += step.cost;
      return Math.round(ours);
    }),
    bareCost: steps.map((step) => {
      bare += step.bare.cost;
      return Math.round(bare);
    }),
    folds: steps.flatMap(({ folded }, index) => (folded && index > 0 ? index : [])),
  };
}

export const SESSION_QUERIES = {
  /** The most lately used first. Projects of one name are told apart by their folders. */
  projects: route({}, (_, { store }) =>
    store.db.all<ProjectLine>(
      `SELECT id, iif(count(*) OVER (PARTITION BY name) = 1, name,
         name || ' (' || ifnull((SELECT min(path) FROM project_places WHERE project_id = id), 'moved') || ')') AS name
       FROM projects LEFT JOIN (SELECT project_id AS id, max(updated_at) AS at FROM sessions GROUP BY 1) USING (id)
       ORDER BY at DESC, name`,
    ),
  ),

  sessions: route({}, (_, workspace) =>
    workspace.store.db
      .all<SessionLine>(
        `SELECT s.id, s.project_id AS projectId, host, title, s.parent_id AS parentId, updated_at AS updatedAt,
           ifnull(e.tag, 0) AS entries, r.model, ifnull(input + cache_read + cache_write, r.tokens) AS promptTokens,
           state ->> '$.last.limits.windowTokens' AS windowTokens
         FROM sessions s LEFT JOIN entries e ON e.id = head_id
         LEFT JOIN requests r ON r.session_id = s.id AND r.number = state ->> '$.requests' ORDER BY updated_at DESC`,
      )
      .map((line) => ({ ...line, title: line.title || titleOf(workspace, sessionOf(workspace, line.id)) })),
  ),

  session: route(ID, ({ id }, workspace) => {
    const session = sessionOf(workspace, id);
    const { host, projectId, directory, parentId, updatedAt } = session;
    const { settings } = loadSettings({ host: host as HostName, projectDir: directory, env: workspace.env });
    const report = readReport(workspace.store.db, session, settings, Date.now());
    const measures = report && {
      status: report.status,
      series: seriesOf(report),
      steps: report.steps.slice(-TIMELINE_STEPS),
      calls: report.calls.toReversed(),
    };
    return { title: titleOf(workspace, session), host, projectId, parentId, updatedAt, measures };
  }),

  prompt: route(ID, ({ id }, workspace) => {
    const seen = seenOf(workspace, id);
    return { records: recordsOf(seen), tail: tailOf(seen) };
  }),

  /** Compartments, and the digests that stand in for missing ones. The newest first. */
  compartments: route(ID, ({ id }, workspace): Stretch[] => {
    const { chain, plan } = seenOf(workspace, id);
    const texts = new Map(
      sectionsOf(plan).flatMap(({ part, stamp, text }) => (part === "history" ? [[stamp, text]] : [])),
    );
    const tiers = new Map(plan.shown.flatMap(({ id, start, end, tier }) => (id ? [[`${start}-${end}`, tier]] : [])));
    return [
      ...chain.map((own) => ({ ...own, tier: tiers.get(`${own.start}-${own.end}`) })),
      ...plan.shown
        .filter(({ id }) => !id)
        .map((shown) => ({ ...shown, kind: "digest" as const, p1: texts.get(shown.start) })),
    ].sort((a, b) => b.start - a.start);
  }),

  /** One page of the archive, verbatim. */
  entries: route(
    { ...ID, start: z.coerce.number(), end: z.optional(z.coerce.number()) },
    ({ id, start, end }, workspace) => {
      const { entries, headTag } = seenOf(workspace, id);
      const last = Math.min(end ?? headTag, headTag);
      const next = start + ENTRIES_PER_PAGE;
      return { blocks: entries(start, Math.min(last, next - 1)).map(blockOf), next: next <= last ? next : undefined };
    },
  ),
};

/** A host may never name a session. Its first words then do. */
function titleOf({ store }: Workspace, { title, rootId }: SessionRow): string {
  return title || opening(readMessage(store.db, rootId ?? "")?.text ?? "", 80) || "Untitled session";
}
