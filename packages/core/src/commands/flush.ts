import type { Command } from "../engine/feature.ts";
import type { Session } from "../engine/session.ts";
import { promptTokens, sameView } from "../prompt/fold.ts";
import { gainsAnything } from "../prompt/gain.ts";
import { measure } from "../prompt/meter.ts";
import { Refusal } from "../text/errors.ts";
import { formatTokens } from "../text/format.ts";

const DECLINED =
  "Not folded: it would cost a cache miss to save next to nothing, and no summary, memory or drop is waiting.";

/** What a request would hold now, in the provider's tokens. */
export function promptSize({ planner, state: { last, meter } }: Session): number {
  return last && meter ? measure(meter, promptTokens(planner.plan, planner.situation(last.model))) : 0;
}

export const flushCommand: Command = {
  name: "ctx-flush",
  description: "Fold the context now, as far as is safe",
  run(input, session) {
    const word = input.trim();
    if (word && word !== "force") throw new Refusal('/ctx-flush takes nothing, or "force".');
    const before = promptSize(session);
    const { plan } = session.planner;
    let declined = false;
    session.flush((situation, next) => {
      declined = word !== "force" && !gainsAnything(situation, next);
      return !declined;
    });
    if (!session.state.last) return { text: "The context will be folded with the next request." };
    const after = promptSize(session);
    const [from, to] = [formatTokens(before), formatTokens(after)];
    if (declined) return { text: `${DECLINED} The prompt holds ${to} tokens. "/ctx-flush force" folds anyway.` };
    if (sameView(session.planner.plan, plan))
      return { text: `Nothing more can leave yet. The prompt holds ${to} tokens.` };
    const growth = after > before ? " It grew, since new summaries, memories or files came in." : "";
    return { text: `Folded the prompt from ${from} to ${to} tokens.${growth}` };
  },
};
