import { modelsFor } from "../background/calls.ts";
import { untilAborted } from "../background/waiting.ts";
import type { Command } from "../engine/feature.ts";
import { messageOf, Refusal } from "../text/errors.ts";
import { element } from "../text/markup.ts";

export const augCommand: Command = {
  name: "ctx-aug",
  description: "Send a prompt with a briefing from memory and earlier sessions",
  async run(prompt, { engine, id: sessionId, projectId, modelId }) {
    if (!prompt) throw new Refusal("Give the prompt after the command: /ctx-aug why does the build fail?");
    const { calls, settings } = engine;
    const timeoutMs = settings.sidekick.timeout_ms;
    const signal = AbortSignal.timeout(timeoutMs);
    const brief = async (): Promise<string | undefined> => {
      const [{ briefingFor }, { recallTools }] = await Promise.all([
        import("../dreamer/sidekick.ts"),
        import("../dreamer/tools.ts"),
      ]);
      const models = modelsFor(settings.sidekick, modelId);
      const agent = { name: "sidekick" as const, models, calls, settings, projectId, sessionId, timeoutMs, signal };
      return briefingFor(prompt, agent, recallTools(engine, projectId, sessionId));
    };
    try {
      const briefing = await untilAborted(signal, brief);
      if (!briefing) return { prompt, text: "The sidekick found nothing to add." };
      return {
        prompt: `${prompt}\n\n${element("note", {}, `A briefing from memory and earlier sessions:\n${briefing}`)}`,
      };
    } catch (error) {
      const why = signal.aborted ? `no briefing within ${timeoutMs / 1000} s` : messageOf(error);
      return { prompt, text: `The sidekick failed (${why}), so the prompt goes as typed.` };
    }
  },
};
