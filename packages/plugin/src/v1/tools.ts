import { jsonSchemaOf } from "@magic-context/core";
import type { Hooks, ToolDefinition } from "@opencode-ai/plugin";
import type { Parts } from "./sessions.ts";

const NO_REPORT =
  "[The subagent ended without a report. Do not take its task for done: check, or resume it by its task id.]";

const markEmptyTaskResult = (output: string): string =>
  output.replace(
    /<task_result>\s*<\/task_result>(?=\s*(?:<\/task>\s*)?$)/,
    `<task_result>\n${NO_REPORT}\n</task_result>`,
  );

export function toolHooks({ engine, sessions, checkToolCall }: Parts): Hooks {
  const schemas = new Map(engine.tools.map((tool) => [tool.name, jsonSchemaOf(tool)]));
  const definitions = engine.tools.map((tool): [string, ToolDefinition] => [
    tool.name,
    {
      description: tool.description,
      args: Object(schemas.get(tool.name)?.properties),
      execute: async (input, { sessionID }) => engine.runTool(tool, input, await sessions.info(sessionID)),
    },
  ]);
  /** The host describes every plugin's tool, and of two with one name it offers the later. */
  const described = new Map<string, string>();
  return {
    tool: Object.fromEntries(definitions),
    // Left to itself the host makes every argument of a plain JSON schema required.
    async "tool.definition"({ toolID }, output) {
      const own = engine.tools.find(({ name }) => name === toolID);
      if (!own) return;
      described.set(toolID, output.description);
      if (output.description.includes(own.description)) Object.assign(output, { jsonSchema: schemas.get(toolID) });
    },
    // The last hook before a request, by when every tool has been described.
    "chat.headers": () =>
      engine.guardedAsync("checking our tools", () => {
        if (described.size > 0) engine.warnOfTakenTools((name) => described.get(name));
      }),
    "tool.execute.before": async ({ tool }, { args }) => checkToolCall(tool, args),
    async "tool.execute.after"({ tool }, result) {
      if (tool === "task" && typeof result?.output === "string") result.output = markEmptyTaskResult(result.output);
    },
  };
}
