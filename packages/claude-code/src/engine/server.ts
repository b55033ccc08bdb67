// The engine's answers to the mod.

import {
  copiedPlaceholder,
  deleteUnsavedLeftovers,
  type Engine,
  type Engines,
  jsonSchemaOf,
  type Models,
  startEngines,
  stripTagEchoes,
} from "@magic-context/core";
import { CLAUDE_CODE_TOOLS } from "../host-tools.ts";
import { infoOf } from "../places.ts";
import type { Answer, Method, Place, Request } from "../protocol.ts";
import { Conversation } from "./conversation.ts";
import { showStatus } from "./status-line.ts";
import { UnsavedSessions } from "./unsaved.ts";

/** A conversation that is forgotten is read again from its transcript. */
const CONVERSATIONS_IN_MEMORY = 24;

export interface Mod {
  models: Models;
  notify(text: string): void;
  showStatus(text: string | undefined): void;
}

export type Server = { [Name in Method]: (request: Request<Name>) => Answer<Name> | Promise<Answer<Name>> };

interface Seat {
  conversation: Conversation;
  /** Ends when the last request for it has been answered. */
  turn: Promise<unknown>;
}

export function createServer(mod: Mod): Server & { close(): Promise<void> } {
  const engines: Engines = startEngines({
    name: "claude-code",
    hostTools: CLAUDE_CODE_TOOLS,
    models: mod.models,
    notify: ({ text }) => mod.notify(text),
  });
  const seats = new Map<string, Seat>();
  const unsaved = new UnsavedSessions();
  let opened: Engine | undefined;
  let touchStatus: ((sessionId: string) => void) | undefined;

  function engine(): Engine {
    if (!opened) throw new Error("The engine is not open.");
    return opened;
  }

  function inTurn<T>(place: Place, work: (conversation: Conversation) => Promise<T>): Promise<T> {
    const { id } = infoOf(place);
    const { directory, sessionId, agentId } = place;
    const { conversation, turn } = seats.get(id) ?? {
      conversation: new Conversation(engine(), { directory, sessionId, agentId }),
      turn: Promise.resolve(),
    };
    const answer = turn.then(() => work(conversation));
    seats.delete(id);
    seats.set(id, { conversation, turn: answer.catch((error) => engine().log.error(`session ${id} failed`, error)) });
    if (seats.size > CONVERSATIONS_IN_MEMORY) seats.delete([...seats.keys()].find((key) => key !== sessionId) ?? "");
    return answer.finally(() => touchStatus?.(sessionId));
  }

  return {
    open({ directory, plugins, drawsStatus }) {
      opened = engines.for(directory);
      if (!opened) return null;
      opened.guarded("deleting unsaved sessions", () => deleteUnsavedLeftovers(engine()));
      opened.warnOfRivals(plugins);
      if (drawsStatus) touchStatus = showStatus(opened, mod.showStatus);
      const { guidance, tools, commands } = opened;
      return {
        guidance,
        tools: tools.map((tool) => ({
          name: tool.name,
          description: tool.description,
          inputSchema: jsonSchemaOf(tool),
        })),
        commands: commands.map(({ name, description }) => ({ name, description })),
      };
    },
    beforeRequest: (update) => inTurn(update, (conversation) => conversation.beforeRequest(update)),
    compact: (update) => inTurn(update, (conversation) => conversation.compact(update)),
    async endTurn(update) {
      const answer = await inTurn(update, (conversation) => conversation.catchUp(update));
      if (!update.agentId) await unsaved.check(engine(), update);
      // The host may exit now, and then gives us no time.
      engine().saveNow();
      return answer;
    },
    runTool({ name, input, ...place }) {
      const tool = engine().tools.find((tool) => tool.name === name);
      return tool ? engine().runTool(tool, input, infoOf(place)) : `Error: the settings have turned ${name} off.`;
    },
    async runCommand(update) {
      await inTurn(update, (conversation) => conversation.catchUp(update));
      const command = engine().commands.find(({ name }) => name === update.name);
      if (!command) return { text: `The settings have turned /${update.name} off.` };
      return engine()
        .runCommand(command, update.input, infoOf(update))
        .finally(() => touchStatus?.(update.sessionId));
    },
    objectionTo: ({ name, input }) => copiedPlaceholder(name, input, CLAUDE_CODE_TOOLS) ?? null,
    withoutTagEchoes: ({ text }) => stripTagEchoes(text),
    async close() {
      await unsaved.deleteAll();
      await engines.close();
    },
  };
}
