/** Speaks to the gateway as Codex does, with no Codex: for tests and timings of the gateway alone. */
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KEY_HEADER } from "../../../codex/src/gateway/upstream.ts";
import { readArguments } from "../../../codex/src/launch/arguments.ts";
import { openGateway } from "../../../codex/src/launch/launch.ts";
import { writeFile } from "./base.ts";

export const MODEL = "gpt-6.3-astra";

export const message = (role: string, text: string, id?: string): object => ({
  type: "message",
  id,
  role,
  content: [{ type: role === "assistant" ? "output_text" : "input_text", text }],
});

/** A script's call, and its output with these things printed. */
export function scriptItems(id: string, script: string, printed: readonly string[], status = "completed"): object[] {
  const output = [`Script ${status}\nWall time 0.1 seconds\nOutput:\n`, ...printed];
  return [
    { type: "custom_tool_call", id: `ctc_${id}`, call_id: id, name: "exec", input: script },
    {
      type: "custom_tool_call_output",
      id: `ctco_${id}`,
      call_id: id,
      output: output.map((text) => ({ type: "input_text", text })),
    },
  ];
}

/** What a script prints of a command's whole result. */
export const printedRun = (output: string, exit_code = 0): string =>
  JSON.stringify({ chunk_id: "73a10b", wall_time_seconds: 0.01, exit_code, output });

export const OPENING = [
  {
    type: "additional_tools",
    role: "developer",
    tools: [{ type: "custom", name: "exec", description: "### `exec_command`" }],
  },
  message("developer", "You are Codex."),
  message("user", "<environment_context>\n  <shell>bash</shell>\n</environment_context>"),
];

export const bodyOf = (items: readonly object[], more?: object): string =>
  JSON.stringify({ model: MODEL, stream: true, input: [...OPENING, ...items], store: false, ...more });

export interface WireOptions {
  /** On loopback. Both the built-in provider and the one called "mock" lead there. */
  upstreamUrl: string;
  windowTokens?: number;
  settings?: object;
}

/** A gateway in this process, with a throwaway home and no `codex` on its PATH. */
export async function startBareGateway({ upstreamUrl, windowTokens = 272_000, settings }: WireOptions) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "magic-context-gateway-")));
  writeFile(join(home, ".codex/magic-context.jsonc"), { embedding: { provider: "off" }, ...settings });
  const config = {
    openai_base_url: upstreamUrl,
    model_providers: { mock: { base_url: upstreamUrl } },
    model_catalog_json: writeFile(join(home, "models.json"), {
      models: [{ slug: MODEL, context_window: windowTokens }],
    }),
  };
  const opened = await openGateway(readArguments(["--cd", home]), config, {
    HOME: home,
    USERPROFILE: home,
    PATH: home,
  });
  if (!opened) throw new Error("The settings turn the gateway off.");
  const { gateway, providers, close } = opened;
  const [builtInUrl, url] = providers.map(gateway.urlFor);
  return {
    home,
    gateway,
    builtInUrl,
    url,
    headers: { [KEY_HEADER]: gateway.key, "thread-id": "thread-1", "content-type": "application/json" },
    async [Symbol.asyncDispose]() {
      await close();
      rmSync(home, { recursive: true, force: true });
    },
  };
}
