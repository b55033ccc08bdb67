import { existsSync } from "node:fs";
import { createLog, type Log } from "../../basics/log.ts";
import { loadSettings } from "../../config/load.ts";
import { type Env, type HostName, logPath, storePath } from "../../config/paths.ts";
import type { Settings } from "../../config/schema.ts";
import type { HostTools } from "../../conversation/host-tools.ts";
import { beginSnapshot, openDatabase } from "../../store/driver.ts";
import { formatOf, STORE_FORMAT } from "../../store/migrations.ts";
import { COMMIT_WAIT_MS } from "../../store/store.ts";
import { readStatus, type Status } from "./status.ts";

/** For a view that runs apart from the engine, which alone may create, migrate or write the store. */
export class StatusReader {
  readonly settings: Settings;
  readonly hostTools: HostTools;
  readonly log: Log;
  #path: string;

  constructor(host: HostName, hostTools: HostTools, directory: string, env: Env = process.env) {
    this.settings = loadSettings({ host, projectDir: directory, env }).settings;
    this.hostTools = hostTools;
    this.log = createLog(logPath(env));
    this.#path = storePath(env);
  }

  /** Undefined unless the store has a request of this session. It is opened each time, as `doctor` may replace it. */
  status(sessionId: string): Status | undefined {
    if (!this.settings.enabled || !existsSync(this.#path)) return undefined;
    const db = openDatabase(this.#path, { readOnly: true });
    try {
      beginSnapshot(db, COMMIT_WAIT_MS);
      return formatOf(db) === STORE_FORMAT ? readStatus(db, sessionId, this) : undefined;
    } finally {
      db.close();
    }
  }
}
