// Claude Code's models as the core knows them, and background calls through the mod, on the session's own login.

import { type Attachment, Cancelled, type Model, type Models, type Usage } from "@magic-context/core";
import type { HostModel, ModelCall } from "../protocol.ts";
import type { Block } from "../rows/row.ts";

/** Claude Code calls one provider at a time, whichever cloud serves it. */
const PROVIDER = "anthropic/";
/** The host tells the window only of the session's model. No Claude has a smaller one than this. */
const LEAST_WINDOW_TOKENS = 200_000;

/** The host places every cache mark itself, so a fold writes all the records again. A reply that we build has no thinking. */
export const FOLDING_TERMS = { lacksBreakpoint: true, losesThinking: true } satisfies Partial<Model>;

export const modelOf = ({ name, windowTokens, compactsAtTokens, outputTokens, cacheTtlMs }: HostModel): Model => ({
  id: PROVIDER + name.replace(/\[1m\]$/i, ""),
  windowTokens: windowTokens ?? LEAST_WINDOW_TOKENS,
  inputTokens: compactsAtTokens,
  outputTokens,
  cacheTtlMs,
  reads: ["image/", "application/pdf"],
  ...FOLDING_TERMS,
});

const blockOf = ({ mime, data }: Attachment): Block => ({
  type: mime.startsWith("image/") ? "image" : "document",
  source: { type: "base64", media_type: mime, data },
});

export interface ModelCalls {
  complete(call: ModelCall): PromiseLike<{ text: string; usage: Usage }>;
  cancel(id: number): void;
}

export function modelsThrough(mod: ModelCalls): Models {
  let calls = 0;
  return {
    find: (id) => (id.startsWith(PROVIDER) ? modelOf({ name: id.slice(PROVIDER.length) }) : undefined),
    async complete({ model, system, prompt, attachments = [], maxOutputTokens, thinkingLevel, signal }) {
      if (signal.aborted) throw new Cancelled();
      const id = ++calls;
      const cancel = (): void => mod.cancel(id);
      signal.addEventListener("abort", cancel);
      try {
        const { text, usage } = await mod.complete({
          id,
          model: model.slice(PROVIDER.length),
          system,
          content: [...attachments.map(blockOf), { type: "text", text: prompt }],
          maxTokens: maxOutputTokens,
          effort: thinkingLevel,
        });
        // The host does not say why a reply ended.
        return { text, usage, cutOff: usage.output >= maxOutputTokens };
      } finally {
        signal.removeEventListener("abort", cancel);
      }
    },
  };
}
