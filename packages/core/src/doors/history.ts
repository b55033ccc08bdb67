// What a session holds: its entries, summaries and plan, and the status that is read from them.

export { Entry, stepEnd } from "../conversation/entry.ts";
export { NO_TOOLS } from "../conversation/host-tools.ts";
export { argumentsText, fullText } from "../conversation/message.ts";
export type { Section, Tier } from "../conversation/plan.ts";
export { coveredThrough, sectionsOf } from "../conversation/plan.ts";
export type { Range } from "../conversation/range.ts";
export type { Summary } from "../conversation/summary.ts";
export { COMPARTMENT_TYPES } from "../conversation/summary.ts";
export type { Exchange } from "../exchanges/actions.ts";
export { exchangesIn } from "../exchanges/actions.ts";
export { secretValuesIn } from "../exchanges/secret-files.ts";
export { describeVerdict, endingOf } from "../exchanges/verdict.ts";
export { PART_OF_SECTION } from "../features/status/parts.ts";
export type { Seen } from "../features/status/seen.ts";
export { readSeen } from "../features/status/seen.ts";
export type { Status } from "../features/status/status.ts";
export { readStatus } from "../features/status/status.ts";
export type { TrialNotes } from "../features/trial/feature.ts";
export { readTrialNotes } from "../features/trial/feature.ts";
export { parseReply } from "../historian/reply.ts";
export { basisOf } from "../history/compartments.ts";
export { History } from "../history/history.ts";
export { renderEntry, tokensInTail } from "../prompt/render.ts";
export { parseState } from "../session/state.ts";
