/** What a simulated session is checked with: its prompt as a provider sees it, its coverage and its archive. */
import assert from "node:assert/strict";
import type { Message, Prompt } from "@magic-context/core";
import { fullText, readSeen } from "@magic-context/core/history";
import { readSession, type SessionRow } from "@magic-context/core/store";
import type { Block, ModelRequest } from "../provider/request.ts";
import type { Chat } from "./fake-host.ts";

export function onTheWire(
  chat: Chat,
  { records, tail }: Prompt<Message>,
  signatures: ReadonlyMap<string, string>,
): ModelRequest {
  const blocksOf = ({ key, text, reasoning, calls = [], result }: Message): Block[] => {
    if (result) return [{ type: "result", id: result.callId, text }];
    return [
      ...(reasoning ? [{ type: "thinking" as const, text: reasoning, signature: signatures.get(key) }] : []),
      ...(text ? [{ type: "text" as const, text }] : []),
      ...calls.map(({ id, name, input }) => ({ type: "call" as const, id, name, args: Object(input) })),
    ];
  };
  return {
    model: chat.host.model.id,
    tools: [],
    system: [{ type: "text", text: chat.fixedText }],
    messages: [
      ...records.map(({ text }) => ({ role: "user" as const, blocks: [{ type: "text" as const, text }] })),
      ...tail.map((message) => ({
        role: message.role === "assistant" ? message.role : ("user" as const),
        blocks: blocksOf(message),
      })),
    ],
  };
}

/** Compartments and digests, then the bridge, then the tail: each entry stands in exactly one. */
export async function checkCoverage(chat: Chat, { tail }: Prompt<Message>): Promise<void> {
  const { plan, history } = await chat.view();
  const { shown, tailStart } = plan;
  for (const [index, { start, end }] of shown.entries()) {
    assert.ok(
      start === (shown[index - 1]?.end ?? 0) + 1 && start <= end && end < tailStart,
      "the summaries overlap or leave a gap",
    );
  }
  const keys = (messages: readonly Message[]): string[] =>
    messages.filter(({ foreign }) => !foreign).map(({ key }) => key);
  const path = history.path.filter(({ absent }) => !absent);
  assert.deepEqual(keys(tail), keys(path.filter(({ tag }) => tag >= tailStart).map(({ message }) => message)));
  assert.deepEqual(keys(path.map(({ message }) => message)), keys(allMessages(chat)));
}

export function allMessages(chat: Chat): Message[] {
  return [...(chat.compacted?.earlier ?? []), ...chat.messages];
}

/** After a restart, so that the text comes from the store. */
export async function checkArchive(chat: Chat): Promise<void> {
  await chat.user("The end.").request();
  await chat.host.restart();
  const { history } = await chat.view();
  const tags = new Map(history.path.map(({ row, tag }) => [row.key, tag]));
  for (const message of allMessages(chat).filter(({ foreign }) => !foreign)) {
    let text = "";
    for (let offset: string | undefined = "0"; offset; ) {
      const page = await chat.tool("ctx_expand", { start: tags.get(message.key), offset });
      const more = /\n\[More: [^\n]* offset=(\d+)\.\]$/.exec(page);
      // A result's call comes ahead of its header.
      const headerAt = page.indexOf(`[§${tags.get(message.key)}§ `);
      text += page.slice(page.indexOf("\n", headerAt) + 1, more?.index);
      offset = more?.[1];
    }
    assert.ok(text === fullText(message), `entry ${tags.get(message.key)} does not expand verbatim`);
  }
}

export interface StoredView {
  texts: string[];
  summaryIds: number[];
}

/** A session's messages and summaries, as any process would read them. */
export function storedView({ host, info }: Chat): StoredView {
  const { db } = host.engine.store;
  const seen = readSeen(db, readSession(db, info.id) as SessionRow, host.engine.hostTools);
  const shown = seen.entries(1, seen.headTag).filter(({ absent }) => !absent);
  return { texts: shown.map(({ message }) => fullText(message)), summaryIds: seen.readChain().map(({ id }) => id) };
}

/** Nothing that its relatives have done since it was left has changed a session, but for summaries that it has gained. */
export async function checkUntouched(chat: Chat, before: StoredView): Promise<void> {
  const { texts, summaryIds } = storedView(chat);
  assert.deepEqual(texts, before.texts, `${chat.info.id} has had its messages changed`);
  const lost = before.summaryIds.filter((id) => !summaryIds.includes(id));
  assert.deepEqual(lost, [], `${chat.info.id} has lost summaries`);
  await checkArchive(chat);
}
