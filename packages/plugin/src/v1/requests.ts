import { readFileSync, statSync } from "node:fs";
import { join, matchesGlob, normalize } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Compaction, Engine } from "@magic-context/core";
import { DOC_NAMES } from "@magic-context/core/memory/docs";
import { projectText } from "@magic-context/core/memory/files";
import { estimateTokens } from "@magic-context/core/text/tokens";
import type { Agent, Config, UserMessage } from "@opencode-ai/sdk/v2";
import type { Api } from "./api.ts";
import { dialect, isCompaction, isNote, isReminder, type OpenCodeMessage, textOf } from "./dialect.ts";
import type { HiddenAgent } from "./hidden-agent.ts";
import { type CacheMark, cacheMarkFor, layOut } from "./records.ts";
import type { Sessions } from "./sessions.ts";

/** The host's own system prompt and tools. */
const USUAL_FIXED_TOKENS = 8000;
const SIDE_AGENTS = ["title", "summary", "compaction"];

export interface Parts {
  api: Api;
  engine: Engine;
  sessions: Sessions;
  models: HiddenAgent;
}

export type Asked = OpenCodeMessage & { info: UserMessage };

export const lastAsked = (messages: readonly OpenCodeMessage[]): Asked | undefined =>
  messages.findLast((message): message is Asked => message.info.role === "user");

export const askedModelId = ({ model }: UserMessage): string => `${model.providerID}/${model.modelID}`;

/** Shapes each request of a session's own agent. The host builds one in three hooks, in the order of these methods. */
export class Requests {
  #parts: Parts;
  #instructionFiles: string[];
  /** The project docs that the host's `instructions` setting makes it send by itself. */
  #listedDocs: string[] = [];
  #sidePrompts: string[] | undefined;
  #building = new Map<string, { mark?: CacheMark; system?: string[] }>();

  constructor(parts: Parts, folders: readonly string[]) {
    this.#parts = parts;
    this.#instructionFiles = [...new Set(folders)].flatMap((folder) =>
      ["AGENTS.md", "CLAUDE.md"].map((name) => join(folder, name)),
    );
  }

  configure({ instructions = [] }: Config): void {
    this.#listedDocs = DOC_NAMES.filter((name) => instructions.some((glob) => matchesGlob(name, normalize(glob))));
  }

  /** Changes `messages` in place, as the host requires. */
  async onMessages(messages: OpenCodeMessage[]): Promise<void> {
    const { sessions, models } = this.#parts;
    const own = messages.filter((message) => !isCompaction(message));
    const asked = lastAsked(own);
    if (!asked) return;
    const { info } = asked;
    const session = await sessions.open(info.sessionID);
    const model = (await models.find(askedModelId(info))) ?? { id: askedModelId(info) };
    const listed = this.#listedDocs.map((name) => projectText(session.directory, name));
    const instructions = [this.#instructions(), ...listed].join("");
    const prompt = await session.prepare({
      messages: own,
      dialect,
      model,
      compaction: own.length < messages.length ? this.#compactionIn(messages) : undefined,
      // The system prompt and the tools are shown to us only after this hook. These are what they are made from.
      fixedText: JSON.stringify([info.agent, info.system, info.tools, new Date().toDateString()]) + instructions,
      fixedTokens: session.state.meter
        ? undefined
        : Math.min(USUAL_FIXED_TOKENS, (model.windowTokens ?? Infinity) / 2) + estimateTokens(instructions),
    });
    const mark = cacheMarkFor(model);
    const sent = layOut(prompt, { asked: info, reminders: asked.parts.filter(isReminder), mark });
    this.#building.set(info.sessionID, { mark });
    // At a turn's start the host has queued its title request, which has yet to read this same array.
    if (own.at(-1) === asked) await setImmediate();
    messages.length = 0;
    for (const message of sent) messages.push({ ...message, parts: message.parts.filter((part) => !isNote(part)) });
  }

  /** A title is asked for under the session's own id, so only its prompt tells it apart. */
  async onSystem(sessionId: string, system: string[]): Promise<void> {
    const { api, engine } = this.#parts;
    this.#sidePrompts ??= (await api.call<Agent[]>("GET", "/agent")).flatMap(({ name, prompt }) =>
      prompt && SIDE_AGENTS.includes(name) ? [prompt] : [],
    );
    if (this.#sidePrompts.some((prompt) => system[0]?.includes(prompt))) return;
    system[0] = [system[0], engine.guidance].filter(Boolean).join("\n\n");
    const building = this.#building.get(sessionId);
    if (!building) return;
    building.system = system;
    (await this.#parts.sessions.open(sessionId)).noteSystemPrompt(system.join("\n"));
  }

  /** With a second system block the host uses all four breakpoints, and ours would cost it the newest. */
  onParams(sessionId: string): void {
    const { mark, system = [] } = this.#building.get(sessionId) ?? {};
    if (mark && system.length > 1) delete mark.anthropic;
  }

  onIdle(sessionId: string): void {
    this.#building.delete(sessionId);
  }

  #instructions(): string {
    const present = this.#instructionFiles.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
    return present[0] ? readFileSync(present[0], "utf8") : "";
  }

  #compactionIn(messages: readonly OpenCodeMessage[]): Compaction<OpenCodeMessage> | undefined {
    const summary = messages.find(
      ({ info }) => info.role === "assistant" && info.summary && info.finish && !info.error,
    );
    return summary && { summary: textOf(summary), fullHistory: () => this.#parts.api.messages(summary.info.sessionID) };
  }
}
