import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { redact } from "../secrets/redact.ts";

export interface Log {
  info(message: string): void;
  warn(message: string): void;
  error(message: string, cause?: unknown): void;
}

/** Past this size the log becomes `<path>.1`, replacing the one before. */
export const MAX_LOG_BYTES = 2 * 1024 * 1024;
const MAX_LINE_CHARS = 4000;
/** An SDK's errors carry the whole request in their other fields, conversation included. */
const TELLING_FIELDS = ["name", "_tag", "code", "status", "statusCode", "message", "error", "data"];

function describe(cause: unknown, depth = 0): string {
  if (!(cause instanceof Error))
    return typeof cause === "object" ? JSON.stringify(cause, TELLING_FIELDS) : String(cause);
  const frames = cause.stack?.match(/^ +at .*/gm)?.slice(0, 5) ?? [];
  const origin = cause.cause === undefined || depth >= 3 ? [] : [`caused by ${describe(cause.cause, depth + 1)}`];
  return [String(cause), ...frames, ...origin].join("\n");
}

/**
 * Lines read `<ISO time> <INFO|WARN|ERROR> [<pid>] <message>`. Each is written at once, so that a crash loses none,
 * and opens the file anew, so that any number of processes may share and rotate it.
 */
export function createLog(path: string): Log {
  const at = (level: string) => (message: string, cause?: unknown) => {
    try {
      const text = cause === undefined ? message : `${message}: ${describe(cause)}`;
      // Redaction comes first, because a secret that has been cut short is no longer recognised.
      const shown = redact(text).slice(0, MAX_LINE_CHARS);
      const line = shown.replace(/\r?\n\s*/g, " | ").replace(/[\p{Cc}\u2028\u2029]/gu, " ");
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      else if (stats.size >= MAX_LOG_BYTES) renameSync(path, `${path}.1`);
      appendFileSync(path, `${new Date().toISOString()} ${level} [${process.pid}] ${line}\n`, { mode: 0o600 });
    } catch {
      // A log that cannot be written has nowhere to say so, and must not harm the session.
    }
  };
  return { info: at("INFO"), warn: at("WARN"), error: at("ERROR") };
}
