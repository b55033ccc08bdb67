// The mod: Claude Code loads this into its own process, where there is no Node. A hook that throws is skipped.

import { OWN_TOOLS } from "@magic-context/core";
import type { AppendedRow, Dollar, Next, On, Result, ToolCall } from "./mod/api.ts";
import { hostOf } from "./mod/host.ts";
import { Manager } from "./mod/manager.ts";
import { readAhead } from "./mod/read-ahead.ts";
import { OLDEST_CLAUDE_CODE, TOOL_PREFIX } from "./names.ts";
import { ENTRY_ATTACHMENTS } from "./rows/authors.ts";

/** Only a placeholder or the mark of a secret can be objected to. */
const MARKED = /§|REDACTED/;
/** A hook costs a call more than a matcher does, so the commonest tools are heard only if their text is marked. */
const OTHER_TOOLS = /^(?!(?:Read|Write|Edit|Bash)$)/;
const TOOL_NAMES = Object.values(OWN_TOOLS).map((name) => TOOL_PREFIX + name);
const FOLDED = "Magic Context folded the earlier conversation. /ctx-status shows what the prompt holds.";

let manager: Manager | undefined;

async function onRow($: Dollar, event: AppendedRow, next: Next<"session.append">): Result<"session.append"> {
  if (!manager?.isActive) return next(event);
  const stored = await next(await manager.withoutTagEchoes(event));
  if (stored.message) await manager.onRow(hostOf($), { ...event, message: stored.message });
  return stored;
}

async function guard(_$: Dollar, event: ToolCall, next: Next<"tool.call">): Result<"tool.call"> {
  const objection = MARKED.test(JSON.stringify(event)) && (await manager?.objectionTo(event));
  return objection ? { deny: objection } : next(event);
}

export function register(on: On): void {
  on("session.start", async ($, event, next) => {
    const host = hostOf($);
    const { version } = await host.version();
    if (version.localeCompare(OLDEST_CLAUDE_CODE, "en", { numeric: true }) < 0) {
      host.tell(`Magic Context is off: it needs Claude Code ${OLDEST_CLAUDE_CODE} or later. Run \`claude update\`.`);
      return next(event);
    }
    const { enabledPlugins = {} } = await host.settings();
    const plugins = Object.keys(enabledPlugins).filter((name) => enabledPlugins[name]);
    manager = new Manager(host, event, plugins);
    await manager.start();
    return next(event);
  });

  on("session.end", async (_$, event, next) => {
    await manager?.onSessionEnd();
    return next(event);
  });

  on("prompt.compose", async (_$, event, next) => {
    const { sections } = await next(event);
    const text = manager?.isActive ? manager.guidance : undefined;
    return { sections: text ? [...sections, { id: "magic-context:guidance", text, scope: "session" }] : sections };
  });

  // Each row that is heard costs a step a few milliseconds, so only those that can be entries are.
  on("session.append", { message: { type: ["user", "assistant"] } }, onRow);
  on("session.append", { message: { name: ["compact_boundary", ...ENTRY_ATTACHMENTS] } }, onRow);

  on("classic.PostToolBatch", async ($, event, next) => {
    const result = await next(event);
    if (manager?.isActive) await manager.onToolBatch(hostOf($), event);
    return result;
  });

  on("turn.start", async ($, event, next) => {
    if (manager?.isActive) await manager.onTurnStart(hostOf($), event.agentId);
    return next(event);
  });

  on("turn.step", async function* ($, event, next) {
    if (!manager?.isActive) return yield* next(event);
    await manager.beforeStep(hostOf($), event);
    const result = yield* readAhead(next(event));
    manager.threadOf(event.agentId).endStep(result);
    return result;
  });

  on("turn.complete", async ($, event, next) => {
    await manager?.onTurnEnd(hostOf($), event.agentId);
    return next(event);
  });

  on("session.compact", async ($, event, next) => (await manager?.onCompaction(hostOf($), event)) ?? next(event));

  on("tool.call", { tool: "Write", content: MARKED }, guard);
  on("tool.call", { tool: "Edit", new_string: MARKED }, guard);
  on("tool.call", { tool: "Bash", command: MARKED }, guard);
  on("tool.call", { tool: OTHER_TOOLS }, guard);

  on("tool.call", { tool: TOOL_NAMES }, async ($, event, next) => {
    return manager ? { result: await manager.runTool(hostOf($), event) } : next(event);
  });

  on("command.run", { command: /^ctx-/ }, async ($, event, next) => {
    if (!manager?.commands.includes(event.command)) return next(event);
    const text = await manager.runCommand(hostOf($), event.command, event.args);
    return text ? { text, isTextDisplayOnly: true } : {};
  });

  // The terminal would show the whole record, as if the user had typed it.
  on("ui.render", { component: "UserMessage", props: { text: /<\/ctx-fold>$/ } }, (_$, event, next) =>
    next({ ...event, props: { ...event.props, text: FOLDED } }),
  );
}
