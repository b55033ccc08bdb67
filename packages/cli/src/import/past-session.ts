// A session as it is read from a host's files, which may have been damaged or edited.
import type { Message, SessionInfo } from "@magic-context/core";
import { messageOf } from "@magic-context/core/display";
import { fullText, secretValuesIn } from "@magic-context/core/history";

export interface PastSession extends SessionInfo {
  /** The folder that it ran in, which may be gone. */
  directory: string | undefined;
  /** When the host last changed it, as far as this copy knows. */
  changedAt: number;
  messages: Message[];
  /** The same, by the id of the host's message that they were read from. */
  byHostId: Map<string, Message[]>;
  /** The indexes of the messages that something unreadable follows, and -1 if it comes first. */
  gapsAfter: Set<number>;
  /** What could not be read, each with its place and cause. */
  problems: string[];
}

/** What came of one of the host's records. */
export interface Reading {
  hostId?: string;
  messages: Message[];
  problem?: string;
}

/** An adapter trusts its host's messages. Here, one that it cannot read does not keep the others out. */
export function attempt(place: string, read: () => Reading): Reading {
  try {
    const reading = read();
    if (reading.messages.some(({ time }) => !Number.isFinite(time))) throw new Error("it has no time");
    return reading;
  } catch (error) {
    // The parser's own words would quote the text, which may be a secret.
    const cause = error instanceof SyntaxError ? "it is not whole JSON" : messageOf(error);
    return { messages: [], problem: `${place} is not as the host writes one (${cause})` };
  }
}

type Contents = Pick<PastSession, "messages" | "byHostId" | "gapsAfter" | "problems" | "changedAt">;

export function contentsOf(readings: readonly Reading[], changedAt: unknown): Contents {
  const contents: Contents = { messages: [], byHostId: new Map(), gapsAfter: new Set(), problems: [], changedAt: 0 };
  for (const { hostId, messages, problem } of readings) {
    contents.messages.push(...messages);
    if (hostId) contents.byHostId.set(hostId, messages);
    if (!problem) continue;
    contents.problems.push(problem);
    contents.gapsAfter.add(contents.messages.length - 1);
  }
  contents.changedAt = Math.max(Number(changedAt) || 0, contents.messages.at(-1)?.time ?? 0);
  return contents;
}

const ASIDE = "aside ";

/**
 * Text that a host keeps but does not list among the messages of a request. It is foreign, so that it moves nothing
 * when the session is resumed without it.
 */
function aside(heading: string, text: string, time: number): Message[] {
  return text.trim() ? [{ key: ASIDE + time, role: "user", foreign: true, time, text: `[${heading}]\n${text}` }] : [];
}

export const isAside = ({ key }: Message): boolean => key.startsWith(ASIDE);

/** `messages` are the reply and its results, read as if it had ended well. */
export function unfinishedReply(how: "interrupted" | "failed", messages: readonly Message[]): Message[] {
  const [reply] = messages;
  if (!reply) return [];
  // In a notice, nothing would tell any more that a value came from a secrets file.
  const hasSecrets = (message: Message): boolean =>
    secretValuesIn(
      message,
      reply.calls?.find(({ id }) => id === message.result?.callId),
    ).length > 0;
  const text = messages.some(hasSecrets) ? reply.text : messages.map(fullText).join("\n");
  return aside(`The agent's ${how} reply`, text, reply.time);
}

/** One that we wrote for the host only repeats the archive. */
export const hostSummary = (text: string, time: number): Message[] =>
  /<ctx-[a-z-]+[ >]/.test(text) ? [] : aside("The host's summary of what came before", text, time);
