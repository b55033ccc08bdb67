/** The files that point Claude Code at the scripted provider, and a past session in its transcript format. */
import { randomUUID } from "node:crypto";
import { delimiter, join } from "node:path";
import { inClaudeCode } from "../provider/claude-code-tools.ts";
import { REPLAY_MARK } from "../provider/script.ts";
import type { Turn } from "../sessions/session.ts";
import { writeFile } from "./base.ts";
import type { HostOptions } from "./driver.ts";
import type { Catalog } from "./models.ts";

export const API_KEY = "scripted";
/** The host keeps 33,000 tokens of any window free, so it cannot work in a much smaller one than this. */
export const LEAST_WINDOW_TOKENS = 100_000;

/** A built-in tool checks its call against the disk, and words its own result. So the call is refused, and its row reworded. */
const replayMod = (providerUrl: string, isBrief: boolean): string => `
const TOOLS = ["Read", "Bash", "Edit", "Write"];
export function register(on) {
  const replayed = new Map();
  on("tool.describe", { tool: TOOLS }, async ($, e, next) => {
    const described = await next(e);
    return { ...described, description: "${REPLAY_MARK} " + (${isBrief} ? "" : described.description) };
  });
  on("tool.call", { tool: TOOLS }, async ($, e) => {
    const init = { method: "POST", body: JSON.stringify({ id: e.tool_use_id }) };
    replayed.set(e.tool_use_id, JSON.parse((await $.http.fetch(${JSON.stringify(`${providerUrl}/tool`)}, init)).text));
    return { deny: "Replayed." };
  });
  on("session.append", { door: "tool-result" }, ($, e, next) => {
    const [block] = e.message.content;
    const result = replayed.get(block.tool_use_id);
    if (!replayed.delete(block.tool_use_id)) return next(e);
    const content = [{ ...block, content: result.output, is_error: result.isError === true }];
    return next({ ...e, message: { ...e.message, content } });
  });
}`;

function writeMod(home: string, name: string, source: string): string {
  const folder = join(home, "mods", name);
  writeFile(join(folder, ".claude-plugin/plugin.json"), { name, version: "0.0.0", description: "For a test." });
  writeFile(join(folder, "hooks/hooks.json"), { modules: ["./mod.js"] });
  writeFile(join(folder, "hooks/mod.js"), source);
  return folder;
}

export function writeClaudeCodeHome(home: string, project: string, options: HostOptions, catalog: Catalog): void {
  const extensions = Object.entries(options.extensions ?? {}).map(([name, source]) => writeMod(home, name, source));
  const replay = options.realTools
    ? []
    : writeMod(home, "testkit", replayMod(options.providerUrl, catalog.large.windowTokens < LEAST_WINDOW_TOKENS));
  const folders = [extensions, options.plugin ?? [], replay].flat();
  writeFile(join(home, ".claude/settings.json"), {
    ...(folders.length > 0 && { env: { CLAUDE_CODE_PLUGIN_DIRS: folders.join(delimiter) } }),
    permissions: options.realTools ? { defaultMode: "acceptEdits", allow: ["Bash"] } : { defaultMode: "dontAsk" },
    ...options.hostSettings,
  });
  // Otherwise the terminal interface opens with questions.
  writeFile(join(home, ".claude.json"), {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [API_KEY], rejected: [] },
    projects: { [project]: { hasTrustDialogAccepted: true } },
  });
  // The host takes one window for all the models that it does not know.
  const untold = [catalog.large, catalog.small].filter(
    (model) => model === catalog.small || model.windowTokens < LEAST_WINDOW_TOKENS,
  );
  const limits = Object.fromEntries(untold.map(({ id, windowTokens }) => [`anthropic/${id}`, windowTokens]));
  if (options.plugin)
    writeFile(join(home, ".claude/magic-context.jsonc"), { context_limit: limits, ...options.settings });
}

export const transcriptPath = (home: string, project: string, sessionId: string): string =>
  join(home, ".claude/projects", project.replace(/[^a-zA-Z0-9]/g, "-"), `${sessionId}.jsonl`);

/** Thinking is left out, since the provider never signed it. The last row is dated just before `nowMs`. */
export function transcriptOf(
  turns: readonly Turn[],
  session: { sessionId: string; cwd: string; model: string },
  nowMs: number,
): string {
  const { sessionId, cwd, model } = session;
  const usage = { input_tokens: 0, output_tokens: 0 };
  const messages: { role: string; content: unknown; [field: string]: unknown }[] = [];
  for (const { user, steps } of turns) {
    messages.push({ role: "user", content: user });
    for (const { text, calls = [] } of steps) {
      const id = `seed_${messages.length}`;
      const made = calls.map((call, index) => ({ ...inClaudeCode(call), id: `${id}_${index}` }));
      const uses = made.map(({ id, name, args }) => ({ type: "tool_use", id, name, input: args }));
      for (const block of [...(text ? [{ type: "text", text }] : []), ...uses]) {
        messages.push({ id, type: "message", role: "assistant", model, content: [block], usage });
      }
      for (const { id, output = "", isError } of made) {
        const content = [{ type: "tool_result", tool_use_id: id, content: output, is_error: isError }];
        messages.push({ role: "user", content });
      }
    }
  }
  const uuids = messages.map(() => randomUUID());
  const rows = messages.map((message, index) => ({
    parentUuid: uuids[index - 1] ?? null,
    isSidechain: false,
    type: message.role,
    message,
    uuid: uuids[index],
    timestamp: new Date(nowMs - 1000 * (messages.length - index)),
    cwd,
    sessionId,
  }));
  return rows.map((row) => `${JSON.stringify(row)}\n`).join("");
}
