import { compact } from "@magic-context/core";
import type { ManagedChat } from "./runtime.ts";
import { bar, type Controller } from "./screen.ts";
import { ALIASES, type Typed } from "./typed.ts";

async function compactWithProgress(ctl: Controller, { engine, session }: ManagedChat): Promise<string> {
  const status = ctl.createStatus({ status: "loading", text: "Compacting" });
  const text = await compact(await engine.invocation(session.view), ctl.abortSignal, (done, all) =>
    status.setText(`Summarising ${bar(done / all)} ${done} of ${all} entries`),
  );
  if (!ctl.abortSignal.aborted) {
    status.remove();
    return text;
  }
  status.setState({ status: "canceled", text });
  // The app may draw nothing more once it has cancelled, so the next reply says it too.
  setImmediate(() => engine.notify({ level: "info", text, sessionId: session.view.id }));
  return "";
}

/** Shows its output, and returns the prompt for the model, if it has one. */
export async function runCommand(ctl: Controller, chat: ManagedChat, typed: Typed): Promise<string | undefined> {
  const { engine, session } = chat;
  const command = engine.commands.find(({ name }) => name === typed.name);
  const names = [...engine.commands.map(({ name }) => name), "compact", ...Object.keys(ALIASES)];
  const { text, prompt } = command
    ? await engine.runCommand(command, typed.input, session.view)
    : typed.name === "compact"
      ? { text: await compactWithProgress(ctl, chat) }
      : { text: `There is no /${typed.name}. The commands are /${names.join(", /")}.` };
  // Markdown joins lines that do not end in two spaces.
  if (text) ctl.createContentBlock({ includeInContext: false }).appendText(text.replaceAll("\n", "  \n"));
  return prompt;
}
