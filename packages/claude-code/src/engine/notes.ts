// A row cannot be changed without changing what the user sees, so our text follows it as a note.

import { element, formatTag, type SessionView } from "@magic-context/core";

/** A smaller result is not worth dropping, and so needs no tag before a fold gives it one. */
const LEAST_TAGGED_TOKENS = 1500;

function tagsOfNewestResults({ history: { path, newest } }: SessionView): string | undefined {
  if (newest?.message.role !== "tool") return undefined;
  const reply = path.findLastIndex(({ message }) => message.role === "assistant");
  const results = path.slice(reply + 1, newest.tag);
  if (results.every(({ tokens }) => tokens < LEAST_TAGGED_TOKENS)) return undefined;
  const tags = results.map(({ tag }) => formatTag(tag)).join(" ");
  return results.length > 1
    ? `The results above are ${tags}, in the order of their calls.`
    : `The result above is ${tags}.`;
}

/** What the other hosts write into the newest entries: their tags, and the annotations of the last. */
export function noteFor(view: SessionView): string | undefined {
  const annotations = view.annotations.get(view.history.newest?.tag ?? 0) ?? [];
  const lines = [tagsOfNewestResults(view) ?? [], annotations.map(({ text }) => element("note", {}, text))].flat();
  return lines.join("\n") || undefined;
}
