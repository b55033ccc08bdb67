// What a provider's answer says about a model's real limits: by refusing a request, or by silently cutting it.

import { sumOf } from "../basics/numbers.ts";
import type { Entry } from "../conversation/entry.ts";
import { entriesIn } from "../conversation/entry.ts";
import { EMPTY_PLAN } from "../conversation/plan.ts";
import type { Budgets, Limits } from "../prompt/budgets.ts";
import { sameView } from "../prompt/fold.ts";
import { measure } from "../prompt/meter.ts";
import { isThinkingRefusal, parseOverflow } from "../providers/overflow.ts";
import { truncatedWindow } from "../providers/truncation.ts";
import type { Lesson } from "./lessons.ts";
import type { SessionState } from "./state.ts";
import type { SessionView } from "./view.ts";

const MOST_REFUSALS = 4;
/** A guessed window may be wrong, so it is never too small for the system prompt, the reply and some messages. */
const LEAST_GUESS = { messageTokens: 2500, promptShare: 0.7 };

export interface Refused {
  limits: Limits;
  /** What we took the refused request to hold. */
  promptTokens: number;
  fixedTokens: number;
  mediaBytes: number;
}

/** What a provider's error teaches. Undefined if no fold could help. */
export function lessonOf(errorText: string, refused: Refused): Lesson | undefined {
  if (isThinkingRefusal(errorText)) return { demand: "thinking", learnt: { bound: true } };
  const overflow = parseOverflow(errorText);
  if (!overflow) return undefined;
  const { limits, promptTokens, fixedTokens, mediaBytes } = refused;
  if (overflow.kind === "bytes" && mediaBytes > 0) {
    return { demand: "overflow", learnt: { mediaBytes: mediaBytes / 2 } };
  }
  const { limitTokens = 0, sentTokens } = overflow;
  const stated = overflow.kind === "tokens" && limitTokens > 0;
  // A stated limit that we had kept within teaches nothing: the host reserves more for the reply than we do.
  if (stated && (limitTokens < limits.windowTokens || (sentTokens ?? 0) > limits.usableTokens)) {
    return { demand: "overflow", learnt: { windowTokens: limitTokens }, sentTokens };
  }
  // With no figures to go by, the limit is somewhere below what was sent.
  const leastTokens = (fixedTokens + LEAST_GUESS.messageTokens) / LEAST_GUESS.promptShare;
  const windowTokens = Math.floor(Math.min(Math.max(leastTokens, promptTokens * 0.9), limits.windowTokens * 0.9));
  return { demand: "overflow", learnt: { windowTokens }, guessed: true, sentTokens };
}

export function refusedRequestOf(session: SessionView): Refused | undefined {
  const { state, history, plan } = session;
  if (!state.last || !state.meter) return undefined;
  const withMedia = entriesIn(history.path, Math.max(plan.tailStart, plan.mediaThrough + 1));
  const attachments = withMedia.flatMap(({ message }) => message.attachments ?? []);
  return {
    limits: session.limits(state.last.model),
    promptTokens: measure(state.meter, state.last.estimated),
    fixedTokens: state.meter.fixedTokens,
    mediaBytes: sumOf(attachments, ({ bytes = 0 }) => bytes),
  };
}

/** The first refusal always gets another try. Later ones do while there is room for any message at all. */
export const isWorthRetrying = ({ refusals, demand }: SessionState, { most }: Budgets): boolean =>
  refusals <= MOST_REFUSALS && (demand === "thinking" || refusals === 1 || most > 0);

/** Whether the last request was folded, and in a form that could be plainer. */
export function hasPlainerForm({ plan, history, state }: SessionView): boolean {
  if (state.triesPlainOn || state.refusals >= MOST_REFUSALS || sameView(plan, EMPTY_PLAN)) return false;
  return !plan.isPlain || entriesIn(history.path, plan.tailStart).some(({ message }) => message.role !== "user");
}

/** Some gateways report the sum of several requests, or only the part that was not cached. */
export const isPossibleCount = (reported: number, estimated: number, { source, windowTokens }: Limits): boolean =>
  reported >= estimated / 4 && (source === "assumed" || reported <= windowTokens * 1.1);

/** Around a user's turn, chat templates drop reasoning and move the tools. Hosts send a result's image as such a turn. */
function endsWithTwoPlainSteps(entries: readonly Entry[]): boolean {
  const stepBefore = entries.filter(({ message }) => message.role === "assistant").at(-2);
  const since = entries.slice(stepBefore && entries.indexOf(stepBefore));
  return !!stepBefore && since.every(({ message }) => message.role !== "user" && !message.attachments?.length);
}

/** The server's real window, if its count of the last request shows that it cut the prompt without a word. */
export function truncationOf(
  { state: { last, meter }, history, plan }: SessionView,
  reported: number,
): number | undefined {
  if (!last || !meter) return undefined;
  const { reading } = meter;
  const tail = entriesIn(history.path, plan.tailStart, last.entryTag);
  const onlyGrew = reading && last.estimated > reading.estimated && endsWithTwoPlainSteps(tail);
  const reportedBefore = onlyGrew ? reading.reported : undefined;
  return truncatedWindow(last.model.id, { sent: measure(meter, last.estimated), reported, reportedBefore });
}
