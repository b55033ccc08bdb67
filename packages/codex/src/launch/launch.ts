// `magic-context codex`: starts the gateway, and runs Codex pointed at it for that run alone.
import { resolve } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { messageOf } from "@magic-context/core";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { readCatalog } from "../catalog.ts";
import { type Gateway, startGateway } from "../gateway/server.ts";
import { createDispatcher, type Env, KEY_HEADER, withLoopback } from "../gateway/upstream.ts";
import { createMcpServer } from "../mcp.ts";
import { Runtime } from "../runtime.ts";
import { asOverrides, type Invocation, readArguments } from "./arguments.ts";
import { type CodexConfig, readCodexConfig } from "./config.ts";
import { obstacleTo, type Provider, providersIn } from "./providers.ts";
import { runInTerminal } from "./terminal.ts";

/** The key travels in the environment, since other users of a machine can read a command line. */
const KEY_VARIABLE = "MAGIC_CONTEXT_GATEWAY_KEY";
const TOOL_LIMIT_SECONDS = 300;
/** Codex gives the tools the same names under either. */
const MCP_NAMES = ["magic_context", "magic-context"];

function settingsFor(gateway: Gateway, providers: readonly Provider[], config: CodexConfig): Record<string, unknown> {
  const routes = providers.flatMap((provider): [string, string][] => {
    if (provider.isBuiltIn) return [["openai_base_url", gateway.urlFor(provider)]];
    return [
      [`model_providers.${provider.id}.base_url`, gateway.urlFor(provider)],
      [`model_providers.${provider.id}.env_http_headers.${KEY_HEADER}`, KEY_VARIABLE],
    ];
  });
  // The user may have added `magic-context mcp`. Codex would mix its settings with ours, or rename the tools of both.
  const taken = MCP_NAMES.filter((name) => config.mcp_servers?.[name]);
  const mcp = `mcp_servers.${MCP_NAMES.find((name) => !taken.includes(name)) ?? "magic-context-gateway"}`;
  return {
    ...Object.fromEntries(routes),
    ...Object.fromEntries(taken.map((name) => [`mcp_servers.${name}.enabled`, false])),
    [`${mcp}.url`]: `${gateway.url}/mcp`,
    [`${mcp}.env_http_headers.${KEY_HEADER}`]: KEY_VARIABLE,
    // The tools must be in the first request, or their arrival would spoil the cache.
    [`${mcp}.required`]: true,
    [`${mcp}.omit_tools_from`]: ["deferred", "code_mode"],
    [`${mcp}.default_tools_approval_mode`]: "approve",
    [`${mcp}.tool_timeout_sec`]: TOOL_LIMIT_SECONDS,
  };
}

const showCodex = (args: string[], env: Env): Promise<number> =>
  runInTerminal("codex", args, env).catch((error) => {
    throw error.code === "ENOENT"
      ? new Error("`codex` is not on the PATH. Install it: npm install -g @openai/codex")
      : error;
  });

/** The gateway with its engines and tools, for a run with this command line. Undefined where the settings turn us off. */
export async function openGateway(invocation: Invocation, config: CodexConfig, env: Env) {
  const { command, profile, overrides, flags } = invocation;
  const hasScreen = !["exec", "e", "review"].includes(command ?? "");
  const dispatcher = createDispatcher(env);
  const runtime = new Runtime({
    env,
    config,
    dispatcher,
    catalog: readCatalog(config, env).catch(() => []),
    configArguments: [
      ...(profile ? ["--profile", profile] : []),
      ...(flags.has("ignore-user-config") ? ["--ignore-user-config"] : []),
      ...overrides.flatMap((override) => ["-c", override]),
    ],
    folder: resolve(invocation.folder ?? "."),
    isEphemeral: flags.has("ephemeral"),
    print: hasScreen ? undefined : console.error,
  });
  const tools = runtime.engine?.tools;
  if (!tools) return undefined;
  const mcp = createMcpHandler(() =>
    createMcpServer({ tools, seatOf: ({ threadId }) => runtime.seatOf(String(threadId)) }),
  );
  const providers = providersIn(config);
  const gateway = await startGateway({
    providers,
    dispatcher,
    handle: (...request) => runtime.handle(...request),
    serveMcp: getRequestListener((request) => mcp.fetch(request), { overrideGlobalObjects: false }),
  });
  async function close(): Promise<void> {
    await runtime.close();
    await Promise.all([mcp.close(), gateway.close()]);
    for (const notice of runtime.unshownNotices()) console.error(notice);
  }
  return { gateway, providers, close };
}

/** Resolves to Codex's exit status. */
export async function launchCodex(args: string[], env: Env = process.env): Promise<number> {
  const invocation = readArguments(args);
  if (!invocation.runsAgent) return showCodex(args, env);
  const config = readCodexConfig(env, invocation);
  const obstacle = obstacleTo(config, invocation.flags);
  const stayOff = (reason: unknown): undefined => void console.error(`Magic Context is off: ${messageOf(reason)}.`);
  const opened = obstacle ? stayOff(obstacle) : await openGateway(invocation, config, env).catch(stayOff);
  if (!opened) return showCodex(args, env);

  const { gateway, providers, close } = opened;
  const pointed = args.toSpliced(invocation.overridesEnd, 0, ...asOverrides(settingsFor(gateway, providers, config)));
  // Codex's shared server would outlive the gateway, and serve other terminals with it.
  const alone = invocation.flags.has("no-daemon") ? [] : ["--no-daemon"];
  const hasProxy = Object.keys(env).some((name) => /^(?:https?|all)_proxy$/i.test(name));
  const noProxy = withLoopback(env.NO_PROXY ?? env.no_proxy);
  try {
    return await showCodex([...alone, ...pointed], {
      ...env,
      ...(hasProxy && { NO_PROXY: noProxy, no_proxy: noProxy }),
      [KEY_VARIABLE]: gateway.key,
    });
  } finally {
    await close();
  }
}
