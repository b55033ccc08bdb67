// Calls to models outside the conversation. The credential that passes through the gateway is never used for them.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import {
  type Completion,
  type CompletionRequest,
  type Models,
  ProviderError,
  retryAfterMsOf,
  type Settings,
} from "@magic-context/core";
import { type Dispatcher, request } from "undici";
import { describeModel, type Listed, listingOf } from "./catalog.ts";
import { failureText, framesIn, isEnd, isFailure, usageOf } from "./gateway/events.ts";
import type { Env } from "./gateway/upstream.ts";
import { asOverrides } from "./launch/arguments.ts";
import type { CodexConfig } from "./launch/config.ts";
import { baseUrlOf, type Provider, providersIn } from "./launch/providers.ts";
import { runCodex } from "./launch/run-codex.ts";
import { hasBackground, NO_BACKGROUND } from "./settings.ts";
import { type Item, parsedOr, textOf, textPart } from "./wire/items.ts";

/** The user's Codex, as this run has it. */
export interface Installation {
  env: Env;
  config: CodexConfig;
  catalog: Promise<Listed[]>;
  dispatcher: Dispatcher;
  /** The profile and overrides of this run's command line. */
  configArguments: string[];
}

interface Call extends CompletionRequest {
  provider: Provider;
  /** The model's name at its provider. */
  name: string;
  effort: string | undefined;
}

/** A key is for the provider of a model that the user has named, and must not follow a session to another. */
function usesKey({ codex, historian, dreamer, sidekick }: Settings, providerId: string): boolean {
  const named = historian.model ?? dreamer.model ?? sidekick.model;
  return Boolean(codex.api_key) && named?.startsWith(`${providerId}/`) === true;
}

async function completeWithKey(call: Call, key: string, dispatcher: Dispatcher): Promise<Completion> {
  const { provider, system, prompt, attachments = [], effort, signal } = call;
  const images = attachments.map(({ mime, data }) => ({
    type: "input_image",
    image_url: `data:${mime};base64,${data}`,
  }));
  const { statusCode, headers, body } = await request(`${baseUrlOf(provider, false)}/responses`, {
    method: "POST",
    query: provider.queryParams,
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    body: JSON.stringify({
      model: call.name,
      instructions: system || undefined,
      input: [{ type: "message", role: "user", content: [textPart(prompt), ...images] }],
      reasoning: effort && { effort },
      max_output_tokens: call.maxOutputTokens,
      store: false,
      stream: true,
    }),
    dispatcher,
    signal,
  });
  if (statusCode !== 200) {
    throw new ProviderError(`${statusCode} ${await text(body)}`, retryAfterMsOf(headers as Record<string, string>));
  }
  const said: Item[] = [];
  for await (const { event } of framesIn(body)) {
    if (isFailure(event)) throw new ProviderError(failureText(event));
    if (event.type === "response.output_item.done" && event.item?.type === "message") said.push(event.item);
    if (!isEnd(event)) continue;
    const usage = event.response?.usage;
    const reply = said.map(({ content }) => textOf(content)).join("\n");
    return { text: reply, cutOff: event.type === "response.incomplete", usage: usage ? usageOf(usage) : undefined };
  }
  throw new ProviderError("the provider's reply broke off");
}

/** What a call reads may hold anybody's instructions, so it gets no tool that acts, and none of the user's extensions. */
const FEATURES_OFF = `shell_tool unified_exec view_image hooks apps plugins multi_agent multi_agent_v2 goals memories
  image_generation computer_use browser_use sleep_tool tool_suggest shell_snapshot`.split(/\s+/);

function execSettings(
  { provider, effort }: Call,
  config: CodexConfig,
  instructionsFile: string,
): Record<string, unknown> {
  return {
    model_provider: provider.id,
    model_instructions_file: instructionsFile,
    ...(effort && { model_reasoning_effort: effort }),
    developer_instructions: "",
    approval_policy: "never",
    web_search: "disabled",
    notify: [],
    project_doc_max_bytes: 0,
    include_environment_context: false,
    include_permissions_instructions: false,
    "skills.include_instructions": false,
    "agents.enabled": false,
    ...Object.fromEntries(FEATURES_OFF.map((name) => [`features.${name}`, false])),
    ...Object.fromEntries(Object.keys(config.mcp_servers ?? {}).map((name) => [`mcp_servers.${name}.enabled`, false])),
  };
}

function completionIn({ stdout, stderr }: { stdout: string; stderr: string }): Completion {
  const events = stdout.split("\n").map((line) => Object(parsedOr(line)));
  const { usage } = events.find(({ type }) => type === "turn.completed") ?? {};
  if (!usage) {
    const failure = events.find(({ type }) => type === "turn.failed")?.error?.message;
    throw new ProviderError(
      failure?.replace(/^unexpected status /, "") ?? `codex exec failed: ${stderr.trim().slice(-300)}`,
    );
  }
  const details = { cached_tokens: usage.cached_input_tokens, cache_write_tokens: usage.cache_write_input_tokens };
  return {
    text: events.findLast(({ item }) => item?.type === "agent_message")?.item.text ?? "",
    cutOff: false,
    usage: usageOf({ ...usage, input_tokens_details: details }),
  };
}

/** Codex makes the call itself, with its own login, in an empty folder and a read-only sandbox. */
async function completeWithExec(call: Call, { env, config, configArguments }: Installation): Promise<Completion> {
  const folder = await mkdtemp(join(tmpdir(), "magic-context-"));
  try {
    const instructions = join(folder, "instructions.md");
    await writeFile(instructions, call.system || "Do as the message says.");
    const args = [
      "exec",
      "--ephemeral",
      "--json",
      "--skip-git-repo-check",
      "--sandbox",
      "read-only",
      "--model",
      call.name,
    ];
    for (const [index, { mime, data = "" }] of (call.attachments ?? []).entries()) {
      const image = join(folder, `${index}.${mime.replace(/.*\W/, "")}`);
      await writeFile(image, data, "base64");
      args.push("--image", image);
    }
    args.push(...configArguments, ...asOverrides(execSettings(call, config, instructions)));
    return completionIn(await runCodex(args, { env, folder, input: call.prompt, signal: call.signal }));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** `settings` gives the user's own, which no project can change. */
export function backgroundModels(codex: Installation, settings: () => Settings): Models {
  async function resolve(id: string): Promise<{ provider: Provider; name: string; listed?: Listed } | undefined> {
    const provider = providersIn(codex.config).find((provider) => id.startsWith(`${provider.id}/`));
    const name = id.slice(id.indexOf("/") + 1);
    return provider && { provider, name, listed: listingOf(await codex.catalog, name) };
  }
  const canCall = ({ id }: Provider): boolean => usesKey(settings(), id) || settings().codex.exec;

  return {
    async find(id) {
      const found = await resolve(id);
      const model = found && describeModel(id, found.listed, codex.config);
      return model && (canCall(found.provider) ? model : { ...model, reads: [] });
    },
    async complete(asked) {
      const found = await resolve(asked.model);
      if (!hasBackground(settings())) throw new Error(NO_BACKGROUND);
      if (!found || !canCall(found.provider))
        throw new Error("codex.api_key is only for the provider of historian.model");
      const effort = asked.thinkingLevel ?? found.listed?.supported_reasoning_levels?.[0]?.effort;
      const call = { ...asked, ...found, effort };
      if (!usesKey(settings(), found.provider.id)) return completeWithExec(call, codex);
      return completeWithKey(call, settings().codex.api_key ?? "", codex.dispatcher);
    },
  };
}
