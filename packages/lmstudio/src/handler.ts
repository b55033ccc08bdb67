import type { Session } from "@magic-context/core";
import { runCommand } from "./commands.ts";
import { restoreOrRead } from "./files.ts";
import { modelIdOf } from "./models.ts";
import { writeReply } from "./reply.ts";
import type { ManagedChat, Runtime } from "./runtime.ts";
import { type Controller, say } from "./screen.ts";
import { CHAT_FORM, GLOBAL_FORM } from "./settings.ts";
import { dialect, type Item, Transcript } from "./transcript.ts";

/** `known` is the index of an item that the session probably holds. Its key vouches for all that comes before it. */
function observe(session: Session | undefined, items: readonly Item[], known: number): void {
  if (!session || items.length === 0 || session.observe(items.slice(known).flatMap(dialect.read))) return;
  session.observe(items.flatMap(dialect.read), { whole: true });
}

/** Answers the newest message of a chat, in place of the app's own loop. */
export async function handleMessage(ctl: Controller, runtime: Runtime): Promise<void> {
  const { gate } = runtime;
  const pauseMs = ctl.getGlobalPluginConfig(GLOBAL_FORM).get("idleSeconds") * 1000;
  let release = gate.hold();
  let chat: ManagedChat | undefined;
  try {
    const source = await ctl.tokenSource();
    const transcript = new Transcript(
      await ctl.pullHistory(),
      ctl.client,
      ctl.getPluginConfig(CHAT_FORM).get("resultTokens"),
    );
    const { items, command, asked } = transcript;
    chat = await runtime.enter(ctl, items, modelIdOf(source.identifier));
    const session = chat?.session;
    // A command that is sent again gets a new briefing.
    for (const item of items)
      if (item.files) await restoreOrRead(item, item === asked, ctl, command && item === asked ? undefined : chat);

    if (command) {
      if (!chat) return say(ctl, 'Magic Context is off: its settings say "enabled": false.');
      observe(session, asked ? items.slice(0, -1) : items, -1);
      // Here the user is waiting for background work.
      release(0);
      const prompt = await runCommand(ctl, chat, command).finally(() => {
        release = gate.hold();
      });
      if (!prompt || !asked) return;
      asked.text = prompt + asked.text.slice(command.input.length);
    }
    const last = items.length - 1;
    await writeReply(ctl, source, transcript, chat).finally(() => observe(session, items, last));
    void session?.controls.historian.start();
  } finally {
    runtime.leave(ctl);
    // The app ends a plugin without warning.
    chat?.engine.saveNow();
    release(pauseMs);
  }
}
