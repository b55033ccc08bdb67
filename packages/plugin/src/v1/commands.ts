import type { Command } from "@magic-context/core";
import type { Config, Part, TextPart } from "@opencode-ai/sdk/v2";
import { modelIdOf } from "../common.ts";
import type { Toasts } from "../toasts.ts";
import { dialect, isNote, NOTE_METADATA } from "./dialect.ts";
import type { Parts } from "./requests.ts";
import { withoutUndone } from "./sessions.ts";

const MESSAGES_LOOKED_AT = 200;

/** The hook cannot cancel a command. Thrown from it, this is taken by the host's server for its own "204 No Content". */
export const commandHandled = (): Error =>
  Object.assign(new Error("Magic Context has handled this command."), {
    "~effect/http/HttpServerResponse": "~effect/http/HttpServerResponse",
    "~effect/ErrorReporter/ignore": true,
    status: 204,
    headers: {},
    cookies: { cookies: {} },
    body: { _tag: "Empty" },
  });

/** No model sees an ignored part, and `opencode run` prints any text that has an end time. */
function notePart(text: string): Partial<TextPart> {
  const now = Date.now();
  return { type: "text", text, ignored: true, time: { start: now, end: now }, metadata: NOTE_METADATA };
}

export class Commands {
  #parts: Parts;
  #toasts: Toasts;
  /** What a session that has had no prompt yet will run on. */
  #defaultModelId: string | undefined;
  /** By session, the paths of the notes that we have put on its steps. */
  #pinned = new Map<string, string[]>();

  constructor(parts: Parts, toasts: Toasts) {
    this.#parts = parts;
    this.#toasts = toasts;
  }

  configure(config: Config): void {
    this.#defaultModelId = config.model;
    for (const { name, description } of this.#parts.engine.commands) {
      config.command = { ...config.command, [name]: { template: "$ARGUMENTS", description } };
    }
  }

  /** Returns whether the host is to go on and send `parts` to the model. */
  async run(command: Command, input: string, sessionId: string, parts: Part[]): Promise<boolean> {
    const { engine, sessions } = this.#parts;
    await sessions.caughtUp(sessionId);
    const { model } = await sessions.get(sessionId);
    const modelId = model ? modelIdOf(model) : this.#defaultModelId;
    const { text, prompt } = await engine.runCommand(command, input, { ...(await sessions.info(sessionId)), modelId });
    if (prompt === undefined) {
      await this.#show(sessionId, text || "Done.");
      return false;
    }
    if (text) this.#toasts.add({ level: "info", text });
    parts.splice(
      0,
      parts.length,
      { type: "text", text: prompt } as Part,
      ...parts.filter(({ type }) => type !== "text"),
    );
    return true;
  }

  /** Clears away notes that have served. Those before a first prompt would keep the host from titling the session. */
  async onPrompt(sessionId: string, parts: Part[]): Promise<void> {
    const { api, sessions } = this.#parts;
    for (const path of this.#pinned.get(sessionId)?.splice(0) ?? []) await api.call("DELETE", path);
    const { title, parentID } = await sessions.get(sessionId);
    if (parentID || !title.startsWith("New session - ") || parts.some(isNote)) return;
    const messages = await api.messages(sessionId, MESSAGES_LOOKED_AT);
    if (!messages.every(({ info, parts }) => info.role === "user" && parts.some(isNote))) return;
    for (const { info } of messages) await api.call("DELETE", `/session/${sessionId}/message/${info.id}`);
  }

  async #show(sessionId: string, text: string): Promise<void> {
    const { api, sessions } = this.#parts;
    const { revert, agent, model } = await sessions.get(sessionId);
    // A new message would be answered if it came during a turn, and would make an undo permanent.
    if (sessions.isBusy(sessionId) || revert) {
      await this.#pinToLastStep(sessionId, text);
    } else {
      await api.call("POST", `/session/${sessionId}/message`, {
        noReply: true,
        agent,
        model: model && { providerID: model.providerID, modelID: model.id },
        variant: model?.variant === "default" ? undefined : model?.variant,
        parts: [notePart(text)],
      });
    }
    // `opencode run` waits to be told that the session is idle, which is all that aborting an idle one does.
    if (sessions.isBusy(sessionId) || sessions.hasSubagentAtWork(sessionId)) return;
    await api.call("POST", `/session/${sessionId}/abort`);
  }

  /** Only the terminal shows toasts, but every interface shows a step's text. */
  async #pinToLastStep(sessionID: string, text: string): Promise<void> {
    const { api, sessions } = this.#parts;
    const shown = withoutUndone(await api.messages(sessionID, MESSAGES_LOOKED_AT), await sessions.get(sessionID));
    const messageID = shown.findLast((message) => dialect.read(message)[0]?.role === "assistant")?.info.id;
    if (!messageID) return this.#toasts.add({ level: "info", text });
    // Parts are ordered by id, and this sorts after any of the host's.
    const id = `prt_note${Date.now()}`;
    const path = `/session/${sessionID}/message/${messageID}/part/${id}`;
    await api.call("PATCH", path, { ...notePart(text), id, sessionID, messageID });
    this.#pinned.set(sessionID, [...(this.#pinned.get(sessionID) ?? []), path]);
  }
}
