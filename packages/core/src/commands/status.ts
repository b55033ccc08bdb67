import { ifInTime } from "../background/waiting.ts";
import type { Command } from "../engine/feature.ts";
import type { Session } from "../engine/session.ts";
import type { Status } from "../status/status.ts";

const WRITES_WAIT_MS = 250;

export async function currentStatus({ engine, id }: Session): Promise<Status | undefined> {
  const { readStatus } = await import("../status/status.ts");
  await ifInTime(WRITES_WAIT_MS, engine.store.settled());
  return engine.store.read((db) => readStatus(db, id, engine.settings));
}

export const statusCommand: Command = {
  name: "ctx-status",
  description: "Show what the context holds and what it costs",
  async run(_input, session) {
    const [status, { NO_STATUS, statusText }] = await Promise.all([
      currentStatus(session),
      import("../status/text.ts"),
    ]);
    return { text: status ? statusText(status, Date.now()) : NO_STATUS };
  },
};
