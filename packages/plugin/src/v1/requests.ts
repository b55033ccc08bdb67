import { readFileSync, statSync } from "node:fs";
import { join, matchesGlob, normalize } from "node:path";
import { setImmediate } from "node:timers/promises";
import { DOC_NAMES, estimateTokens, projectText } from "@magic-context/core";
import type { Config, UserMessage } from "@opencode-ai/sdk/v2";
import { dialect, isCompaction, isNote, type OpenCodeMessage, pinnedTo, textOf } from "./dialect.ts";
import { type CacheMark, cacheMarkFor, layOut } from "./records.ts";
import type { Parts } from "./sessions.ts";

/** The host's own system prompt and tools. */
const USUAL_FIXED_TOKENS = 8000;
const SIDE_AGENTS = ["title", "summary", "compaction"];

type Asked = OpenCodeMessage & { info: UserMessage };

export const askedModelId = ({ model }: Pick<UserMessage, "model">): string => `${model.providerID}/${model.modelID}`;

const isSummary = ({ info }: OpenCodeMessage): boolean =>
  Boolean(info.role === "assistant" && info.summary && info.finish && !info.error);

/** The host sends every file of the first of these names that it finds. */
function instructionsIn(folders: readonly string[]): string {
  const files = ["AGENTS.md", "CLAUDE.md"]
    .map((name) => folders.map((folder) => join(folder, name)))
    .map((paths) => paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile()))
    .find((paths) => paths.length > 0);
  return [...new Set(files)].map((path) => readFileSync(path, "utf8")).join("");
}

/** Shapes each request of a session's own agent. The host builds one in three hooks, in the order of these methods. */
export function createRequests({ api, engine, sessions, calls }: Parts) {
  /** The project docs that the host's `instructions` setting makes it send by itself. */
  let listedDocs: string[] = [];
  let sidePrompts: string[] | undefined;
  const building = new Map<string, { mark?: CacheMark; system?: string[] }>();
  /** Sessions in whose last request the host used all four breakpoints. */
  const withoutSpareMark = new Set<string>();

  return {
    configure({ instructions = [] }: Config): void {
      listedDocs = DOC_NAMES.filter((name) => instructions.some((glob) => matchesGlob(name, normalize(glob))));
    },

    /** Changes `messages` in place, as the host requires. */
    async onMessages(messages: OpenCodeMessage[]): Promise<void> {
      const own = messages.filter((message) => !isCompaction(message));
      const asked = own.findLast((message): message is Asked => message.info.role === "user");
      if (!asked) return;
      const { info } = asked;
      const session = await sessions.open(info.sessionID);
      const known = (await calls.find(askedModelId(info))) ?? { id: askedModelId(info) };
      const model = withoutSpareMark.has(info.sessionID) ? { ...known, lacksBreakpoint: true } : known;
      const instructions = [
        engine.guarded("reading AGENTS.md", () => instructionsIn([engine.directory, session.view.directory])),
        ...listedDocs.map((name) => projectText(session.view.directory, name)),
      ].join("");
      const summary = messages.find(isSummary);
      const prompt = await session.prepare({
        messages: own,
        dialect,
        model,
        compaction: summary && { summary: textOf(summary), fullHistory: () => api.messages(info.sessionID) },
        // The system prompt and the tools are shown to us only after this hook. These are what they are made from.
        fixedText: JSON.stringify([info.agent, info.system, info.tools, new Date().toDateString()]) + instructions,
        fixedTokens: session.view.state.meter
          ? undefined
          : Math.min(USUAL_FIXED_TOKENS, (model.windowTokens ?? Infinity) / 2) + estimateTokens(instructions),
      });
      const mark = cacheMarkFor(model);
      const sent = layOut(prompt, { asked: info, reminders: pinnedTo(asked), mark });
      building.set(info.sessionID, { mark });
      // At a turn's start the host has queued its title request, which has yet to read this same array.
      if (own.at(-1) === asked) await setImmediate();
      messages.length = 0;
      for (const message of sent) messages.push({ ...message, parts: message.parts.filter((part) => !isNote(part)) });
    },

    /** A title is asked for under the session's own id, so only its prompt tells it apart. */
    async onSystem(sessionId: string, system: string[]): Promise<void> {
      sidePrompts ??= (await api.agents()).flatMap(({ name, prompt }) =>
        prompt && SIDE_AGENTS.includes(name) ? [prompt] : [],
      );
      if (sidePrompts.some((prompt) => system[0]?.includes(prompt))) return;
      system[0] = [system[0], engine.guidance].filter(Boolean).join("\n\n");
      const request = building.get(sessionId);
      if (!request) return;
      request.system = system;
      (await sessions.open(sessionId)).describe({ systemPrompt: system.join("\n") });
    },

    /** With a second system block the host uses all four breakpoints, and ours would cost it the newest. */
    onParams(sessionId: string): void {
      const { mark, system = [] } = building.get(sessionId) ?? {};
      if (mark && system.length > 1) {
        delete mark.anthropic;
        withoutSpareMark.add(sessionId);
      } else if (system.length > 0) withoutSpareMark.delete(sessionId);
    },

    onIdle: (sessionId: string): void => void building.delete(sessionId),
  };
}
