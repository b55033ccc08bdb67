// What the mod does at each of the host's events.

import { PLUGIN_NAME, TOOL_PREFIX } from "../names.ts";
import type { CompactionCause, HostTask, Listing, Offer, Place, Update } from "../protocol.ts";
import { textOf } from "../rows/row.ts";
import type { AppendedRow, Compacted, Compaction, HostMessage, Step, ToolBatch, ToolCall } from "./api.ts";
import type { Host } from "./host.ts";
import { Link } from "./link.ts";
import { listingOf, Thread } from "./thread.ts";
import { Trigger } from "./trigger.ts";

/** After this many in a row, the trigger is taken not to work with a model, and folds wait for the turn's end. */
const MOST_MISFIRES = 2;
const UNAVAILABLE = "Magic Context's engine is not running. It is started again with the next prompt.";
const TURNED_OFF = "This folder's settings turn Magic Context off. It stays off until Claude Code is restarted.";
const NO_FOLDS = "Automatic compaction is off, and without a terminal Magic Context can then fold only at /compact.";
const KEPT_OUT =
  "Magic Context cannot fold here: an organisation's policy, or another mod, keeps it from the conversation. An administrator can install it as one of the organisation's mods.";

/** A typed prompt, a notification that starts a turn, or a skill that the user has called by its name. */
function opensTurn({ door, agentId, message }: AppendedRow): boolean {
  if (agentId || message.isMeta) return false;
  return door === "prompt" || (door === "command" && textOf(message.content).startsWith("<command-message>"));
}

/** Some models have no task tools, and a policy may refuse the call. */
async function tasksOf(host: Host): Promise<HostTask[]> {
  const answer = await host.tasks().catch(() => undefined);
  return answer?.result?.tasks ?? [];
}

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
  #transcript = "";
  #directory: string;
  /** `/cd`, `/resume` and a worktree move it. A shell's `cd` does not. */
  #root = "";
  #threads = new Map<string | undefined, Thread>();
  #misfires = new Map<string | undefined, number>();
  #hasToldOfNoFolds = false;
  #hasHeardRow = false;
  #hasAskedToCompact = false;
  #isKeptOut = false;

  constructor(host: Host, { cwd, isInteractive }: { cwd: string; isInteractive: boolean }, plugins: string[]) {
    this.#host = host;
    this.#directory = cwd;
    this.#isInteractive = isInteractive;
    this.#link = new Link(host, { directory: cwd, plugins, drawsStatus: isInteractive }, (offer) => this.#take(offer));
  }

  get isActive(): boolean {
    return this.guidance !== undefined && !this.#isKeptOut;
  }

  async start(): Promise<void> {
    [this.#root] = await Promise.all([this.#host.projectRoot(), this.#link.start()]);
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
    this.#hasHeardRow = true;
    if (row.message.name === "compact_boundary") await this.#onBoundary(host, thread);
    if (isCopy || !opensTurn(row)) return;
    await this.#link.start();
    await this.#beforeRequest(host, thread, { isPrompt: true });
  }

  async onTurnStart(host: Host, agentId: string | undefined): Promise<void> {
    const thread = this.threadOf(agentId);
    // The turn need not wait for this.
    if (!agentId) return void thread.readCompactionPoint(this.#host).catch(() => {});
    // A note that is added any later misses the subagent's first request.
    const { model, contextWindowSize } = (await host.agents()).find(({ id }) => id === agentId) ?? {};
    if (!model || !this.#hasHeardRow) return;
    thread.model = { name: model, windowTokens: contextWindowSize };
    await this.#beforeRequest(host, thread, { isPrompt: true, isTooLate: true });
  }

  async onToolBatch(host: Host, { agent_id, context_window }: ToolBatch): Promise<void> {
    const thread = this.threadOf(agent_id);
    if (thread.agentId && thread.model) thread.model.windowTokens = context_window?.context_window_size;
    await this.#beforeRequest(host, thread, { isPrompt: false });
  }

  async beforeStep(host: Host, step: Step): Promise<void> {
    const thread = this.threadOf(step.agentId);
    const name = thread.model?.name;
    if (!this.#hasHeardRow) return this.#standDown();
    if (await this.#trigger.release(host, thread)) this.#misfires.set(name, (this.#misfires.get(name) ?? 0) + 1);
    thread.beginStep(step);
    if (!thread.isPrepared) await this.#beforeRequest(host, thread, { isPrompt: true, isTooLate: true });
  }

  /** Undefined leaves it to the host. */
  async onCompaction(host: Host, { trigger, agentId, messages }: Compaction): Promise<Compacted | undefined> {
    const isUp = this.isActive && this.#link.isUp;
    if (trigger === "precompute") return isUp ? { skip: "Magic Context needs no model call for it" } : undefined;
    const thread = this.threadOf(agentId);
    if (!agentId) this.#hasAskedToCompact = false;
    const isOurs = await this.#trigger.release(host, thread);
    if (!isUp && !isOurs) return undefined;
    const isAutomatic = trigger === "auto";
    const isOverflow = isAutomatic && thread.wasRefused;
    if (isAutomatic && !isOurs && !isOverflow && this.#trigger.isPulled) return { skip: "another agent is folding" };
    if (isOurs) this.#misfires.delete(thread.model?.name);

    const cause: CompactionCause = isOverflow ? "overflow" : isOurs ? "fold" : "host";
    const listing = listingOf(messages, true);
    if (!isOurs) await this.#lookAround(host, thread);
    // A shell may have changed the folder since the turn began.
    const [directory, tasks] = await Promise.all([host.directory(), agentId ? [] : tasksOf(host)]);
    const update = this.#updateOf(thread, listing);
    const next = update && (await this.#link.ask("compact", { ...update, directory, cause, tasks }));
    thread.isListed = next !== undefined;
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
      update && thread.isListed && this.isActive
        ? this.#link.ask("endTurn", { ...update, transcript: this.#transcript })
        : undefined,
      this.#trigger.release(host, thread),
    ]);
    thread.isListed &&= answer !== undefined;
    if (!answer?.needsRewrite || agentId || this.#canTrigger(thread)) return;
    this.#compactByCommand();
  }

  /** After /clear or /resume the process goes on with another session. At an exit the host has ended the engine already. */
  async onSessionEnd(): Promise<void> {
    const main = this.threadOf(undefined);
    this.#threads.delete(undefined);
    this.#host.showStatus(undefined);
    await this.#trigger.release(this.#host, main);
  }

  async runTool(host: Host, { tool, agentId, tool_use_id: _, ...input }: ToolCall): Promise<string> {
    const request = { ...this.#placeOf(agentId), name: tool.slice(TOOL_PREFIX.length), input };
    return (await this.#link.run(host, "runTool", request)) ?? `Error: ${this.#whyUnavailable}`;
  }

  async objectionTo({ tool, agentId: _, tool_use_id: __, ...input }: ToolCall): Promise<string | undefined> {
    return (await this.#link.ask("objectionTo", { name: tool, input })) ?? undefined;
  }

  async runCommand(host: Host, name: string, input: string): Promise<string | undefined> {
    if (this.#isKeptOut) return KEPT_OUT;
    await this.#link.start();
    const thread = this.threadOf(undefined);
    await this.#lookAround(host, thread);
    const update = this.#updateOf(thread, await thread.listing(host));
    const result = update && (await this.#link.run(host, "runCommand", { ...update, name, input }));
    thread.isListed &&= result !== undefined;
    if (!result) return this.#whyUnavailable;
    if (result.prompt) void this.#submit(host, result.prompt, `/${name}`);
    return result.text;
  }

  /** Only a command typed at a terminal may send a prompt as the user's act. Any other must first have ended. */
  async #submit(host: Host, text: string, command: string): Promise<void> {
    const fail = (error: unknown): void => this.#host.tell(`The prompt of ${command} was not sent: ${error}`);
    await host
      .submit(text, `Typed ${command}`)
      .catch(() => this.#host.after(0, () => void this.#host.submit(text).catch(fail)));
  }

  get #whyUnavailable(): string {
    return this.guidance === undefined ? TURNED_OFF : UNAVAILABLE;
  }

  async #take(offer: Offer | null): Promise<void> {
    for (const thread of this.#threads.values()) thread.isListed = false;
    const wasOn = this.guidance !== undefined;
    this.guidance = offer?.guidance;
    if (wasOn && !offer) {
      this.#host.showStatus(undefined);
      this.#host.tell(TURNED_OFF);
    }
    if (wasOn || !offer) return;
    const { tools, commands } = offer;
    this.commands = commands.map(({ name }) => name);
    await Promise.all([...tools.map(this.#host.addTool), ...commands.map(this.#host.addCommand)]);
  }

  /** Reads what the user may have changed between turns. */
  async #lookAround(host: Host, thread: Thread): Promise<void> {
    const asked = [host.sessionId(), host.directory(), host.info(), thread.readModel(host)] as const;
    const following = thread.agentId ? undefined : this.#followRoot(host);
    [this.#sessionId, this.#directory, { transcriptPath: this.#transcript }] = await Promise.all([...asked, following]);
  }

  async #followRoot(host: Host): Promise<void> {
    const root = await host.projectRoot();
    if (root === this.#root || !this.isActive) return;
    this.#root = root;
    await this.#link.moveTo(root);
  }

  /** A program that drives the host would take the command's result for that of its next prompt, so that needs a terminal. */
  #compactByCommand(): void {
    if (this.#isInteractive) {
      this.#hasAskedToCompact = true;
      this.#host.after(0, () => void this.#host.compact().catch(() => (this.#hasAskedToCompact = false)));
    } else if (!this.#hasToldOfNoFolds) {
      this.#hasToldOfNoFolds = true;
      this.#host.tell(NO_FOLDS);
    }
  }

  async #onBoundary(host: Host, thread: Thread): Promise<void> {
    thread.endCompaction();
    // Had our hook been asked, it would have put both of these back.
    const wasTriggered = await this.#trigger.release(host, thread);
    if (wasTriggered || (this.#hasAskedToCompact && !thread.agentId)) this.#standDown();
  }

  /** Any compaction of ours would otherwise become one of the host's, with a model call, at every turn. */
  #standDown(): void {
    this.#isKeptOut = true;
    this.#host.showStatus(undefined);
    this.#host.tell(KEPT_OUT);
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

  /** `isTooLate` means that the host may be past its check for a compaction. */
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
