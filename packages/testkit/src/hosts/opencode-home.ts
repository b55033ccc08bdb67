/** The files that point OpenCode at the scripted provider, and a past session in its export format. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { FormatName } from "../provider/formats/format.ts";
import { type Call, REPLAY_MARK, spellArgs } from "../provider/script.ts";
import type { Turn } from "../sessions/session.ts";
import { replaySource, writeFile } from "./base.ts";
import type { HostOptions } from "./driver.ts";
import { type Catalog, DOLLARS_PER_MILLION, type Model } from "./models.ts";

const SDKS: Record<FormatName, string> = {
  anthropic: "@ai-sdk/anthropic",
  responses: "@ai-sdk/openai",
  chat: "@ai-sdk/openai-compatible",
  gemini: "@ai-sdk/google",
};

const text = { type: "string" };
export const REPLAYED_ARGUMENTS = {
  read: { filePath: text },
  bash: { command: text },
  edit: { filePath: text, oldString: text, newString: text },
  write: { filePath: text, content: text },
};

const replayPlugin = (providerUrl: string): string => `${replaySource(providerUrl)}
const tools = ${JSON.stringify(REPLAYED_ARGUMENTS)};
const toolOf = ([name, args]) => [name, { description: "${REPLAY_MARK}", args, execute: (input) => replay(name, input) }];
export const Replay = async () => ({ tool: Object.fromEntries(Object.entries(tools).map(toolOf)) });`;

function modelEntry({ id, windowTokens, outputTokens }: Model): [string, object] {
  const { input, output, cacheRead, cacheWrite } = DOLLARS_PER_MILLION;
  const model = {
    reasoning: true,
    attachment: true,
    modalities: { input: ["text", "image", "pdf"], output: ["text"] },
    limit: { context: windowTokens, output: outputTokens },
    cost: { input, output, cache_read: cacheRead, cache_write: cacheWrite },
  };
  return [id, model];
}

/** What both major versions read. */
export function writeOpenCodeSettings(
  home: string,
  options: HostOptions,
  catalog: Catalog,
  extensions: string[],
): void {
  const { providerId, format, large, small } = catalog;
  const folder = join(home, ".config/opencode");
  const plugins = options.plugin ? [options.plugin] : [];
  const provider = {
    npm: SDKS[format],
    options: { apiKey: "scripted", baseURL: `${options.providerUrl}/v1` },
    whitelist: [large.id, small.id],
    models: Object.fromEntries(
      [large, small].map(modelEntry).map(([id, entry]) => [id, { ...entry, ...options.modelEntry }]),
    ),
  };
  writeFile(join(folder, "opencode.json"), {
    plugin: [...extensions, ...plugins],
    model: `${providerId}/${large.id}`,
    small_model: `${providerId}/${large.id}`,
    enabled_providers: [providerId],
    provider: { [providerId]: provider },
    permission: { doom_loop: "allow" },
    autoupdate: false,
    share: "disabled",
    snapshot: false,
    ...options.hostSettings,
  });
  if (options.settings) writeFile(join(folder, "magic-context.jsonc"), options.settings);
}

export function writeOpenCodeHome(home: string, options: HostOptions, catalog: Catalog): void {
  const folder = join(home, ".config/opencode");
  const replay = options.realTools ? undefined : { replay: replayPlugin(options.providerUrl) };
  const sources = Object.entries({ ...replay, ...options.extensions });
  const extensions = sources.map(([name, source]) => writeFile(join(folder, `testkit/${name}.js`), source));
  writeOpenCodeSettings(home, options, catalog, extensions);
  writeFile(join(folder, "tui.json"), { plugin: options.plugin ? [options.plugin] : [] });

  // With these in place OpenCode installs nothing into its config folder at start-up.
  const dependencies = { "@opencode-ai/plugin": "*" };
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  writeFile(join(folder, "package.json"), { dependencies });
  writeFile(join(folder, "package-lock.json"), { packages: { "": { dependencies } } });
}

/** Thinking is left out, since the provider never signed it. The last message is dated just before `nowMs`. */
export function openCodeExport(turns: readonly Turn[], project: string, catalog: Catalog, nowMs: number) {
  let created = nowMs - 1000 * turns.reduce((count, turn) => count + turn.steps.length + 1, 1);
  let serial = 0;
  // OpenCode's ids begin with the low 48 bits of the time times 4096, and it orders by them.
  const idOf = (prefix: string): string => {
    const time = BigInt.asUintN(48, BigInt(created) * 4096n)
      .toString(16)
      .padStart(12, "0");
    return `${prefix}_${time}${String(++serial).padStart(14, "0")}`;
  };
  const sessionID = idOf("ses");
  const time = { created, updated: nowMs };
  const model = { providerID: catalog.providerId, modelID: catalog.large.id };
  const tokens = { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } };
  const messages: { info: object; parts: object[] }[] = [];

  const add = (info: object, parts: object[]): string => {
    const id = idOf("msg");
    messages.push({
      info: { id, sessionID, agent: "build", time: { created }, ...info },
      parts: parts.map((part) => ({ id: idOf("prt"), sessionID, messageID: id, ...part })),
    });
    created += 1000;
    return id;
  };
  const toolPart = (call: Call): object => {
    const { output = "" } = call;
    const outcome = call.isError
      ? { status: "error", error: output }
      : { status: "completed", output, title: "", metadata: {} };
    const state = { ...outcome, input: spellArgs(call, "opencode"), time: { start: created, end: created } };
    return { type: "tool", tool: call.name, callID: idOf("seed"), state };
  };

  for (const turn of turns) {
    const parentID = add({ role: "user", model }, [{ type: "text", text: turn.user }]);
    for (const { text, calls = [] } of turn.steps) {
      const info = {
        role: "assistant",
        parentID,
        ...model,
        mode: "build",
        path: { cwd: project, root: project },
        time: { created, completed: created },
        finish: calls.length ? "tool-calls" : "stop",
        cost: 0,
        tokens,
      };
      add(info, [{ type: "step-start" }, ...(text ? [{ type: "text", text }] : []), ...calls.map(toolPart)]);
    }
  }
  const info = {
    id: sessionID,
    slug: "seeded",
    projectID: "global",
    directory: project,
    title: "Seeded session",
    version: "1",
    time,
  };
  return { info, messages };
}
