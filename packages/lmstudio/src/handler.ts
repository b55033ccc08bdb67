import type { Chat } from "@lmstudio/sdk";
import type { Session } from "@magic-context/core";
import { findEntries, readMessage } from "@magic-context/core/store/entries";
import { parseCommand, runCommand, type Typed } from "./commands.ts";
import { modelIdOf } from "./models.ts";
import { Reply } from "./reply.ts";
import { type Controller, type Runtime, say } from "./runtime.ts";
import { CHAT_FORM, GLOBAL_FORM } from "./settings.ts";
import { dialect, type Item, Transcript } from "./transcript.ts";

interface ReadChat {
  transcript: Transcript;
  /** The newest message, if it is a command. */
  command?: Typed;
  /** The prompts of /ctx-aug. */
  briefed: Item[];
}

const hasPrompt = (command: Typed | undefined): boolean => command?.name === "ctx-aug" && command.input !== "";

async function readChat(history: Chat, ctl: Controller, { files }: Runtime): Promise<ReadChat> {
  const transcript = new Transcript(ctl.getPluginConfig(CHAT_FORM).get("resultTokens"));
  transcript.system = history.getSystemPrompt();
  const briefed: Item[] = [];
  let command: Typed | undefined;
  for (const message of history) {
    command = message.isUserMessage() ? parseCommand(message.getText()) : undefined;
    if (command && !hasPrompt(command)) continue;
    if (message.isAssistantMessage()) transcript.addAssistant(message.getText(), message.getToolCallRequests());
    for (const result of message.getToolCallResults()) transcript.addResult(result);
    if (!message.isUserMessage()) continue;
    const attached = [];
    for (const handle of message.getFiles(ctl.client)) attached.push({ ...(await files.read(handle, ctl)), handle });
    const item = transcript.addUser(command?.input ?? message.getText(), attached);
    if (command) briefed.push(item);
  }
  transcript.closeRound();
  return { transcript, command, briefed };
}

/** The app keeps only what was typed. The archive has the briefing that was sent with it. */
function restoreBriefing({ engine, projectId }: Session, item: Item): void {
  const sent = engine.store.read((db) => readMessage(db, findEntries(db, projectId, item)[0]?.id ?? ""));
  if (sent) item.text = sent.text;
}

function observe(session: Session | undefined, items: readonly Item[]): void {
  if (items.length > 0) session?.observe(items.flatMap(dialect.read), { whole: true });
}

/** Answers the newest message of a chat, in place of the app's own loop. */
export async function handleMessage(ctl: Controller, runtime: Runtime): Promise<void> {
  const { gate } = runtime;
  const pauseMs = ctl.getGlobalPluginConfig(GLOBAL_FORM).get("idleSeconds") * 1000;
  let release = gate.hold();
  let session: Session | undefined;
  try {
    const source = await ctl.tokenSource();
    const { transcript, command, briefed } = await readChat(await ctl.pullHistory(), ctl, runtime);
    const { items } = transcript;
    session = await runtime.enter(ctl, items, modelIdOf(source.identifier));
    const awaitingBriefing = hasPrompt(command) ? briefed.pop() : undefined;
    for (const item of briefed) if (session) restoreBriefing(session, item);

    if (command) {
      if (!session) return say(ctl, 'Magic Context is off: its settings say "enabled": false.');
      observe(session, awaitingBriefing ? items.slice(0, -1) : items);
      // Here the user is waiting for background work.
      release(0);
      const prompt = await runCommand(ctl, session, command).finally(() => {
        release = gate.hold();
      });
      if (!prompt || !awaitingBriefing) return;
      awaitingBriefing.text = prompt + awaitingBriefing.text.slice(command.input.length);
    }
    await new Reply(ctl, source, transcript, session).write().finally(() => observe(session, items));
    void session?.historian.start();
  } finally {
    runtime.leave(ctl);
    // The app ends a plugin without warning.
    session?.engine.store.commitNow();
    release(pauseMs);
  }
}
