import type { Attachment, Dialect, Edit, Message, Standing } from "@magic-context/core";
import type { AssistantMessage, FilePart, Message as Info, Part, TextPart, ToolPart } from "@opencode-ai/sdk/v2";
import { usageOf } from "../models.ts";

/** A message as OpenCode 1.x stores it. An assistant message is one step, and a tool part holds call and result. */
export interface OpenCodeMessage {
  info: Info;
  parts: Part[];
}

const isTool = (part: Part): part is ToolPart => part.type === "tool";

/** The host turns text files and folders into text parts, and sends only the other files. */
const isMedia = (part: Part): part is FilePart =>
  part.type === "file" && part.mime !== "text/plain" && part.mime !== "application/x-directory";

/** The terminal's notes, of the open file or a new folder, have the same wrapper with no line break after it. */
const MODE_REMINDER = /^<system-reminder>\r?\n/;
const LASTING_PLAN = /^<system-reminder>\s+Plan mode is active\./;
const END_OF_PLAN = /^<system-reminder>\s+Your operational mode has changed from plan/;

/**
 * The host's word on plan mode, which is no part of the text of the user's message that it is put on. It comes after
 * any files, whose text is synthetic too and may say anything.
 */
const remindersIn = (parts: readonly Part[]): TextPart[] =>
  parts
    .slice(parts.findLastIndex(({ type }) => type === "file") + 1)
    .filter(
      (part): part is TextPart => part.type === "text" && part.synthetic === true && MODE_REMINDER.test(part.text),
    );

/** As a rule the host pins its word to whichever user message is the newest. */
export const pinnedTo = ({ parts }: OpenCodeMessage): Part[] =>
  remindersIn(parts).filter(({ text }) => !LASTING_PLAN.test(text));

/** The experimental plan mode says its rules only once, on the message that enters it. */
function modeOf(parts: readonly Part[]): Standing | undefined {
  const text = remindersIn(parts).at(-1)?.text ?? "";
  if (LASTING_PLAN.test(text)) return { mode: text };
  return END_OF_PLAN.test(text) ? { mode: "" } : undefined;
}

export const NOTE_METADATA = { "magic-context": "note" };

/** The output of one of our commands, which is for the user alone. */
export const isNote = (part: Part): boolean => part.type === "text" && part.metadata?.["magic-context"] === "note";

/** `ignored` hides a user's text from the model, but not an assistant's. */
const textsOf = ({ info, parts }: OpenCodeMessage): TextPart[] =>
  parts.filter(
    (part): part is TextPart =>
      part.type === "text" &&
      part.text !== "" &&
      !(info.role === "user" ? part.ignored || remindersIn(parts).includes(part) : isNote(part)),
  );

export const textOf = (message: OpenCodeMessage): string =>
  textsOf(message)
    .map(({ text }) => text)
    .join("\n");

/** The request for a summary, or the summary, of the host's own compaction. */
export const isCompaction = ({ info, parts }: OpenCodeMessage): boolean =>
  info.role === "assistant" ? info.summary === true : parts.some(({ type }) => type === "compaction");

function attachmentsOf(files: readonly FilePart[] = []): Attachment[] | undefined {
  if (files.length === 0) return undefined;
  return files.map(({ mime, filename, url }) => {
    const header = /^data:[^,]*;base64,/.exec(url)?.[0];
    return { mime, name: filename, data: header && url.slice(header.length) };
  });
}

function readUser(message: OpenCodeMessage): Message[] {
  const { info, parts } = message;
  const text = textOf(message);
  const attachments = attachmentsOf(parts.filter(isMedia));
  if (!text && !attachments) return [];
  const written = parts.some(
    (part) => part.type === "file" || (part.type === "text" && !part.synthetic && !part.ignored),
  );
  const time = info.time.created;
  const foreign = written ? undefined : true;
  const report = foreign && text.startsWith("<task id=") ? true : undefined;
  return [{ key: `user:${time}`, role: "user", time, text, attachments, foreign, report, standing: modeOf(parts) }];
}

/** An interrupted command keeps what it had printed, which the host then sends in place of the error. */
function resultText({ state }: ToolPart): string {
  if (state.status === "completed") return state.output;
  if (state.status !== "error") return "[Tool execution was interrupted]";
  const printed = state.metadata?.interrupted === true && state.metadata.output;
  return typeof printed === "string" ? printed : state.error;
}

function readResult(part: ToolPart, time: number): Message {
  const { callID: callId, tool, state } = part;
  const completed = state.status === "completed" ? state : undefined;
  // A command that was killed has a null exit code.
  const exit = tool === "bash" ? completed?.metadata?.exit : undefined;
  // The host lists here the instruction files that it has appended to the output.
  const loaded = tool === "read" ? completed?.metadata?.loaded : undefined;
  return {
    key: `tool:${time}:${callId}`,
    role: "tool",
    time,
    text: resultText(part),
    attachments: attachmentsOf(completed?.attachments),
    standing: Array.isArray(loaded) && loaded.length > 0 ? { files: loaded.map(String) } : undefined,
    result: {
      callId,
      tool,
      isError: !completed || (exit !== undefined && exit !== 0),
      ...(tool === "bash" && exit === undefined && { lacksStatus: true }),
    },
  };
}

function readStep(message: OpenCodeMessage, info: AssistantMessage): Message[] {
  const text = textOf(message);
  const tools = message.parts.filter(isTool);
  const thoughts = message.parts.filter((part) => part.type === "reasoning");
  const said = text !== "" || tools.length > 0;
  // The host sends no failed step, but for one that the user stopped after it had said something.
  const sent = info.error ? info.error.name === "MessageAbortedError" && said : said || thoughts.length > 0;
  if (!sent) return [];
  const time = info.time.created;
  const step: Message = {
    key: `assistant:${time}`,
    role: "assistant",
    time,
    text,
    reasoning: thoughts.length > 0 ? thoughts.map((part) => part.text).join("\n") : undefined,
    calls:
      tools.length > 0
        ? tools.map(({ callID, tool, state }) => ({ id: callID, name: tool, input: state.input }))
        : undefined,
    usage: usageOf(info.tokens),
  };
  return [step, ...tools.map((part) => readResult(part, time))];
}

function rewriteResult(part: ToolPart, { text, dropAttachments }: Edit = {}): ToolPart {
  const { state } = part;
  // A tool that the provider ran itself must get its result back in the provider's own form.
  if (text === undefined || part.metadata?.providerExecuted) return part;
  if (state.status !== "completed") {
    const printed = state.status === "error" && resultText(part) !== state.error;
    const metadata = printed ? { ...state.metadata, output: text } : undefined;
    return {
      ...part,
      state: { status: "error", input: state.input, error: text, metadata, time: { start: 0, end: 0 } },
    };
  }
  // What the host pruned before we came is sized and dropped like any other result.
  const time = { ...state.time, compacted: undefined };
  return { ...part, state: { ...state, output: text, time, attachments: dropAttachments ? [] : state.attachments } };
}

export const dialect: Dialect<OpenCodeMessage> = {
  read(message) {
    if (isCompaction(message)) return [];
    return message.info.role === "user" ? readUser(message) : readStep(message, message.info);
  },

  rewrite(message, [own = {}, ...results]) {
    const { text, dropReasoning, dropAttachments } = own;
    const replaced: Part[] = text === undefined ? [] : textsOf(message);
    const parts = message.parts.flatMap((part): Part[] => {
      if (isTool(part)) return [rewriteResult(part, results.shift())];
      if (part === replaced[0]) return [{ ...part, text } as TextPart];
      const dropped = (dropReasoning && part.type === "reasoning") || (dropAttachments && isMedia(part));
      return dropped || replaced.includes(part) ? [] : [part];
    });
    if (text && replaced.length === 0) parts.unshift({ type: "text", text } as TextPart);
    return { ...message, parts };
  },
};
