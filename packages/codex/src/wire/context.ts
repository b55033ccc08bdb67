// Codex writes much of its own into the history, in the user's role too. This tells it from the user's words.
import { type Item, isMessage, type Part, partsOf, textOf } from "./items.ts";

const OPENING_TAG = /^\s*<([a-z][a-z_]*)(?: [^<>\n]*)?>/;
const AGENTS_MD = "# AGENTS.md instructions";
const SUMMARY_LEAD = "Another language model started to solve this problem and produced a summary";
const WARNING = /^Warning: (?:apply_patch was requested|The maximum number of unified exec|Your account was flagged)/;

/** In the user's role, these hold until another on the same subject replaces them. */
const LASTING = ["environment_context", "user_instructions", "skill", "recommended_plugins"];
/** In the developer's role, these alone are about a moment. */
const PASSING = [
  "turn_aborted",
  "subagent_notification",
  "image_resize_notice",
  "current_time_reminder",
  "context_window_reminder",
  "content_filter_guidance",
];

export const tagOf = (text = ""): string => OPENING_TAG.exec(text)?.[1] ?? "";

/** Codex wraps each of its fragments in one element, nearly always with an underscore in its name. */
function looksWrittenByCodex(text = ""): boolean {
  const tag = tagOf(text);
  const isWrapped = /_|^skill$|^heartbeat$/.test(tag) && text.trimEnd().endsWith(`</${tag}>`);
  return isWrapped || (text.startsWith(AGENTS_MD) && text.includes("</INSTRUCTIONS>")) || WARNING.test(text);
}

/** Where Codex names each part's kind, that decides. */
export function isUsersOwn(item: Item): boolean {
  if (!isMessage(item) || item.role !== "user") return false;
  const kinds = item.internal_chat_message_metadata_passthrough?.content_item_kinds ?? [];
  const named = kinds.filter((kind) => kind !== "unknown");
  if (named.length > 0) return named.some((kind) => /^user\.(?:text|image|audio)$/.test(kind));
  return !partsOf(item.content).some(({ text }) => looksWrittenByCodex(text));
}

/** An instruction, a tool list or a fact of the environment, which Codex says once and expects to hold. */
export function isSetting(item: Item): boolean {
  if (item.type === "additional_tools" || item.type === "configuration_update") return true;
  if (!isMessage(item) || item.role === "assistant" || isUsersOwn(item)) return false;
  const texts = partsOf(item.content).map(({ text = "" }) => text);
  if (item.role !== "user") return texts.some((text) => !PASSING.includes(tagOf(text)));
  return texts.some((text) => text.startsWith(AGENTS_MD) || LASTING.includes(tagOf(text)));
}

/** A later part with the same subject replaces this one. Undefined where that cannot be told. */
export function subjectOf({ text = "" }: Part): string | undefined {
  if (text.startsWith(AGENTS_MD)) return AGENTS_MD;
  const tag = tagOf(text);
  if (tag === "skill") return `skill ${/<name>(.*)<\/name>/.exec(text)?.[1]}`;
  // An update names only what has changed.
  if (tag === "environment_context") return String(text.match(/<\w+/g));
  return tag === "tools" || tag === "" ? undefined : tag;
}

/** The text of a skill that the user has called for. */
export const isSkill = ({ content }: Item): boolean => tagOf(partsOf(content)[0]?.text) === "skill";

/** What Codex says at each turn that it begins by itself, to go on with the user's goal. */
export const isGoal = ({ content }: Item): boolean =>
  /^<(?:codex_internal_context source="goal"|goal_context)/.test(textOf(content));

/** What another agent has told this one to do. */
export const isTask = (item: Item): boolean =>
  item.type === "agent_message" && textOf(item.content).startsWith("Message Type: NEW_TASK");

/** What stands for the history that a compaction has removed. */
export const isCompaction = (item: Item): boolean =>
  item.type === "compaction" ||
  item.type === "context_compaction" ||
  (item.role === "user" && partsOf(item.content)[0]?.text?.startsWith(SUMMARY_LEAD) === true);

/** Empty if only the provider can read it. */
export const summaryIn = (compaction: Item): string => textOf(compaction.content).replace(/^.*\n/, "");

const XML_ESCAPES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

/** The folder that the thread works in now. */
export function folderIn(settings: readonly Item[]): string | undefined {
  const folders = settings
    .flatMap((item) => partsOf(item.content))
    .flatMap(({ text = "" }) => (tagOf(text) === "environment_context" && /<cwd>(.+?)<\/cwd>/.exec(text)?.[1]) || []);
  return folders.at(-1)?.replace(/&(\w+);/g, (whole, name) => XML_ESCAPES[name] ?? whole);
}
