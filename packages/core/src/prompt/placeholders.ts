import type { Action, HostTools } from "../conversation/host-tools.ts";
import { type Attachment, argumentsText, type ToolCall } from "../conversation/message.ts";
import { isOwnTool } from "../conversation/own-tools.ts";
import { actionsOf, does } from "../exchanges/actions.ts";
import { quotesSecretsFile } from "../exchanges/secret-files.ts";
import { PLAIN_MARK, REDACTED } from "../secrets/mark.ts";
import { clipMiddle } from "../text/clip.ts";
import { countLines, formatTag, plural } from "../text/format.ts";
import { element } from "../text/markup.ts";

export const PLACEHOLDER_TOKENS = 30;

export const removedResult = (tag: number, text: string): string =>
  `[${formatTag(tag)} not shown: ${plural(countLines(text), "line")}. ctx_expand has them.]`;

export const removedRepeats = (tag: number, repeats: number): string =>
  `[${formatTag(tag)} not shown: ${repeats} repeats of the line above.]`;

export const removedCodes = (tag: number, chars: number): string =>
  `[${formatTag(tag)} not shown: ${chars} characters of colour codes or progress.]`;

/** Follows a pointer to ctx_expand. Without its session's label, a tag means an entry of the reader's own session. */
export const inSession = (label: string | undefined, tag: number): string =>
  label ? ` with ${label} start=${tag}` : "";

/** An entry's text within `tokens`, saying where the rest is. `label` is given for another session's entry. */
export const clipped = (tag: number, text: string, tokens: number, label?: string): string =>
  clipMiddle(
    text,
    tokens,
    (offset, chars) =>
      `\n[${formatTag(tag)} not shown: ${chars} characters. ctx_expand has them from offset ${offset}${inSession(label, tag)}.]\n`,
  );

export function attachmentStandIn({ mime, name }: Attachment, remembered: string | undefined): string {
  return element("attachment", { name, type: mime }, remembered ?? "No longer shown. Its content was not kept.");
}

const COPIED = /\[§\d+§ not shown: \d+ |^(?:command|content): §\d+§ \S+ .* → /m;

/** Why a call must not run, if it would put one of our placeholders into a file, a shell or a memory. */
export function copiedPlaceholder(name: string, input: unknown, hostTools: HostTools): string | undefined {
  const call = { id: "", name, input };
  const actions = actionsOf(call, hostTools);
  if (does({ actions }, "recall", "search", "read")) return undefined;
  const text = argumentsText(input);
  if (COPIED.test(text)) {
    return "Not run: its arguments hold a placeholder for text that is no longer shown. Get the real text with ctx_expand, or read the file again, then repeat the call.";
  }
  // A memory may keep its mark. The plain one is in many real files, so it is refused only where secrets are kept.
  const losesSecret = text.includes(REDACTED) || (text.includes(PLAIN_MARK) && writesPlainMark(call, actions));
  if (!losesSecret || isOwnTool(name)) return undefined;
  return "Not run: its arguments hold the mark of a hidden secret, not the secret. Read the real value from its file, or ask the user, then repeat the call.";
}

/** An edit that takes the mark out of a secrets file mends it. */
function writesPlainMark(call: ToolCall, actions: readonly Action[]): boolean {
  const keepsMark = (action: Action): boolean =>
    action.kind !== "edit" || action.replacements.some(({ newText }) => newText.includes(PLAIN_MARK));
  return quotesSecretsFile(call) && actions.some(keepsMark);
}
