// Much stands in the user's role that the user did not write. This tells their words from the rest.

import type { Message } from "@magic-context/core";
import { PLUGIN_NAME } from "../names.ts";
import { type Block, type Row, textOf } from "./row.ts";

export type Said = Pick<Message, "text" | "foreign" | "report" | "standing">;

/** The host names no origin for a prompt that comes through the SDK. A coordinator is the parent of a subagent. */
const PROMPT_ORIGINS = ["human", "composer", "bridge", "sdk", "slack-ping", "unclassified", "coordinator"];

/** The host gives many of its own rows no origin, and old transcripts have none at all. */
const HOST_TEXT =
  /^\s*(?:<(?:command-name|local-command-\w+|bash-\w+|task-notification|system-reminder|teammate-message|user-memory-input|[\w-]*hook[\w-]*|ide_\w+|ctx-\w+)[ >]|\[Request interrupted by user|Caveat: The messages below were generated|This session is being continued from a previous conversation)/;

/** A skill or a custom command, which the user typed as a prompt. */
const TYPED_COMMAND =
  /^<command-message>.*<\/command-message>\s*<command-name>(.*)<\/command-name>(?:\s*<command-args>([\s\S]*)<\/command-args>)?/;

/** A command that ran in the host and has no bearing on the work. */
const HOUSEKEEPING =
  /^<local-command-caveat>|^Caveat: The messages below were generated|^<command-name>\/(?:ctx-|compact<|clear<|model<)|^<local-command-stdout>(?:\S*Compacted|Set model to|<\/)/;

/** What an editor, a hook or /ctx-aug has put into the user's message, ahead of their words or after them. */
const INSERTED = /(?:^|\n)<(system-reminder|ide_\w+|ctx-note)>[\s\S]*?<\/\1>(?=\n|$)/g;

const REMINDER = /^<system-reminder>\n?([\s\S]*?)\n?<\/system-reminder>\s*$/;
const QUEUED_PROMPT = /^The user sent a new message while you were working:\n([\s\S]*)\n\n[^\n]+$/;
const NESTED_INSTRUCTIONS = /^Contents of (.+?)(?: \([^()\n]*\))?:\n/;
/** A subfolder's AGENTS.md is loaded by a mod that is built into the host, and so comes as a hook's context. */
const HOOKED_INSTRUCTIONS = /^tool\.call hook additional context: Contents of .*AGENTS\.md:\n/;
const AGENTS_FILE = /(?<=^(?:tool\.call hook additional context: )?Contents of ).*AGENTS\.md(?=:$)/gm;

/** Attachments that tell of something once. The host sends the others again when they are needed. */
const TOLD_ONCE = ["file", "directory", "mcp_resource", "selected_lines_in_ide", "hook_additional_context"];

export const ENTRY_ATTACHMENTS = ["queued_command", "nested_memory", "plan_mode", "plan_mode_exit", ...TOLD_ONCE];

const isReport = (text: string): boolean => /^<task-notification>[\s\S]*<result>/m.test(text);

const reminderIn = (blocks: readonly Block[]): string => textOf(blocks).replace(REMINDER, "$1").trim();

/** A prompt typed in mid-turn, with an image. The host shows a mod only a second block, which says where it saved that. */
export const hasHiddenMedia = ({ name, content }: Row): boolean =>
  name === "queued_command" && content.some(({ type }, index) => index > 0 || type !== "text");

function isFromUser({ isMeta, origin }: Row): boolean {
  if (isMeta) return false;
  // /ctx-aug sends the user's prompt through us.
  return !origin || PROMPT_ORIGINS.includes(origin.kind) || origin.name === PLUGIN_NAME;
}

function saidInMessage(row: Row): Said | undefined {
  const text = textOf(row.content);
  if (HOUSEKEEPING.test(text)) return undefined;
  // A skill's text comes as a hidden message. Like a report, it is of no use once it is cut to a few lines.
  const isKeptWhole = row.isSummary || isReport(text) || (row.isMeta && !HOST_TEXT.test(text));
  const foreign: Said = { text, foreign: true, ...(isKeptWhole && { report: true }) };
  if (row.isSummary || !isFromUser(row)) return foreign;

  const [, command, args = ""] = TYPED_COMMAND.exec(text) ?? [];
  if (command) return { text: `${command} ${args}`.trim() };
  const typed = text.replace(INSERTED, "");
  if (typed === text) return HOST_TEXT.test(text) ? foreign : { text };
  return typed.trim() && !HOST_TEXT.test(typed) ? { text: typed.trim() } : foreign;
}

function saidInAttachment(row: Row): Said | undefined {
  const { name = "" } = row;
  const text = reminderIn(row.content);
  const foreign = { text, foreign: true };
  if (!text) return undefined;
  if (name === "queued_command") {
    const typed = isFromUser(row) && QUEUED_PROMPT.exec(reminderIn(row.content.slice(0, 1)))?.[1];
    return typed && !HOST_TEXT.test(typed) ? { text: typed } : { ...foreign, ...(isReport(text) && { report: true }) };
  }
  if (name === "nested_memory") {
    const path = NESTED_INSTRUCTIONS.exec(text)?.[1];
    return { ...foreign, ...(path && { standing: { files: [path] } }) };
  }
  if (name === "hook_additional_context" && HOOKED_INSTRUCTIONS.test(text))
    return { ...foreign, standing: { files: text.match(AGENTS_FILE) ?? [] } };
  // A short reminder must not take the place of the mode's rules.
  if (name === "plan_mode")
    return /^Plan mode still active/.test(text) ? foreign : { ...foreign, standing: { mode: text } };
  if (name === "plan_mode_exit") return { ...foreign, standing: { mode: "" } };
  return TOLD_ONCE.includes(name) ? foreign : undefined;
}

/** What a row in the user's role says, and who said it. Undefined for one that is no entry. */
export const saidIn = (row: Row): Said | undefined =>
  row.type === "attachment" && !row.isUnrendered ? saidInAttachment(row) : saidInMessage(row);
