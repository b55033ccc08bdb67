// Pi's list opens with the system prompt and tools. Later system messages change them, and leave the cache intact.
import type { Model as AiModel, Api } from "@earendil-works/pi-ai";
import type { PiMessage } from "./dialect.ts";

export const isSystem = (message: PiMessage): boolean => message.role === "system";

/** Whether the model has one of these entries of Pi's `compat`, whose names differ between its APIs. */
export const supports = (model: AiModel<Api> | undefined, ...abilities: string[]): boolean =>
  abilities.some((name) => Object(model?.compat)[name] === true);

const TOOL_CHANGES = [
  "supportsMidConvoToolChanges",
  "supportsMidConvoToolAdditions",
  "supportsAdditionalTools",
  "supportsToolSearch",
];

/** Whether this request brings changes that the provider gets at its end. For other models Pi rewrites the opening. */
export function appendsChanges(list: readonly PiMessage[], model: AiModel<Api> | undefined): boolean {
  const lastReply = list.findLastIndex(({ role }) => role === "assistant");
  const changes = list.slice(Math.max(1, lastReply)).filter((message) => message.role === "system");
  if (changes.length === 0 || !supports(model, "supportsMidConvoSystemMessages")) return false;
  if (changes.some(({ toolsRemoved }) => toolsRemoved?.length)) return supports(model, "supportsMidConvoToolChanges");
  return !changes.some(({ toolsAdded }) => toolsAdded?.length) || supports(model, ...TOOL_CHANGES);
}

/**
 * The records and the tail, with the system messages of `list` where they were. Those whose place a fold has taken
 * follow the records, so that the opening stays as it is cached. `tail` stands for the last of the other messages.
 */
export function withSystemMessages(
  list: readonly PiMessage[],
  records: readonly PiMessage[],
  tail: readonly PiMessage[],
): PiMessage[] {
  const opening = list.slice(0, 1).filter(isSystem);
  const rest = list.slice(opening.length);
  let position = tail.length - rest.filter((message) => !isSystem(message)).length;
  // Only the fallback could send more messages than Pi gave.
  const extra = tail.slice(0, Math.max(0, position));
  const following = rest.flatMap((message) => (isSystem(message) ? message : (tail[position++] ?? [])));
  return [...opening, ...records, ...extra, ...following];
}
