// Codex shows the user only what a model says, so we speak as one. Our items are known by their ids, and no model sees them.
import { randomBytes } from "node:crypto";
import { type Item, textPart } from "./items.ts";

/**
 * - `notice`: news for the user.
 * - `reply`: the answer to a command. It hides the command too.
 * - `summary`: our record, for a compaction.
 * - `prompt`: the text that takes a command's place as the user's message.
 */
export type OwnKind = "notice" | "reply" | "summary" | "prompt";

const OWN_ID = /^msg_ctx(notice|reply|summary|prompt)/;

export const newId = (prefix: string): string => prefix + randomBytes(12).toString("hex");

export const ownMessage = (kind: OwnKind, text: string): Item => ({
  type: "message",
  id: newId(`msg_ctx${kind}`),
  role: "assistant",
  // The terminal tucks commentary away once a turn has ended.
  phase: kind === "prompt" ? "commentary" : "final_answer",
  content: [textPart(text, "output_text")],
});

export const ownKindOf = ({ id = "" }: Item): OwnKind | undefined => OWN_ID.exec(id)?.[1] as OwnKind | undefined;

/** Codex runs no call to a tool that it does not have, so a call is stopped by renaming it. */
const STOPPED = "not_run_";

export const stopped = (call: Item): Item => ({ ...call, name: STOPPED + call.name });

/** The call as the model made it, if we stopped it. */
export const beforeStopping = (call: Item): Item | undefined =>
  call.name?.startsWith(STOPPED) ? { ...call, name: call.name.slice(STOPPED.length) } : undefined;
