// Loaded when first needed, since it brings in the settings and the status model.

import { existsSync } from "node:fs";
import { createLog, type Log } from "@magic-context/core/basics/log";
import { loadSettings } from "@magic-context/core/config/load";
import { type Env, logPath, storePath } from "@magic-context/core/config/paths";
import type { Settings } from "@magic-context/core/config/schema";
import { readStatus, type Status } from "@magic-context/core/features/status/status";
import { beginSnapshot, openDatabase } from "@magic-context/core/store/driver";
import { formatOf, STORE_FORMAT } from "@magic-context/core/store/migrations";

/** The terminal runs apart from the engine, which alone may create, migrate or write the store. */
export class Reader {
  readonly settings: Settings;
  readonly log: Log;
  #path: string;

  constructor(directory: string, env: Env = process.env) {
    this.settings = loadSettings({ host: "opencode", projectDir: directory, env }).settings;
    this.log = createLog(logPath(env));
    this.#path = storePath(env);
  }

  /** Undefined unless the store has a request of this session. It is opened each time, as `doctor` may replace it. */
  status(sessionId: string): Status | undefined {
    if (!this.settings.enabled || !existsSync(this.#path)) return undefined;
    const db = openDatabase(this.#path, { readOnly: true });
    try {
      beginSnapshot(db);
      return formatOf(db) === STORE_FORMAT ? readStatus(db, sessionId, this.settings) : undefined;
    } finally {
      db.close();
    }
  }
}
