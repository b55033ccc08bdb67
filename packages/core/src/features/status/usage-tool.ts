import * as z from "zod/mini";
import { OWN_TOOLS } from "../../conversation/own-tools.ts";
import { defineTool } from "../../session/feature.ts";
import { currentStatus } from "./feature.ts";
import { NO_STATUS, usageLines } from "./text.ts";

/** Offered only by hosts whose users expect it. */
export const usageTool = defineTool({
  name: OWN_TOOLS.usage,
  description: "How full your context window is.",
  arguments: z.object({}),
  async run(_input, { session, services }) {
    const status = await currentStatus(services, session.id);
    return status ? [...usageLines(status), "Older entries fold away at the threshold."].join("\n") : NO_STATUS;
  },
});
