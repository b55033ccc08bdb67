// A row cannot be changed without changing what the user sees, so our text follows it as a note.

import {
  describeCall,
  element,
  entriesIn,
  exchangesIn,
  formatTag,
  opening,
  type SessionView,
} from "@magic-context/core";
import type { HostTask } from "../protocol.ts";

/** A smaller result is not worth dropping, and so needs no tag before a fold gives it one. */
const LEAST_TAGGED_TOKENS = 1500;
const MOST_TASKS = 40;
const TASK_CHARS = 200;

/** The host lists results as they end, and may put other rows after them. So each is named by its call. */
function resultTags({ history: { path }, directory }: SessionView, citedTag: number | undefined): string[] {
  const reply = path.findLast(({ message }) => message.role === "assistant");
  const exchanges = reply ? exchangesIn(entriesIn(path, reply.tag)) : [];
  return exchanges.flatMap((exchange, index) => {
    const { result } = exchange;
    if (!result || (result.tokens < LEAST_TAGGED_TOKENS && result.tag !== citedTag)) return [];
    const call = exchanges.length > 1 ? `call ${index + 1} of ${exchanges.length}` : "the call above";
    return `${formatTag(result.tag)} is the result of ${call}: ${describeCall(exchange, directory)}`;
  });
}

/** What the other hosts write into the newest entries: the tags that matter, and the annotations of the last. */
export function noteFor(view: SessionView): string | undefined {
  const { newest } = view.history;
  if (!newest) return undefined;
  const annotations = (view.annotations.get(newest.tag) ?? []).map(({ text }) => element("note", {}, text));
  // Notes on files, and a record's copies of them, date themselves by the newest tag.
  const isCited = annotations.length > 0 || (view.plan.madeAt === newest.tag && view.plan.recent.length > 0);
  const isPrompt = newest.message.role === "user" && !newest.message.foreign;
  const promptTag =
    isCited && isPrompt ? [`${formatTag(newest.tag)} is the user's message that this note comes with.`] : [];
  const lines = [...resultTags(view, isCited ? newest.tag : undefined), ...promptTag, ...annotations];
  return lines.join("\n") || undefined;
}

/** No one call holds the whole of the host's task list, and the host repeats it only every ten steps. */
export function openTasks(tasks: readonly HostTask[], { history }: SessionView): { text: string }[] {
  const open = tasks.filter(({ status }) => status !== "completed");
  if (open.length === 0) return [];
  const lines = open
    .slice(0, MOST_TASKS)
    .map(({ id, status, subject }) => `#${id} [${status}] ${opening(subject, TASK_CHARS)}`);
  const heading = `The open tasks after ${formatTag(history.path.length)}. TaskList has all, and TaskGet the details.`;
  return [{ text: element("tasks", {}, [heading, ...lines].join("\n")) }];
}
