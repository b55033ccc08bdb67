import { headWithin } from "../../text/clip.ts";
import { element } from "../../text/markup.ts";
import { type Agent, runAgent } from "../dreamer/agent.ts";
import { recallTools } from "../dreamer/tools.ts";

const BRIEFING_TOKENS = 700;

const INSTRUCTIONS = `A coding agent is about to get the user's request. Do not answer or carry it out. Brief the agent on what the project's memory and earlier sessions hold that bears on it: decisions, constraints, past attempts, exact values. Search again only if something is plainly missing.
Reply with the briefing alone: at most 8 short lines in the request's language, each with its source as the results give it. State only what the results show. If nothing bears on it, reply <done/>.`;

/** Undefined if nothing is relevant. The first search is made ahead, so that one call is usually enough. */
export async function briefingFor(prompt: string, agent: Agent): Promise<string | undefined> {
  const tools = recallTools(agent);
  const request = headWithin(prompt, 600);
  const found = await Promise.all(
    tools.map(async ({ name, run }) =>
      element("result", { tool: name }, headWithin(await run(request, {}), 1500) || "Nothing."),
    ),
  );
  return runAgent(agent, {
    instructions: INSTRUCTIONS,
    material: [element("request", {}, request), ...found].join("\n"),
    tools,
    rounds: 2,
    read: (reply) => headWithin(reply.replace(/<done\s*\/?>/gi, "").trim(), BRIEFING_TOKENS) || undefined,
  });
}
