/** Stands where a secret was. Real files do not hold it, so a call that would write it can be refused. */
export const REDACTED = "[\u00a7REDACTED\u00a7]";

/** What release 0.1.0 left in memories, notes, summaries and team files. Many logs and fixtures hold it too. */
export const PLAIN_MARK = "[REDACTED]";
