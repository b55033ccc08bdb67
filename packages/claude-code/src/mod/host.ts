// Claude Code reads a mod's source to list what it calls, and so lets `$` be neither stored nor passed around freely.
// Every call that we make is therefore spelt out here.

import type { Offer } from "../protocol.ts";
import type { Child, CompletionRequest, Dollar } from "./api.ts";

export function hostOf($: Dollar) {
  return {
    pluginFolder: $.plugin.root,
    after: (ms: number, run: () => void) => $.clock.after(ms, run),
    readFile: (path: string) => $.fs.read(path),
    settings: () => $.settings.read(),
    tell: (text: string) => $.ui.log(text),
    showStatus: (text: string | undefined) => $.ui.status(text),
    // The host would hold up /clear and its exit for a call that is not streamed.
    ask: (request: CompletionRequest, signal: AbortSignal) => $.model.stream(request, { signal }),

    openChild: (argv: string[], env: Record<string, string>) => $.process.open({ argv, cwd: $.plugin.root, env }),
    sendToChild: (token: Child, text: string) => $.process.send({ token, text }),
    readFromChild: (token: Child) => $.process.read({ token }),
    closeChild: (token: Child) => $.process.close({ token }),

    addTool: (tool: Offer["tools"][number]) => $.tool.register({ ...tool, isDeferred: false }),
    addCommand: (command: Offer["commands"][number]) => $.command.register(command),
    submit: (text: string, consent?: string) => $.prompt.submit({ text, asUser: true, consent }),

    sessionId: () => $.session.id(),
    version: () => $.session.version(),
    info: () => $.session.info(),
    directory: () => $.session.cwd(),
    projectRoot: () => $.session.root(),
    tasks: () => $.tool.call({ tool: "TaskList" }),
    model: () => $.session.model(),
    agents: () => $.agent.list(),
    outputLimit: () => $.env.get("CLAUDE_CODE_MAX_OUTPUT_TOKENS"),
    usage: () => $.session.usage(),
    usageByCategory: () => $.session.usage({ breakdown: "summary" }),
    newestMessages: (last: number, agentId?: string) => $.session.messages({ last, agentId }),
    addNote: (text: string, agentId?: string) =>
      $.session.append({ agentId, message: { type: "user", content: [{ type: "text", text }] } }),

    compact: () => $.command.run({ command: "compact" }),
    compactionPercentage: () => $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"),
    setCompactionPercentage: (value: string | undefined) => $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", value),
  };
}

export type Host = ReturnType<typeof hostOf>;
