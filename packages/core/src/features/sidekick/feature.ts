import { InputError, messageOf } from "../../basics/errors.ts";
import { untilAborted } from "../../basics/waiting.ts";
import type { Services } from "../../services.ts";
import type { Command, Feature } from "../../session/feature.ts";
import { element } from "../../text/markup.ts";

export const augCommand: Command = {
  name: "ctx-aug",
  description: "Send a prompt with a briefing from memory and earlier sessions",
  async run(prompt, { session, services: owner }) {
    if (!prompt) throw new InputError("Give the prompt after the command: /ctx-aug why does the build fail?");
    const { projectId } = session;
    const timeoutMs = owner.settings.sidekick.timeout_ms;
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const { briefingFor } = await import("./briefing.ts");
      const agent = { name: "sidekick" as const, owner, projectId, session, timeoutMs, signal };
      const briefing = await untilAborted(signal, () => briefingFor(prompt, agent));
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

export const sidekickFeature = ({ settings }: Services): Feature | undefined =>
  settings.sidekick.disable ? undefined : { commands: [augCommand] };
