import type { Command } from "../engine/feature.ts";
import { promptTokens } from "../prompt/fold.ts";
import { measure } from "../prompt/meter.ts";
import { formatTokens } from "../text/format.ts";

export const flushCommand: Command = {
  name: "ctx-flush",
  description: "Fold the context now, as far as is safe",
  run(_input, session) {
    const { planner, state } = session;
    const { last, meter } = state;
    const size = (): number =>
      last && meter ? measure(meter, promptTokens(planner.plan, planner.situation(last.model))) : 0;
    const before = size();
    session.flush();
    if (!last) return { text: "The context will be folded with the next request." };
    const after = size();
    if (after >= before) return { text: `Nothing more can leave yet. The prompt holds ${formatTokens(after)} tokens.` };
    return { text: `Folded the prompt from ${formatTokens(before)} to ${formatTokens(after)} tokens.` };
  },
};
