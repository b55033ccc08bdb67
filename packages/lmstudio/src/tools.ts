import type { LLMTool, LLMToolParameters, ToolCallRequest } from "@lmstudio/sdk";
import {
  copiedPlaceholder,
  estimateTokens,
  formatTokens,
  jsonSchemaOf,
  messageOf,
  type Tool,
} from "@magic-context/core";
import { LMSTUDIO_TOOLS, NO_OUTPUT } from "./host-tools.ts";
import type { ManagedChat } from "./runtime.ts";
import { type Controller, type Drawing, say } from "./screen.ts";
import { CHAT_FORM } from "./settings.ts";

type OtherTools = Awaited<ReturnType<Controller["startToolUseSession"]>>;
type RemoteTool = OtherTools["tools"][number];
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

/** If one plugin fails, the SDK gives us none, and an error that holds the causes. */
export const startOtherTools = (ctl: Controller): Promise<OtherTools | undefined> =>
  ctl.startToolUseSession().catch((error) => {
    const causes = (error instanceof AggregateError ? error.errors : [error]).map(messageOf).join(" ");
    return void say(ctl, `Other plugins' tools failed to start, so this reply goes without: ${causes}`);
  });

/** Our tools and those of other plugins, for one reply. */
export class Toolbox {
  readonly definitions: LLMTool[];
  #ctl: Controller;
  #chat: ManagedChat | undefined;
  #own: readonly Tool[];
  #remote: Map<string, RemoteTool>;
  #spentTokens = 0;
  #budgetSaid = false;

  constructor(ctl: Controller, chat: ManagedChat | undefined, own: readonly Tool[], remote: readonly RemoteTool[]) {
    this.#ctl = ctl;
    this.#chat = chat;
    this.#own = own;
    // Of two with one name the later serves, as in the app. In order of name, they keep the prompt's start the same.
    this.#remote = new Map(remote.toSorted((a, b) => a.name.localeCompare(b.name)).map((tool) => [tool.name, tool]));
    for (const { name } of own) this.#remote.delete(name);
    this.definitions = [
      ...[...this.#remote.values()].map((tool) => definitionOf(tool.name, tool.description, tool.parametersJsonSchema)),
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
      const content = await this.#runShown(call);
      if (call.arguments !== asked) block.replaceToolRequest(this.#shown(call));
      this.#ctl
        .createContentBlock({ roleOverride: "tool" })
        .appendToolResult({ callId, toolCallRequestId: id, content });
      results.push({ ...call, content });
    }
    return results;
  }

  #shown({ callId, id, name, arguments: parameters = {} }: Call): ShownCall {
    return {
      callId,
      toolCallRequestId: id,
      name,
      parameters,
      pluginIdentifier: this.#remote.get(name)?.pluginIdentifier,
    };
  }

  /** Never rejects, and leaves no call looking busy. */
  async #runShown(call: Call): Promise<string> {
    const status = this.#ctl.createToolStatus(call.callId, { type: "callingTool" });
    const remote = this.#remote.get(call.name);
    try {
      this.#ctl.guardAbort();
      const problem = copiedPlaceholder(call.name, call.arguments, LMSTUDIO_TOOLS);
      if (problem) throw new Error(problem);
      if (remote) await this.#confirm(remote, call, status);
      const startedAt = Date.now();
      const content = await (remote ? this.#runRemote(remote, call, status) : this.#runOwn(call));
      status.setStatus({ type: "toolCallSucceeded", timeMs: Date.now() - startedAt });
      return content;
    } catch (cause) {
      const error = this.#ctl.abortSignal.aborted ? "the user stopped the call." : messageOf(cause);
      status.setStatus(
        cause instanceof Denial ? { type: "toolCallDenied", denyReason: error } : { type: "toolCallFailed", error },
      );
      return `Error: ${error}`;
    }
  }

  #runOwn({ name, arguments: input }: Call): Promise<string> {
    const tool = this.#own.find((own) => own.name === name);
    if (tool && this.#chat) return this.#chat.engine.runTool(tool, input, this.#chat.session.view);
    const names = this.definitions.map((known) => known.function.name).join(", ");
    throw new Error(`there is no tool "${name}". The tools are: ${names || "none"}.`);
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
    const value: unknown = await tool.implementation(input, {
      callId,
      signal: this.#ctl.abortSignal,
      status: (text) => status.setCustomStatusText(text),
      warn: (text) => status.addWarning(text),
    });
    const content = (typeof value === "string" ? value : JSON.stringify(value)) || NO_OUTPUT;
    this.#spentTokens += Math.min(estimateTokens(content), this.#ctl.getPluginConfig(CHAT_FORM).get("resultTokens"));
    return content;
  }
}
