/** The files that point Codex at the scripted provider, and a past thread in its file format. */
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { stringify } from "smol-toml";
import type { Turn } from "../sessions/session.ts";
import { binOf, writeFile, writeScript } from "./base.ts";
import { commandOf, replayFileIn } from "./codex-tools.ts";
import type { HostOptions } from "./driver.ts";
import type { Catalog, Model } from "./models.ts";

export const KEY_VARIABLE = "SCRIPTED_KEY";
/** Codex's own system prompt and tools take 13,000 tokens, so a smaller window than this gets fewer of both. */
const LEAST_WINDOW_FOR_OWN_PROMPT = 100_000;

const isSmall = ({ windowTokens = Infinity }: HostOptions): boolean => windowTokens < LEAST_WINDOW_FOR_OWN_PROMPT;

const nodeCommand = (): string => (process.versions.bun ? "node" : process.execPath);

/** The only `codex` on the host's PATH. */
export const codexIn = (home: string): string => join(home, "bin/codex");

/** What the user runs: our command where that is installed, or else plain `codex`. */
export const aliasIn = (home: string): string => join(home, "bin/mcodex");

type Listing = { slug: string; model_messages?: object };
let bundled: Listing[] | undefined;

function bundledModels(home: string): Listing[] {
  const options = { env: { HOME: home, PATH: process.env.PATH }, stdio: "pipe", maxBuffer: 1 << 26 } as const;
  bundled ??= JSON.parse(execFileSync(codexIn(home), ["debug", "models", "--bundled"], options).toString()).models;
  return bundled ?? [];
}

/** A model is like the bundled one that its name begins with: gpt-5.5 calls its tools directly, the others in code. */
function listingOf({ id, windowTokens }: Model, home: string, options: HostOptions): object {
  const models = bundledModels(home);
  const like = models.find(({ slug }) => id.startsWith(slug)) ?? models[0];
  const brief = "You are Codex, a coding agent.";
  return {
    ...like,
    slug: id,
    context_window: windowTokens,
    max_context_window: windowTokens,
    ...(isSmall(options) && {
      base_instructions: brief,
      model_messages: { ...like?.model_messages, instructions_template: brief },
    }),
    ...options.modelEntry,
  };
}

export function writeCodexHome(home: string, options: HostOptions, { providerId, large, small }: Catalog): void {
  const folder = join(home, ".codex");
  writeScript(codexIn(home), [nodeCommand(), binOf("@openai/codex", "codex")]);
  const ours = options.plugin && [nodeCommand(), join(options.plugin, "../cli/dist/index.js"), "codex"];
  writeScript(aliasIn(home), ours || [codexIn(home)]);
  const models = [large, small].map((model) => listingOf(model, home, options));
  const url = `${options.providerUrl}/v1`;
  const isBuiltIn = providerId === "openai";
  const config = {
    model: large.id,
    model_provider: providerId,
    model_catalog_json: writeFile(join(folder, "models.json"), { models }),
    // Nothing may leave the machine, whichever provider a test chooses.
    openai_base_url: url,
    chatgpt_base_url: `${options.providerUrl}/no-chatgpt`,
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    feedback: { enabled: false },
    features: { daemon_auto_start: false, plugins: false, apps: false, shell_snapshot: false },
    approval_policy: "never",
    sandbox_mode: "danger-full-access",
    allow_login_shell: false,
    ...(!options.realTools && { shell_environment_policy: { set: { BASH_ENV: replayFileIn(home) } } }),
    model_providers: isBuiltIn ? {} : { [providerId]: { name: "Scripted", base_url: url, env_key: KEY_VARIABLE } },
    ...(isSmall(options) && { agents: { enabled: false }, skills: { include_instructions: false } }),
    ...options.hostSettings,
  };
  writeFile(join(folder, "config.toml"), stringify(config));
  if (isBuiltIn) writeFile(join(folder, "auth.json"), { OPENAI_API_KEY: "scripted" });
  // Background calls need a key and a model that the user has named.
  const given = Object(options.settings);
  const historian = { model: `${providerId}/${large.id}`, ...given.historian };
  writeFile(join(folder, "magic-context.jsonc"), { codex: { api_key: "background" }, ...given, historian });
}

function itemsOf({ user, steps }: Turn, turn: number): object[] {
  const message = (role: string, type: string, text: string): object => ({
    type: "message",
    id: `msg_${randomUUID()}`,
    role,
    content: [{ type, text }],
  });
  const replies = steps.flatMap(({ text, calls = [] }, step) => {
    const idOf = (index: number): string => `seed_${turn}_${step}_${index}`;
    return [
      ...(text ? [message("assistant", "output_text", text)] : []),
      ...calls.map((call, index) => ({
        type: "function_call",
        call_id: idOf(index),
        name: "exec_command",
        arguments: JSON.stringify({ cmd: commandOf(call) }),
      })),
      ...calls.map(({ output = "", isError }, index) => ({
        type: "function_call_output",
        call_id: idOf(index),
        output: `Wall time: 0.1 seconds\nProcess exited with code ${Number(isError ?? 0)}\nOutput:\n${output}`,
      })),
    ];
  });
  return [message("user", "input_text", user), ...replies];
}

/** Returns the thread's id. Its last item is dated just before now. */
export function writeCodexThread(home: string, project: string, turns: readonly Turn[], providerId: string): string {
  const id = randomUUID();
  const items = turns.flatMap(itemsOf);
  const timeOf = (index: number): string => new Date(Date.now() - 1000 * (items.length - index)).toISOString();
  const timestamp = timeOf(0);
  const meta = {
    id,
    timestamp,
    cwd: project,
    originator: "testkit",
    cli_version: "0.177.4",
    source: "cli",
    model_provider: providerId,
  };
  const rows = [
    { timestamp, type: "session_meta", payload: meta },
    ...items.map((payload, index) => ({ timestamp: timeOf(index), type: "response_item", payload })),
  ];
  const name = `rollout-${timestamp.slice(0, 19).replaceAll(":", "-")}-${id}.jsonl`;
  const path = join(home, ".codex/sessions", ...timestamp.slice(0, 10).split("-"), name);
  writeFile(path, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  return id;
}
