// Our records end with a mark. It is the only thing of ours that the host keeps through a resume, a fork and a rewind.

import { element } from "@magic-context/core";
import { PLUGIN_NAME } from "../names.ts";
import { type Row, textOf } from "./row.ts";

export interface FoldMark {
  /** Of the plan that the host was given. */
  view: string;
  /** Absent where the records came as a note, and replaced nothing. */
  replaced?: Replaced;
}

/** What the rows that a fold wrote stand for. */
export interface Replaced {
  /** The archived entries from `fromTag` to `headId`. */
  headId: string;
  fromTag: number;
  /** How many messages were written, and how many replies among them. */
  messages: number;
  replies: number;
}

const EXPLANATION = "The record ends here. The id is the plugin's bookmark, of no use to you.";
const MARK = /<ctx-fold id="([\w-]+)(?:\.([\w-]+)\.(\d+)\.(\d+)\.(\d+))?">/;

export function writeMark({ view, replaced }: FoldMark, remark = ""): string {
  const rest = replaced ? [replaced.headId, replaced.fromTag, replaced.messages, replaced.replies] : [];
  return element("fold", { id: [view, ...rest].join(".") }, `${EXPLANATION} ${remark}`.trim());
}

/** Text inside a record cannot hold a mark, since our elements are escaped there. */
export function readMark(row: Row | undefined): FoldMark | undefined {
  const [, view, headId, fromTag, messages, replies] = MARK.exec(textOf(row?.content ?? [])) ?? [];
  if (!view) return undefined;
  if (!headId) return { view };
  return { view, replaced: { headId, fromTag: Number(fromTag), messages: Number(messages), replies: Number(replies) } };
}

export const isOurNote = ({ name, origin }: Row): boolean => name === "plugin_note" && origin?.name === PLUGIN_NAME;
