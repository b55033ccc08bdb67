import { existsSync, readFileSync } from "node:fs";
import { logPath } from "@magic-context/core/settings";
import * as z from "zod/mini";
import { hasWords } from "../words.ts";
import { POSITION, route } from "./route.ts";

const LINE = /^(\S+) (INFO|WARN|ERROR) \[\d+\] (.*)$/;

export interface LogEvent {
  /** 0 for a line that is not in the log's form. */
  at: number;
  level: string;
  message: string;
}

const linesOf = (path: string): string[] =>
  existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];

function eventOf(line: string): LogEvent {
  const [, time = "", level = "INFO", message = line] = LINE.exec(line) ?? [];
  return { at: Date.parse(time) || 0, level, message };
}

export const LOG_QUERIES = {
  /** The newest `count` lines that match, of the log and the one before it. They were redacted when written. */
  log: route(
    { filter: z.optional(z.string()), only: z.optional(z.literal("problems")), count: POSITION },
    ({ filter, only, count }, { env }) => {
      const path = logPath(env);
      const all = [`${path}.1`, path].flatMap(linesOf).map(eventOf);
      // A background call that fails is only a warning, since it is tried again. To the user it is as much an error.
      const found = all.filter(
        ({ level, message }) => (!only || level !== "INFO") && hasWords(`${level} ${message}`, filter),
      );
      return { path, lines: all.length, matches: found.length, events: found.slice(-count).reverse() };
    },
  ),
};
