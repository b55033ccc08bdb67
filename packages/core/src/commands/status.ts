import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "../engine/feature.ts";

const WRITES_WAIT_MS = 250;

export const statusCommand: Command = {
  name: "ctx-status",
  description: "Show what the context holds and what it costs",
  async run(_input, { engine, id }) {
    const [{ readStatus }, { NO_STATUS, statusText }] = await Promise.all([
      import("../status/status.ts"),
      import("../status/text.ts"),
    ]);
    // Writes are made in order, so this one ends after all that the session has queued.
    await Promise.race([engine.store.write(() => {}), sleep(WRITES_WAIT_MS, undefined, { ref: false })]);
    const status = engine.store.read((db) => readStatus(db, id, engine.settings));
    return { text: status ? statusText(status, Date.now()) : NO_STATUS };
  },
};
