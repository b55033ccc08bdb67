/** The files that point Pi at the scripted provider, and a past session in its file format. */
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { FormatName } from "../provider/formats/format.ts";
import { REPLAY_MARK, REPLAYED_TOOLS, spellArgs } from "../provider/script.ts";
import type { Turn } from "../sessions/session.ts";
import { replaySource, writeFile } from "./base.ts";
import type { HostOptions } from "./driver.ts";
import { type Catalog, DOLLARS_PER_MILLION } from "./models.ts";

const APIS: Record<FormatName, string> = {
  anthropic: "anthropic-messages",
  responses: "openai-responses",
  chat: "openai-completions",
  gemini: "google-generative-ai",
};

/** RPC has no tree navigation, so two commands supply it. `testkit-branch` answers with a status of that key. */
const testkitExtension = ({ providerUrl, realTools }: HostOptions): string => `${replaySource(providerUrl)}
export default (pi) => {
  for (const name of ${JSON.stringify(realTools ? [] : REPLAYED_TOOLS)}) {
    const execute = async (_id, input) => ({ content: [{ type: "text", text: await replay(name, input) }], details: {} });
    pi.registerTool({ name, label: name, description: "${REPLAY_MARK}", parameters: { type: "object", properties: {} }, execute });
  }
  pi.registerCommand("testkit-go", { handler: async (id, ctx) => void (await ctx.navigateTree(id, { summarize: false })) });
  pi.registerCommand("testkit-branch", {
    handler: async (_args, { ui, sessionManager }) => {
      const turnIds = sessionManager.getBranch().filter((entry) => entry.message?.role === "user").map((entry) => entry.id);
      ui.setStatus("testkit-branch", JSON.stringify({ turnIds, leafId: sessionManager.getLeafId() }));
    },
  });
};`;

export function writePiHome(home: string, options: HostOptions, { providerId, format, large, small }: Catalog): void {
  const folder = join(home, ".pi/agent");
  for (const [name, source] of Object.entries({
    testkit: testkitExtension(options),
    ...options.extensions,
  })) {
    writeFile(join(folder, `extensions/${name}.js`), source);
  }
  const models = [large, small].map(({ id, windowTokens, outputTokens }) => ({
    id,
    reasoning: true,
    input: ["text", "image"],
    contextWindow: windowTokens,
    maxTokens: outputTokens,
    cost: DOLLARS_PER_MILLION,
    ...options.modelEntry,
  }));
  const baseUrl = format === "anthropic" ? options.providerUrl : `${options.providerUrl}/v1`;
  writeFile(join(folder, "models.json"), {
    providers: { [providerId]: { baseUrl, api: APIS[format], apiKey: "scripted", models } },
  });
  writeFile(join(folder, "settings.json"), {
    packages: options.plugin ? [options.plugin] : [],
    defaultProvider: providerId,
    defaultModel: large.id,
    cacheWarming: "off",
    ...options.hostSettings,
  });
  if (options.settings) writeFile(join(folder, "magic-context.jsonc"), options.settings);
}

export const piSessionFolder = (home: string, project: string): string =>
  join(home, ".pi/agent/sessions", `--${project.replace(/^[/\\]/, "").replace(/[/\\:]/g, "-")}--`);

/** Thinking is left out, since the provider never signed it. The last message is dated just before `nowMs`. */
export function piSessionFile(
  turns: readonly Turn[],
  project: string,
  catalog: Catalog,
  nowMs: number,
): { id: string; text: string } {
  const counts = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const usage = { ...counts, totalTokens: 0, cost: { ...counts, total: 0 } };
  const source = { api: APIS[catalog.format], provider: catalog.providerId, model: catalog.large.id, usage };
  const textBlocks = (text?: string): object[] => (text ? [{ type: "text", text }] : []);

  const messages: object[] = [];
  for (const turn of turns) {
    messages.push({ role: "user", content: textBlocks(turn.user) });
    for (const step of turn.steps) {
      const calls = (step.calls ?? []).map((call, index) => ({ ...call, id: `seed_${messages.length}_${index}` }));
      const toolCalls = calls.map((call) => ({
        type: "toolCall",
        id: call.id,
        name: call.name,
        arguments: spellArgs(call, "pi"),
      }));
      const stopReason = calls.length ? "toolUse" : "stop";
      messages.push({ role: "assistant", content: [...textBlocks(step.text), ...toolCalls], ...source, stopReason });
      for (const { id, name, output, isError = false } of calls) {
        messages.push({ role: "toolResult", toolCallId: id, toolName: name, content: textBlocks(output), isError });
      }
    }
  }

  const timeOf = (index: number): number => nowMs - 1000 * (messages.length - index);
  const idOf = (index: number): string | null => (index < 0 ? null : index.toString(16).padStart(8, "0"));
  const header = { type: "session", version: 3, id: randomUUID(), timestamp: new Date(timeOf(0)), cwd: project };
  const entries = messages.map((message, index) => ({
    type: "message",
    id: idOf(index),
    parentId: idOf(index - 1),
    timestamp: new Date(timeOf(index)),
    message: { ...message, timestamp: timeOf(index) },
  }));
  return { id: header.id, text: [header, ...entries].map((entry) => `${JSON.stringify(entry)}\n`).join("") };
}
