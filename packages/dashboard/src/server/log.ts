import { existsSync, readFileSync } from "node:fs";
import { logPath } from "@magic-context/core/settings";
import { route } from "./route.ts";

const LOG_LINES = 2000;

export const LOG_QUERIES = {
  /** The newest lines first. They were redacted when they were written. */
  log: route({}, (_, { env }) => {
    const path = logPath(env);
    const lines = existsSync(path) ? readFileSync(path, "utf8").trimEnd().split("\n").slice(-LOG_LINES) : [];
    const events = lines.filter(Boolean).map((line) => {
      const [, time = "", level = "INFO", message = line] = /^(\S+) (INFO|WARN|ERROR) \[\d+\] (.*)$/.exec(line) ?? [];
      return { at: Date.parse(time) || 0, level, message };
    });
    return { path, events: events.reverse() };
  }),
};
