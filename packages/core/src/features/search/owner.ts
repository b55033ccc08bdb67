import type { Log } from "../../basics/log.ts";
import type { Settings } from "../../config/schema.ts";
import type { Store } from "../../store/store.ts";
/** An engine is one, and so is the command line's workspace. */
export interface SearchOwner {
  store: Store;
  settings: Settings;
  log: Log;
  isCommand?: boolean;
  notifyOnce?(key: string, notice: { level: "warning"; text: string }): void;
}
