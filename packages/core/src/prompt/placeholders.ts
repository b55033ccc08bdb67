import type { HostTools } from "../conversation/host-tools.ts";
import { type Attachment, argumentsText } from "../conversation/message.ts";
import { actionsOf, does } from "../exchanges/actions.ts";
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

/** An entry's text within `tokens`, saying where the rest is. */
export const clipped = (tag: number, text: string, tokens: number): string =>
  clipMiddle(
    text,
    tokens,
    (offset, chars) =>
      `\n[${formatTag(tag)} not shown: ${chars} characters. ctx_expand has them from offset ${offset}.]\n`,
  );

export function attachmentStandIn({ mime, name }: Attachment, remembered: string | undefined): string {
  return element("attachment", { name, type: mime }, remembered ?? "No longer shown. Its content was not kept.");
}

const COPIED = /\[§\d+§ not shown: \d+ |^(?:command|content): §\d+§ \S+ .* → /m;

/** Why a call must not run, if it would put one of our placeholders into a file, a shell or a memory. */
export function copiedPlaceholder(name: string, input: unknown, hostTools: HostTools): string | undefined {
  const actions = actionsOf({ id: "", name, input }, hostTools);
  if (does({ actions }, "recall", "search", "read") || !COPIED.test(argumentsText(input))) return undefined;
  return "Not run: its arguments hold a placeholder for text that is no longer shown. Get the real text with ctx_expand, or read the file again, then repeat the call.";
}
