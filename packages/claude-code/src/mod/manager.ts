// What the mod does at each of the host's events.

import { PLUGIN_NAME, TOOL_PREFIX } from "../names.ts";
import type { CompactionCause, Listing, Offer, Place, Update } from "../protocol.ts";
import type { AppendedRow, Compacted, Compaction, HostMessage, Step, ToolBatch, ToolCall } from "./api.ts";
import type { Host } from "./host.ts";
import { Link } from "./link.ts";
import { Thread } from "./thread.ts";
import { Trigger } from "./trigger.ts";

/** After this many in a row, the trigger is taken not to work with a model, and folds wait for the turn's end. */
const MOST_MISFIRES = 2;
const UNAVAILABLE = "Magic Context's engine is not running. It is started again with the next prompt.";
const NO_FOLDS = "Automatic compaction is off, and without a terminal Magic Context can then fold only at /compact.";

export class Manager {
  /** Undefined until the engine has started, and where the settings turn us off. */
  guidance: string | undefined;
  commands: string[] = [];
  /** That of `session.start`, whose calls outlive the hook. */
  #host: Host;
  #link: Link;
  #isInteractive: boolean;
  #trigger = new Trigger();
  #sessionId = "";
  #directory: string;
  #threads = new Map<string | undefined, Thread>();
  #misfires = new Map<string | undefined, number>();
  #hasToldOfNoFolds = false;

  constructor(host: Host, { cwd, isInteractive }: { cwd: string; isInteractive: boolean }, plugins: string[]) {
    this.#host = host;
    this.#directory = cwd;
    this.#isInteractive = isInteractive;
    this.#link = new Link(host, { directory: cwd, plugins, drawsStatus: isInteractive }, (offer) => this.#take(offer));
  }

  start(): Promise<void> {
    return this.#link.start();
  }

  threadOf(agentId: string | undefined): Thread {
    const thread = this.#threads.get(agentId) ?? new Thread(agentId);
    this.#threads.set(agentId, thread);
    return thread;
  }

  /** A reply's text, without the tags that the model has imitated. */
  async withoutTagEchoes(row: AppendedRow): Promise<AppendedRow> {
    const [block, ...others] = row.message.content;
    if (row.door !== "response" || !block?.text?.includes("§") || others.length > 0) return row;
    const text = (await this.#link.ask("withoutTagEchoes", { text: block.text })) ?? block.text;
    if (text === block.text) return row;
    return { ...row, message: { ...row.message, content: [{ ...block, text: text.trim() || "…" }] } };
  }

  async onRow(host: Host, row: AppendedRow): Promise<void> {
    const thread = this.threadOf(row.agentId);
    const isCopy = thread.awaitedCopies > 0;
    const isOurNote = row.door === "note" && row.origin.name === PLUGIN_NAME;
    if (row.door !== "queue" && !isOurNote) thread.add(row);
    if (row.door !== "prompt" || isCopy || row.agentId || row.message.isMeta) return;
    await this.#link.start();
    await this.#beforeRequest(host, thread, { isPrompt: true });
  }

  async onToolBatch(host: Host, { agent_id, context_window }: ToolBatch): Promise<void> {
    const thread = this.threadOf(agent_id);
    if (thread.agentId && thread.model) thread.model.windowTokens = context_window?.context_window_size;
    await this.#beforeRequest(host, thread, { isPrompt: false });
  }

  async beforeStep(host: Host, step: Step): Promise<void> {
    const thread = this.threadOf(step.agentId);
    const name = thread.model?.name;
    if (await this.#trigger.release(host, thread)) this.#misfires.set(name, (this.#misfires.get(name) ?? 0) + 1);
    thread.beginStep(step);
    if (!thread.isPrepared) await this.#beforeRequest(host, thread, { isPrompt: true, isTooLate: true });
  }

  /** Undefined leaves it to the host. */
  async onCompaction(host: Host, { trigger, agentId, messages }: Compaction): Promise<Compacted | undefined> {
    if (!this.#link.isUp) return undefined;
    if (trigger === "precompute") return { skip: "Magic Context needs no model call for it" };
    const thread = this.threadOf(agentId);
    const isOurs = await this.#trigger.release(host, thread);
    const isAutomatic = trigger === "auto";
    const isOverflow = isAutomatic && thread.wasRefused;
    if (isAutomatic && !isOurs && !isOverflow && this.#trigger.isPulled) return { skip: "another agent is folding" };
    if (isOurs) this.#misfires.delete(thread.model?.name);

    const cause: CompactionCause = isOverflow ? "overflow" : isOurs ? "fold" : "host";
    const listing = { uuids: messages.flatMap(({ handle }) => handle ?? []), isWhole: true };
    if (!isOurs) await this.#lookAround(host, thread);
    const update = this.#updateOf(thread, listing);
    const next = update && (await this.#link.ask("compact", { ...update, cause }));
    if (!next) return isOurs ? { skip: "Magic Context could not fold" } : undefined;

    thread.compacted(next.messages.length);
    if (next.note) await host.addNote(next.note, agentId);
    const byHandle = new Map(messages.map((message) => [message.handle, message]));
    return {
      messages: next.messages.map((one) => ("handle" in one ? (byHandle.get(one.handle) as HostMessage) : one)),
    };
  }

  async onTurnEnd(host: Host, agentId: string | undefined): Promise<void> {
    const thread = this.threadOf(agentId);
    thread.endTurn();
    if (agentId) this.#threads.delete(agentId);
    const update = this.#updateOf(thread);
    const [answer] = await Promise.all([
      update && thread.isListed ? this.#link.ask("endTurn", update) : undefined,
      this.#trigger.release(host, thread),
    ]);
    if (!answer?.needsRewrite || agentId || this.#canTrigger(thread)) return;
    // A program that drives the host would take the command's result for that of its next prompt.
    if (this.#isInteractive) this.#host.after(0, () => void this.#host.compact().catch(() => {}));
    else if (!this.#hasToldOfNoFolds) host.tell(NO_FOLDS);
    this.#hasToldOfNoFolds = true;
  }

  /** After /clear or /resume the process goes on with another session. */
  async onSessionEnd(reason: string): Promise<void> {
    const main = this.threadOf(undefined);
    const update = this.#updateOf(main);
    this.#threads.delete(undefined);
    this.#host.showStatus(undefined);
    if (update?.rows.length && main.isListed) await this.#link.ask("endTurn", update);
    if (reason !== "clear" && reason !== "resume") await this.#link.close();
  }

  async runTool(host: Host, { tool, agentId, tool_use_id: _, ...input }: ToolCall): Promise<string> {
    const request = { ...this.#placeOf(agentId), name: tool.slice(TOOL_PREFIX.length), input };
    return (await this.#link.run(host, "runTool", request)) ?? `Error: ${UNAVAILABLE}`;
  }

  /** Only a placeholder or the mark of a secret can be objected to. Most calls hold neither, and need not wait. */
  async objectionTo({ tool, agentId: _, tool_use_id: __, ...input }: ToolCall): Promise<string | undefined> {
    if (!/§|redacted/i.test(JSON.stringify(input))) return undefined;
    return (await this.#link.ask("objectionTo", { name: tool, input })) ?? undefined;
  }

  async runCommand(host: Host, name: string, input: string): Promise<string | undefined> {
    await this.#link.start();
    const thread = this.threadOf(undefined);
    await this.#lookAround(host, thread);
    const update = this.#updateOf(thread, await thread.listing(host));
    const result = update && (await this.#link.run(host, "runCommand", { ...update, name, input }));
    if (!result) return UNAVAILABLE;
    if (result.prompt)
      host.submit(result.prompt).catch((error) => this.#host.tell(`The prompt was not sent: ${error}`));
    return result.text;
  }

  async #take({ guidance, tools, commands }: Offer): Promise<void> {
    for (const thread of this.#threads.values()) thread.isListed = false;
    if (this.guidance !== undefined) return;
    this.guidance = guidance;
    this.commands = commands.map(({ name }) => name);
    await Promise.all([...tools.map(this.#host.addTool), ...commands.map(this.#host.addCommand)]);
  }

  /** Reads what the user may have changed between turns. */
  async #lookAround(host: Host, thread: Thread): Promise<void> {
    [this.#sessionId, this.#directory] = await Promise.all([
      host.sessionId(),
      host.directory(),
      thread.readModel(host),
    ]);
  }

  #placeOf(agentId: string | undefined): Place {
    return { directory: this.#directory, sessionId: this.#sessionId, agentId };
  }

  #updateOf(thread: Thread, listing?: Listing): Update | undefined {
    const { agentId, model, fixedTokens } = thread;
    return model && { ...this.#placeOf(agentId), ...thread.takeNews(), model, fixedTokens, listing };
  }

  #canTrigger({ model }: Thread): boolean {
    const compactsByItself = this.threadOf(undefined).model?.compactsAtTokens !== undefined;
    return compactsByItself && (this.#misfires.get(model?.name) ?? 0) < MOST_MISFIRES;
  }

  /** `isTooLate` means that the host is past its check for a compaction. */
  async #beforeRequest(host: Host, thread: Thread, when: { isPrompt: boolean; isTooLate?: boolean }): Promise<void> {
    if (when.isPrompt) await this.#lookAround(host, thread);
    const update = this.#updateOf(thread, when.isPrompt || !thread.isListed ? await thread.listing(host) : undefined);
    const canRewrite = !when.isTooLate && !thread.hasJustCompacted && this.#canTrigger(thread);
    const answer = update && (await this.#link.ask("beforeRequest", { ...update, canRewrite }));
    thread.isPrepared = true;
    thread.isListed = answer !== undefined;
    if (answer?.needsRewrite) await this.#trigger.pull(host, thread);
    if (answer?.note) await host.addNote(answer.note, thread.agentId);
  }
}
