// Numbers, errors and a status as text for people. It runs in a browser too, so nothing here may need Node.

export { InputError, messageOf } from "../basics/errors.ts";
export { clamp, sumOf } from "../basics/numbers.ts";
export { promptTokensOf } from "../conversation/message.ts";
export { figuresOf, formatCost, formatPercent, headerOf, legendOf, savingOf } from "../features/status/layout.ts";
export type { Part } from "../features/status/part-styles.ts";
export { apportion, PART_STYLES } from "../features/status/part-styles.ts";
export { missText } from "../features/status/text.ts";
export { wordsOf } from "../providers/bad-request.ts";
export { REDACTED } from "../secrets/mark.ts";
export { redact } from "../secrets/redact.ts";
export { opening } from "../text/clip.ts";
export { countLines, formatDate, formatRange, formatTag, formatTokens, plural } from "../text/format.ts";
