import { ifInTime } from "../../basics/waiting.ts";
import type { Services } from "../../services.ts";
import type { Command, Feature } from "../../session/feature.ts";
import type { Status } from "./status.ts";

const WRITES_WAIT_MS = 250;

export async function currentStatus(services: Services, id: string): Promise<Status | undefined> {
  const { readStatus } = await import("./status.ts");
  await ifInTime(WRITES_WAIT_MS, services.store.settled());
  return services.store.read((db) => readStatus(db, id, services, services.clock()));
}

export const statusCommand: Command = {
  name: "ctx-status",
  description: "Show what the context holds and what it costs",
  async run(_input, { session, services }) {
    const [status, { NO_STATUS, statusText }] = await Promise.all([
      currentStatus(services, session.id),
      import("./text.ts"),
    ]);
    return { text: status ? statusText(status, services.clock()) : NO_STATUS };
  },
};

export const statusFeature = (): Feature => ({ commands: [statusCommand] });
