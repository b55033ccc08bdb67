import { exactMeter } from "../prompt/meter.ts";
import type { ModelRequest, Prompt } from "./host.ts";
import type { Session } from "./session.ts";
import { cannotFit } from "./warnings.ts";

const MOST_RECOUNTS = 3;
/** A prompt that no fold can shrink is still sent while it leaves a tenth of the window for the reply. */
const FULLEST_SHARE = 0.9;

/** A host's own count, with the model's template and tokenizer. */
export interface Counter<HostMessage> {
  /** The system prompt and tool definitions. */
  fixedTokens: number;
  /** The whole request. Undefined if it cannot be counted, and the estimate must do. */
  count(prompt: Prompt<HostMessage>): Promise<number | undefined>;
}

/** `prepare`, folding again until the count fits. If none does, the user is told why, and the result is undefined. */
export async function prepareExactly<M>(
  session: Session,
  request: ModelRequest<M>,
  { fixedTokens, count }: Counter<M>,
): Promise<Prompt<M> | undefined> {
  const { state, planner } = session;
  for (let recounts = 0; ; recounts++) {
    const { requests } = state;
    const prompt = await session.prepare({ ...request, fixedTokens });
    const tokens = await count(prompt);
    if (tokens === undefined || !state.last) return prompt;
    state.meter = exactMeter(fixedTokens, { estimated: state.last.estimated, reported: tokens });
    const limits = planner.limits(request.model);
    if (tokens <= limits.usableTokens) return prompt;
    const isLast = recounts === MOST_RECOUNTS;
    if (isLast && tokens <= limits.windowTokens * FULLEST_SHARE) return prompt;
    // It was never sent, so the next request takes its number.
    Object.assign(state, { requests, demand: "overflow" });
    if (!isLast) continue;
    session.notify("warning", cannotFit(request.model.id, limits, fixedTokens));
    return undefined;
  }
}
