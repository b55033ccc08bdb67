/** Token counts as the provider bills them. The prompt's size is `input + cacheRead + cacheWrite`. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

/** An image or document. Its bytes stay with the host. */
export interface Attachment {
  mime: string;
  name?: string;
  /** Base64. Only on a message fresh from the host: neither stored nor kept in memory. */
  data?: string;
  /** Set by the engine, from `data`. */
  hash?: string;
  /** Set by the engine from `data`, unless the host gives it. Zero for a document whose text is in the message. */
  tokens?: number;
  bytes?: number;
}

/** What the host tells the model once, and expects it to follow from then on. */
export interface Standing {
  /** The absolute paths of the instruction files that it has loaded, such as a subfolder's AGENTS.md. */
  files?: string[];
  /** The rules of the mode that it has entered, which replace those of the last. Empty if there are none. */
  mode?: string;
}

/** One user message, assistant step or tool result, in a host-neutral form. */
export interface Message {
  /**
   * Identifies it across restart and fork, which a host's own ids do not. Made of role, creation time and call id, or a
   * hash of all messages up to it. Two messages may share one.
   */
  key: string;
  role: "user" | "assistant" | "tool";
  /**
   * Creation time in milliseconds. A host that records none gives the current time, and the first one given is kept.
   */
  time: number;
  text: string;
  attachments?: Attachment[];
  /** On a user-role message that the user did not write: another extension's, a shell command, a host's notice. */
  foreign?: boolean;
  /** On a foreign message that is the report of a subagent, which ran in the background. */
  report?: boolean;
  /** Set only on the host's own word, never from text that a file or a tool could have written. */
  standing?: Standing;
  /** Set by the engine on an entry past the size limit: how much of its middle is gone. */
  cutChars?: number;
  /** The most of its text that a prompt shows. The archive keeps it all. */
  capTokens?: number;
  /** Assistant only. */
  reasoning?: string;
  calls?: ToolCall[];
  usage?: Usage;
  /** Tool only. */
  result?: {
    callId: string;
    tool: string;
    isError: boolean;
    /** The host does not say how a command exited, so one that is no error may still have failed. */
    lacksStatus?: boolean;
  };
}

export const promptTokensOf = (usage: Usage): number => usage.input + usage.cacheRead + usage.cacheWrite;

/** The one of `calls` that a message is the result of. */
export const answeredAmong = (calls: readonly ToolCall[] | undefined, { result }: Message): ToolCall | undefined =>
  result && calls?.find(({ id }) => id === result.callId);

/** A call's arguments as readable lines, with strings unescaped. */
export function argumentsText(input: unknown, name = ""): string {
  if (input === null || typeof input !== "object") return name ? `${name}: ${input}` : String(input ?? "");
  return Object.entries(input)
    .map(([key, value]) => argumentsText(value, name ? `${name}.${key}` : key))
    .join("\n");
}

/** All that was said, called or printed in a message. Reasoning is left out. */
export function fullText(message: Pick<Message, "text" | "calls" | "attachments">): string {
  const calls = (message.calls ?? []).map((call) => `[call ${call.name}]\n${argumentsText(call.input)}`);
  const attachments = (message.attachments ?? []).map(({ mime, name }) => `[attachment ${name ?? mime}]`);
  return [message.text, ...calls, ...attachments].filter(Boolean).join("\n");
}
