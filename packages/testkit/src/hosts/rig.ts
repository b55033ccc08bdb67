/** A scripted provider and a real host, brought up and down together. */
import { type ProviderOptions, ScriptedProvider } from "../provider/provider.ts";
import type { RecordedRequest } from "../provider/record.ts";
import type { Args } from "../provider/request.ts";
import type { Reply } from "../provider/script.ts";
import type { Turn } from "../sessions/session.ts";
import { waitFor } from "./base.ts";
import { ClaudeCodeHost } from "./claude-code.ts";
import { CodexHost } from "./codex.ts";
import type { Attachment, HostDriver, HostName, HostOptions } from "./driver.ts";
import { LmStudioHost } from "./lmstudio.ts";
import { catalogOf } from "./models.ts";
import { OpenCodeHost } from "./opencode.ts";
import { OpenCode2Host } from "./opencode2.ts";
import { PiHost } from "./pi.ts";

export const HOST_NAMES = ["opencode", "pi"] as const satisfies HostName[];
export type HostOf<Name extends HostName> = Name extends "opencode"
  ? OpenCodeHost
  : Name extends "opencode2"
    ? OpenCode2Host
    : Name extends "lmstudio"
      ? LmStudioHost
      : Name extends "claude-code"
        ? ClaudeCodeHost
        : Name extends "codex"
          ? CodexHost
          : PiHost;

export interface RigOptions<Name extends HostName = HostName> extends Omit<HostOptions, "providerUrl"> {
  host: Name;
  /** By default each model's real window is the one that the host is told. */
  provider?: ProviderOptions;
  /** A past session to open. */
  history?: readonly Turn[];
}

/** How long a turn that ended early is given to resume by itself, as it may after an overflow. */
const RESUME_GRACE_MS = 2000;

export function createHost<Name extends HostName>(name: Name, options: HostOptions): HostOf<Name> {
  if (name === "opencode2") return new OpenCode2Host(options) as HostOf<Name>;
  if (name === "claude-code") return new ClaudeCodeHost(options) as HostOf<Name>;
  if (name === "codex") return new CodexHost(options) as HostOf<Name>;
  if (name === "lmstudio") return new LmStudioHost(options) as HostOf<Name>;
  return (name === "opencode" ? new OpenCodeHost(options) : new PiHost(options)) as HostOf<Name>;
}

export class Rig<Name extends HostName = HostName> implements AsyncDisposable {
  readonly provider: ScriptedProvider;
  readonly host: HostOf<Name>;
  /** From launching the host until it took commands. */
  startMs = 0;

  constructor(provider: ScriptedProvider, host: HostOf<Name>) {
    this.provider = provider;
    this.host = host;
    provider.options.spell = (host as HostDriver).spell;
  }

  /** Plays one turn, and returns the agent's last request in it. */
  async say(text: string, replies: Reply[] = [], attachments?: Attachment[]): Promise<RecordedRequest> {
    this.provider.queue(...replies);
    await this.finishTurn(text, attachments);
    return this.provider.last();
  }

  /** Has the agent call one tool, and returns the result as the model saw it. */
  async callTool(name: string, args: Args): Promise<string> {
    const result = (await this.say("Go ahead.", [{ calls: [{ name, args }] }, "Done."])).results.at(-1);
    if (!result) throw new Error(`No result of ${name} reached the model.`);
    return result.text;
  }

  /** Sends a prompt, and says whether the provider's script was then played to its end. */
  async finishTurn(text: string, attachments?: Attachment[]): Promise<boolean> {
    const { provider, host } = this;
    await host.prompt(text, attachments);
    while (provider.script.pending > 0) {
      const seen = provider.ofKind("agent").length;
      const resumed = await waitFor(() => provider.ofKind("agent").length > seen, RESUME_GRACE_MS).catch(() => false);
      if (!resumed) break;
      await host.idle();
    }
    const [error] = provider.errors.splice(0);
    if (error) throw error;
    return provider.script.pending === 0;
  }

  async close(): Promise<void> {
    await this.host.dispose().finally(() => this.provider.close());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

export async function startRig<Name extends HostName>(options: RigOptions<Name>): Promise<Rig<Name>> {
  const { large, small } = catalogOf(options);
  const windowTokens = (model: string): number => (model.endsWith("-scripted-small") ? small : large).windowTokens;
  const provider = await ScriptedProvider.start({ windowTokens, realTools: options.realTools, ...options.provider });
  let rig: Rig<Name> | undefined;
  try {
    rig = new Rig(provider, createHost(options.host, { ...options, providerUrl: provider.url }));
    if (options.history) await rig.host.seed(options.history);
    const launchedAtMs = performance.now();
    await rig.host.start();
    rig.startMs = Math.round(performance.now() - launchedAtMs);
    return rig;
  } catch (error) {
    await (rig ?? provider).close();
    throw error;
  }
}

/** Runs `use` with a rig, and cleans up whatever happens. */
export async function withRig<Name extends HostName, T>(
  options: RigOptions<Name>,
  use: (rig: Rig<Name>) => Promise<T>,
): Promise<T> {
  const rig = await startRig(options);
  try {
    return await use(rig);
  } finally {
    await rig.close();
  }
}
