import { InputError } from "../../basics/errors.ts";
import { gainsAnything } from "../../prompt/gain.ts";
import type { Command } from "../../session/feature.ts";
import { formatTokens } from "../../text/format.ts";

const DECLINED =
  "Not folded: it would cost a cache miss to save next to nothing, and no summary, memory or drop is waiting.";

export const flushCommand: Command = {
  name: "ctx-flush",
  description: "Fold the context now, as far as is safe",
  async run(input, { session, controls }) {
    const word = input.trim();
    if (word && word !== "force") throw new InputError('/ctx-flush takes nothing, or "force".');
    const before = session.promptTokens;
    let declined = false;
    const isFolded = await controls.flush((situation, next) => {
      declined = word !== "force" && !gainsAnything(situation, next);
      return !declined;
    });
    if (!session.state.last) return { text: "The context will be folded with the next request." };
    const after = session.promptTokens;
    const [from, to] = [formatTokens(before), formatTokens(after)];
    if (declined) return { text: `${DECLINED} The prompt holds ${to} tokens. "/ctx-flush force" folds anyway.` };
    if (!isFolded) return { text: `Nothing more can leave yet. The prompt holds ${to} tokens.` };
    const growth = after > before ? " It grew, since new summaries, memories or files came in." : "";
    return { text: `Folded the prompt from ${from} to ${to} tokens.${growth}` };
  },
};
