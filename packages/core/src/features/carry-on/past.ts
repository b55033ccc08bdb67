// Another session as the store has it now: its current path, less what the user has undone or deleted.

import { type Entry, isPrompt } from "../../conversation/entry.ts";
import type { Compartment } from "../../conversation/summary.ts";
import { exchangesIn, failed, isSettled } from "../../exchanges/actions.ts";
import { readShareablePath } from "../../exchanges/secret-files.ts";
import { CONVENTIONAL_TOOLS } from "../../exchanges/tool-forms.ts";
import { END_ENTRIES } from "../../historian/ending.ts";
import { chainOf, endingsIn } from "../../history/chain.ts";
import { compartmentsOn } from "../../history/stored-compartments.ts";
import { redact } from "../../secrets/redact.ts";
import type { Database } from "../../store/driver.ts";
import { type RecentSession, sessionLabel } from "../../store/sessions.ts";
import type { StoredPath } from "../../store/stored-path.ts";
import { clipMiddle } from "../../text/clip.ts";
import { formatDate } from "../../text/format.ts";
import { stripTagEchoes } from "../../text/markup.ts";

/** The historian rates chatter and dead ends below this. */
const LEAST_IMPORTANCE = 20;
/** A shorter reply that follows no tool, such as "See you tomorrow", says nothing of the work. */
const LEAST_REPORT_TOKENS = 30;

/** Text that leaves its session: on one line, and redacted before it is cut, since part of a secret looks like none. */
export function excerpt(text: string, tokens: number, tailShare?: number): string {
  const clipped = clipMiddle(stripTagEchoes(redact(text)).replace(/\s+/g, " ").trim(), tokens, () => "\n", tailShare);
  // Part of a word, a number or a path would pass for another.
  return clipped.replace(/ ?[!-~]{0,40}\n[!-~]{0,40} ?/, " […] ");
}

/** A report ends in what is left to do, so a reply keeps more of its end. */
export const excerptOf = ({ message: { text, role } }: Entry, tokens: number): string =>
  excerpt(text, tokens, role === "assistant" ? 0.7 : undefined);

/** Its date, and the handle that `ctx_expand` takes. */
export const labelOf = ({ id, activeAt }: RecentSession, ...more: string[]): string =>
  `[${[formatDate(activeAt), sessionLabel(id), ...more].join(", ")}]`;

export class PastSession {
  readonly row: RecentSession;
  /** In path order. Those of its end come last. */
  readonly summaries: Compartment[];
  #path: StoredPath;
  #end: Entry[] | undefined;

  constructor(db: Database, row: RecentSession) {
    const path = readShareablePath(db, row, CONVENTIONAL_TOOLS);
    const valid = compartmentsOn(db, row, path);
    const chain = chainOf(valid);
    this.row = row;
    this.summaries = [...chain, ...endingsIn(valid).filter(({ end }) => end > (chain.at(-1)?.end ?? 0))];
    this.#path = path;
  }

  get lastTag(): number {
    return this.#path.headTag;
  }

  /** Its last entries that no summary covers. */
  get unsummarised(): Entry[] {
    const covered = this.summaries.at(-1)?.end ?? 0;
    return this.#lastEntries.filter(({ tag, message }) => tag > covered && !message.foreign);
  }

  /** Where the work stood at the end. Undefined while later entries may have overtaken the last summary. */
  get outcome(): Compartment | undefined {
    return this.unsummarised.length > 0 ? undefined : this.lastWork;
  }

  get lastWork(): Compartment | undefined {
    const last = this.summaries.slice(-3);
    return last.findLast(({ importance }) => importance >= LEAST_IMPORTANCE) ?? last.at(-1);
  }

  get prompts(): Entry[] {
    return this.#lastEntries.filter(isPrompt);
  }

  /** The reply that closed its last turn. Undefined if that turn was broken off. */
  get lastReply(): Entry | undefined {
    const last = this.#lastEntries.findLast(({ message }) => !message.foreign);
    return last && endsTurn(last) && last.message.text.trim() ? last : undefined;
  }

  /** Those that closed a turn. */
  get replies(): Entry[] {
    return this.#lastEntries.filter((entry) => !entry.message.foreign && endsTurn(entry) && entry.message.text.trim());
  }

  /** The latest word on the work, where the last turn was broken off or was only a goodbye. */
  get earlierReply(): Entry | undefined {
    const { replies, lastReply } = this;
    const own = this.#lastEntries.filter(({ message }) => !message.foreign);
    const isReport = (reply: Entry): boolean =>
      reply.saidTokens >= LEAST_REPORT_TOKENS || own[own.indexOf(reply) - 1]?.message.role === "tool";
    const report = replies.findLast(isReport) ?? replies.at(-1);
    return report === lastReply ? undefined : report;
  }

  /** What its last task list left open. */
  get openTasks(): string[] {
    const actions = exchangesIn(this.#lastEntries).flatMap((exchange) => (failed(exchange) ? [] : exchange.actions));
    const tasks = actions.findLast((action) => action.kind === "tasks")?.tasks ?? [];
    return tasks.filter((task) => !isSettled(task)).map(({ text }) => text);
  }

  get #lastEntries(): Entry[] {
    this.#end ??= this.#path.entries(this.lastTag - END_ENTRIES + 1, this.lastTag).filter(({ absent }) => !absent);
    return this.#end;
  }
}

export const endsTurn = ({ message }: Entry): boolean => message.role === "assistant" && !message.calls?.length;
