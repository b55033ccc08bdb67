import * as z from "zod/mini";
import { currentStatus } from "../commands/status.ts";
import { defineTool } from "../session/feature.ts";
import { NO_STATUS, usageLines } from "../status/text.ts";

/** Offered only by hosts whose users expect it. */
export const usageTool = defineTool({
  name: "get_context_usage",
  description: "How full your context window is.",
  arguments: z.object({}),
  async run(_input, { session, services }) {
    const status = await currentStatus(services, session.id);
    return status ? [...usageLines(status), "Older entries fold away at the threshold."].join("\n") : NO_STATUS;
  },
});
