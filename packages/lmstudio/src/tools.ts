import type { LLMTool, LLMToolParameters, ToolCallRequest } from "@lmstudio/sdk";
import { copiedPlaceholder, jsonSchemaOf, messageOf, type Session, type Tool } from "@magic-context/core";
import { untilAborted } from "@magic-context/core/background/waiting";
import { formatTokens } from "@magic-context/core/text/format";
import { estimateTokens } from "@magic-context/core/text/tokens";
import type { Drawing } from "./round.ts";
import { type Controller, say } from "./runtime.ts";
import { CHAT_FORM } from "./settings.ts";

export type RemoteTool = Awaited<ReturnType<Controller["startToolUseSession"]>>["tools"][number];
type Call = ToolCallRequest & { callId: number };
type ShownCall = Parameters<Controller["requestConfirmToolCall"]>[0] & { toolCallRequestId?: string };
type Status = ReturnType<Controller["createToolStatus"]>;

/** The app ties a call's blocks and status together by a number. As in its SDK, they start at random. */
let nextCallId = Math.floor(Math.random() * 2 ** 38) * 10_000;

class Denial extends Error {}

const definitionOf = (name: string, description: string, schema: object): LLMTool => ({
  type: "function",
  function: { name, description, parameters: { type: "object", properties: {}, ...schema } as LLMToolParameters },
});

/** Our tools and those of other plugins, for one reply. */
export class Toolbox {
  readonly definitions: LLMTool[];
  #ctl: Controller;
  #session: Session | undefined;
  #own: readonly Tool[];
  #remote: readonly RemoteTool[];
  #spentTokens = 0;
  #budgetSaid = false;

  constructor(ctl: Controller, session: Session | undefined, own: readonly Tool[], remote: readonly RemoteTool[]) {
    this.#ctl = ctl;
    this.#session = session;
    this.#own = own;
    // Of two with one name the later serves, as in the app. In order of name, they keep the prompt's start the same.
    this.#remote = [...new Map(remote.map((tool) => [tool.name, tool])).values()]
      .filter((tool) => !own.some(({ name }) => name === tool.name))
      .sort((a, b) => a.name.localeCompare(b.name));
    this.definitions = [
      ...this.#remote.map((tool) => definitionOf(tool.name, tool.description, tool.parametersJsonSchema)),
      ...own.map((tool) => definitionOf(tool.name, tool.description, jsonSchemaOf(tool))),
    ];
  }

  /** Shows and runs one round's calls, in order. Each gets a result, and `arguments` are those that really ran. */
  async run(requests: readonly ToolCallRequest[], drawing: Drawing): Promise<(Call & { content: string })[]> {
    const block = drawing.answerBlock();
    const calls = requests.map((request) => ({ ...request, callId: ++nextCallId, id: request.id ?? `${nextCallId}` }));
    for (const call of calls) block.appendToolRequest(this.#shown(call));
    const results = [];
    for (const call of calls) {
      const { callId, id, arguments: asked } = call;
      const status = this.#ctl.createToolStatus(callId, { type: "callingTool" });
      const content = await this.#result(call, status).catch((cause) => {
        const error = this.#ctl.abortSignal.aborted ? "the user stopped the call." : messageOf(cause);
        status.setStatus(
          cause instanceof Denial ? { type: "toolCallDenied", denyReason: error } : { type: "toolCallFailed", error },
        );
        return `Error: ${error}`;
      });
      if (call.arguments !== asked) block.replaceToolRequest(this.#shown(call));
      this.#ctl
        .createContentBlock({ roleOverride: "tool" })
        .appendToolResult({ callId, toolCallRequestId: id, content });
      results.push({ ...call, content });
    }
    return results;
  }

  #shown({ callId, id, name, arguments: parameters = {} }: Call): ShownCall {
    const pluginIdentifier = this.#remote.find((tool) => tool.name === name)?.pluginIdentifier;
    return { callId, toolCallRequestId: id, name, parameters, pluginIdentifier };
  }

  async #result(call: Call, status: Status): Promise<string> {
    this.#ctl.guardAbort();
    const refusal = copiedPlaceholder(call.name, call.arguments);
    if (refusal) throw new Error(refusal);
    const own = this.#own.find(({ name }) => name === call.name);
    const remote = this.#remote.find(({ name }) => name === call.name);
    if (remote) await this.#confirm(remote, call, status);
    const startedAt = Date.now();
    let content: string;
    if (remote) content = await this.#runRemote(remote, call, status);
    else if (own && this.#session) content = await this.#session.engine.runTool(own, call.arguments, this.#session);
    else {
      const names = this.definitions.map((tool) => tool.function.name).join(", ");
      throw new Error(`there is no tool "${call.name}". The tools are: ${names || "none"}.`);
    }
    status.setStatus({ type: "toolCallSucceeded", timeMs: Date.now() - startedAt });
    return content;
  }

  async #confirm(tool: RemoteTool, call: Call, status: Status): Promise<void> {
    tool.checkParameters(call.arguments ?? {});
    const budgetTokens = this.#ctl.getPluginConfig(CHAT_FORM).get("replyTokens");
    if (this.#spentTokens >= budgetTokens) {
      const spent = `this reply's budget of ${formatTokens(budgetTokens)} tokens for tool results is spent`;
      if (!this.#budgetSaid) say(this.#ctl, `Other plugins' tools are paused until your next message: ${spent}.`);
      this.#budgetSaid = true;
      throw new Error(`not run, since ${spent}. Answer with what you have.`);
    }
    status.setStatus({ type: "confirmingToolCall" });
    const answer = await this.#ctl.requestConfirmToolCall(this.#shown(call));
    if (answer.type === "deny") throw new Denial(`the user denied this call. ${answer.denyReason ?? ""}`.trim());
    call.arguments = answer.toolArgsOverride ?? call.arguments;
    status.setStatus({ type: "callingTool" });
  }

  async #runRemote(tool: RemoteTool, { callId, arguments: input = {} }: Call, status: Status): Promise<string> {
    const signal = this.#ctl.abortSignal;
    const value: unknown = await untilAborted(signal, async () =>
      tool.implementation(input, {
        callId,
        signal,
        status: (text) => status.setCustomStatusText(text),
        warn: (text) => status.addWarning(text),
      }),
    );
    const content = (typeof value === "string" ? value : JSON.stringify(value)) || "(no output)";
    const capTokens = this.#ctl.getPluginConfig(CHAT_FORM).get("resultTokens");
    this.#spentTokens += Math.min(estimateTokens(content), capTokens);
    return content;
  }
}
