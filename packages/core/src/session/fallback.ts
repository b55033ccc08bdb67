import { levelCap, sumOf } from "../basics/numbers.ts";
import type { Entry } from "../conversation/entry.ts";
import { described, tokensOf } from "../conversation/entry.ts";
import type { Message } from "../conversation/message.ts";
import type { Limits } from "../prompt/budgets.ts";
import type { Meter } from "../prompt/meter.ts";
import type { Edit } from "../prompt/render.ts";
import { clipMiddle } from "../text/clip.ts";
import { container, element } from "../text/markup.ts";
import { estimateTokens } from "../text/tokens.ts";
import type { ModelRequest, Prompt } from "./request.ts";

/** The last prompt that went well, and the key of the newest message that it answered. */
interface LastGood<HostMessage> {
  prompt: Prompt<HostMessage>;
  newestKey: string;
}

const cut = (text: string, tokens: number): string => clipMiddle(text, tokens, () => "\n[…]\n");

/** Tokens for messages, with a margin. Until a meter knows better, the system prompt and tools get a quarter. */
const fallbackRoom = ({ usableTokens }: Limits, meter: Meter | undefined): number =>
  (usableTokens * 0.9 - (meter?.fixedTokens ?? usableTokens / 4)) / (meter?.scale ?? 1);

function fallbackPrompt<M>(request: ModelRequest<M>, last: LastGood<M> | undefined, roomTokens: number): Prompt<M> {
  const { messages, dialect } = request;
  const read = (message: M): Message[] => dialect.read(message);
  const sizeOf = (message: M): number =>
    sumOf(read(message), (entry) => tokensOf({ ...entry, attachments: entry.attachments?.map(described) }));
  const resumeAt = last
    ? messages.findLastIndex((message) => read(message).some(({ key }) => key === last.newestKey)) + 1
    : 0;
  const { records, tail } = last && resumeAt > 0 ? last.prompt : { records: [], tail: [] };
  const all = [...tail, ...messages.slice(resumeAt)];

  let start = all.length;
  let room = roomTokens - sumOf(records, ({ text }) => estimateTokens(text));
  for (let index = all.length - 1; index >= 0; index--) {
    room -= sizeOf(all[index] as M);
    if (room < 0 && start < all.length) break;
    if (read(all[index] as M)[0]?.role !== "tool") start = index;
  }
  if (start === 0 && room >= 0) return { records, tail: all, folded: false };

  const kept = all.slice(start);
  const asked = messages
    .slice(0, -kept.length)
    .findLast((message) => read(message).some(({ role, foreign }) => role === "user" && !foreign));
  const note = element("user", {}, cut(asked ? (read(asked)[0]?.text ?? "") : "", roomTokens / 20));
  const gap = {
    stable: false,
    text: container("record", {}, `Some earlier messages are not shown. The user's last request was:\n${note}`),
  };
  if (sumOf(kept, sizeOf) <= roomTokens - sumOf(records, ({ text }) => estimateTokens(text))) {
    return { records: [...records, gap], tail: kept, folded: true };
  }
  const cap = levelCap(kept.flatMap(read).map(tokensOf), roomTokens * 0.8);
  const clip = (entry: Message): Edit =>
    entry.role === "assistant" ? {} : { text: cut(entry.text, cap), dropAttachments: true };
  return {
    records: [gap],
    tail: kept.map((message) => dialect.rewrite(message, read(message).map(clip))),
    folded: true,
  };
}

/** After an error of ours: the last good prompt plus the new messages, cut to fit. It uses neither store nor plan. */
export class Fallback {
  #last: LastGood<unknown> | undefined;

  remember(prompt: Prompt<unknown>, path: readonly Entry[]): void {
    this.#last = { prompt, newestKey: path.findLast(({ absent }) => !absent)?.row.key ?? "" };
  }

  prompt<M>(request: ModelRequest<M>, limits: Limits, meter: Meter | undefined): Prompt<M> {
    return fallbackPrompt(request, this.#last as LastGood<M> | undefined, fallbackRoom(limits, meter));
  }
}
