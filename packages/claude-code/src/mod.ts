// The mod: Claude Code loads this into its own process, where there is no Node. A hook that throws is skipped.

import type { On } from "./mod/api.ts";
import { hostOf } from "./mod/host.ts";
import { Manager } from "./mod/manager.ts";

const FOLDED = "Magic Context folded the earlier conversation. /ctx-status shows what the prompt holds.";

export function register(on: On): void {
  let manager: Manager | undefined;

  on("session.start", async ($, event, next) => {
    const host = hostOf($);
    const { enabledPlugins = {} } = await host.settings();
    const plugins = Object.keys(enabledPlugins).filter((name) => enabledPlugins[name]);
    manager = new Manager(host, event, plugins);
    await manager.start();
    return next(event);
  });

  on("session.end", async (_$, event, next) => {
    await manager?.onSessionEnd(event.reason);
    return next(event);
  });

  on("prompt.compose", async (_$, event, next) => {
    const { sections } = await next(event);
    const text = manager?.guidance;
    return { sections: text ? [...sections, { id: "magic-context:guidance", text, scope: "session" }] : sections };
  });

  on("session.append", async ($, event, next) => {
    if (manager?.guidance === undefined) return next(event);
    const stored = await next(await manager.withoutTagEchoes(event));
    if (stored.message) await manager.onRow(hostOf($), { ...event, message: stored.message });
    return stored;
  });

  on("classic.PostToolBatch", async ($, event, next) => {
    const result = await next(event);
    if (manager?.guidance !== undefined) await manager.onToolBatch(hostOf($), event);
    return result;
  });

  on("turn.step", async function* ($, event, next) {
    if (manager?.guidance === undefined) return yield* next(event);
    await manager.beforeStep(hostOf($), event);
    const result = yield* next(event);
    manager.threadOf(event.agentId).endStep(result);
    return result;
  });

  on("turn.complete", async ($, event, next) => {
    await manager?.onTurnEnd(hostOf($), event.agentId);
    return next(event);
  });

  on("session.compact", async ($, event, next) => (await manager?.onCompaction(hostOf($), event)) ?? next(event));

  on(
    "tool.call",
    { tool: ["Write", "Edit", "NotebookEdit", "Bash", /^mcp__magic-context__/] },
    async ($, event, next) => {
      const objection = await manager?.objectionTo(event);
      if (objection) return { deny: objection };
      const isOurs = event.tool.startsWith("mcp__");
      return manager && isOurs ? { result: await manager.runTool(hostOf($), event) } : next(event);
    },
  );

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
