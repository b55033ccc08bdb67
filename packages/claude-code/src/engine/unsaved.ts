// A session that the host was told not to keep, we do not keep either. No mod is told of that, but it has no file.

import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { deleteUnsavedAfter, type Engine } from "@magic-context/core";
import { ownFiles } from "./transcript-files.ts";

/** The host creates the file as it sends a session's first request, and writes every tenth of a second. */
const LOOKS = 15;
const BETWEEN_LOOKS_MS = 100;

async function appears(file: string): Promise<boolean> {
  for (let look = 0; look < LOOKS && !existsSync(file); look++) await sleep(BETWEEN_LOOKS_MS);
  return existsSync(file);
}

export class UnsavedSessions {
  #checked = new Set<string>();
  #closing = Promise.withResolvers<void>();
  #deletions: Promise<void>[] = [];

  /** At the end of a turn. The path is empty where the transcript is on another machine. */
  async check(engine: Engine, { sessionId, transcript }: { sessionId: string; transcript: string }): Promise<void> {
    if (!transcript || this.#checked.has(sessionId)) return;
    this.#checked.add(sessionId);
    if (await appears(transcript)) return;
    // A session that was resumed from another folder has its file there.
    if ((await ownFiles({ sessionId })).length > 0) return;
    this.#deletions.push(deleteUnsavedAfter(engine, sessionId, this.#closing.promise));
  }

  async deleteAll(): Promise<void> {
    this.#closing.resolve();
    await Promise.all(this.#deletions);
  }
}
