/** Drives a real Claude Code through the JSON stream that its SDK uses. */
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Turn } from "../sessions/session.ts";
import { atTurn, BaseHost, waitFor, writeFile } from "./base.ts";
import { API_KEY, LEAST_WINDOW_TOKENS, transcriptOf, transcriptPath, writeClaudeCodeHome } from "./claude-code-home.ts";
import type { Attachment, HostDriver, HostOptions, Launch, ModelSize } from "./driver.ts";

/** A line of the host's output. */
export interface ClaudeCodeEvent extends Record<string, unknown> {
  type: string;
  subtype?: string;
  session_id?: string;
  command_uuid?: string;
  state?: string;
  text?: string;
  result?: string;
  is_error?: boolean;
  response?: { request_id: string; error?: string; response?: Record<string, unknown> };
}

interface TranscriptRow {
  type: string;
  uuid: string;
  parentUuid: string | null;
  logicalParentUuid?: string;
  promptSource?: string;
  copyOf?: string;
  message?: { content: unknown };
}

const OFFLINE_ENV = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  DISABLE_TELEMETRY: "1",
  DISABLE_ERROR_REPORTING: "1",
  DISABLE_AUTOUPDATER: "1",
};
const STREAMING = ["--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"];
/** All its tools would fill a third of a small window. */
const FEW_TOOLS = "--tools=Read,Bash,Edit,Write,Agent";
const LONGEST_TURN_MS = 3_600_000;

/** The testkit's own copy. Its package's `bin` is a placeholder until an install script has run. */
export const claudeBin = (): string => realpathSync(join(import.meta.dirname, "../../node_modules/.bin/claude"));

export class ClaudeCodeHost extends BaseHost implements HostDriver {
  /** All but the messages of the conversation. */
  readonly events: ClaudeCodeEvent[] = [];
  #waiting = new Map<string, (event: ClaudeCodeEvent) => void>();
  #size: ModelSize = "large";
  #isWorking = false;
  #commands: string[] = [];
  #newestPrompt = "";
  #newestReply = "";

  constructor(options: HostOptions) {
    super("claude-code", { ...options, providerId: "anthropic" });
    writeClaudeCodeHome(this.home, this.project, options, this.catalog);
    this.sessionId = randomUUID();
  }

  get transcript(): string {
    return transcriptPath(this.home, this.project, this.sessionId);
  }

  /** The processes that the host has started itself, such as our engine. Only on Linux. */
  childPids(): number[] {
    const tasks = `/proc/${this.child?.pid}/task`;
    const lists = readdirSync(tasks).map((task) => readFileSync(join(tasks, task, "children"), "utf8"));
    return lists.join(" ").split(" ").filter(Boolean).map(Number);
  }

  launch(mode: "tui" | "print", prompt = ""): Launch {
    return this.#launch([...this.#sessionArgs(), ...(mode === "tui" ? [] : ["--print", prompt])]);
  }

  start(): Promise<void> {
    return this.#start(this.#sessionArgs());
  }

  stop(): Promise<void> {
    return this.end((child) => child.stdin?.end());
  }

  async seed(turns: readonly Turn[]): Promise<void> {
    if (this.isRunning) throw new Error("Seed a session before the host starts.");
    const session = { sessionId: this.sessionId, cwd: this.project, model: this.catalog.large.id };
    writeFile(this.transcript, transcriptOf(turns, session, Date.now()));
  }

  /** Any control request. Rejects unless the host carries it out. */
  async control(request: { subtype: string } & Record<string, unknown>): Promise<Record<string, unknown>> {
    const id = randomUUID();
    const { response } = await this.#send(id, { type: "control_request", request_id: id, request });
    const error = response?.error ?? response?.response?.error;
    if (error) throw new Error(`Claude Code refused ${request.subtype}: ${error}`);
    return response?.response ?? {};
  }

  async prompt(text: string, attachments: Attachment[] = []): Promise<void> {
    const media = attachments.map(({ mime, base64 }) => ({
      type: mime.startsWith("image/") ? "image" : "document",
      source: { type: "base64", media_type: mime, data: base64 },
    }));
    const content = media.length > 0 ? [...media, { type: "text", text }] : text;
    const uuid = randomUUID();
    this.#newestPrompt = uuid;
    await this.#send(uuid, { type: "user", uuid, message: { role: "user", content } });
  }

  async command(name: string, args = ""): Promise<string> {
    const { notices, events } = this;
    const [noticesSeen, eventsSeen] = [notices.length, events.length];
    if (!this.#commands.includes(name)) throw new Error(`Claude Code has no command /${name}.`);
    await this.prompt(`/${name} ${args}`.trim());
    const output = events.slice(eventsSeen).find(({ type }) => type === "result")?.result;
    if (output) notices.push(output);
    return notices.slice(noticesSeen).join("\n");
  }

  async abort(): Promise<void> {
    await this.control({ subtype: "interrupt" });
  }

  async idle(): Promise<void> {
    await this.whileAlive(waitFor(() => !this.#isWorking || !this.isRunning, LONGEST_TURN_MS));
  }

  async setModel(size: ModelSize): Promise<void> {
    if (size !== this.#size) await this.control({ subtype: "set_model", model: this.catalog[size].id });
    this.#size = size;
  }

  compact(): Promise<void> {
    return this.prompt("/compact");
  }

  async newSession(): Promise<string> {
    await this.prompt("/clear");
    return this.sessionId;
  }

  /** Without a terminal, only a new process can resume a session. */
  async switchSession(id: string): Promise<void> {
    await this.stop();
    this.sessionId = id;
    await this.start();
  }

  /** Removes the transcript, as the host does with an old one. */
  async deleteSession(id: string): Promise<void> {
    if (id === this.sessionId) await this.newSession();
    rmSync(transcriptPath(this.home, this.project, id), { force: true });
  }

  /** The host goes back behind no automatic compaction, and so behind no fold. */
  async undo(turn?: number): Promise<void> {
    await this.#rewindTo(atTurn(await this.#prompts(), turn).uuid);
  }

  /** Takes back a prompt that a compaction has kept, and not that compaction. */
  async rewindToCopyOf(text: string): Promise<void> {
    const copy = (await this.#rows()).findLast(({ copyOf, message }) => copyOf && message?.content === text);
    if (!copy) throw new Error(`No compaction has kept the prompt "${text}".`);
    await this.#rewindTo(copy.uuid);
  }

  async redo(): Promise<void> {
    throw new Error("Claude Code cannot take back a rewind.");
  }

  async fork(beforeTurn?: number): Promise<string> {
    const at = beforeTurn === undefined ? [] : ["--resume-session-at", atTurn(await this.#prompts(), beforeTurn).after];
    await this.stop();
    const origin = this.sessionId;
    this.sessionId = randomUUID();
    await this.#start(["--resume", origin, "--fork-session", "--session-id", this.sessionId, ...at]);
    return this.sessionId;
  }

  async #rewindTo(uuid: string): Promise<void> {
    // A fold gives the newest prompt another id.
    const copy = (await this.#rows()).findLast(({ copyOf }) => copyOf === this.#newestPrompt);
    const target = { target_message_uuid: uuid, last_seen_user_message_uuid: copy?.uuid ?? this.#newestPrompt };
    await this.control({ subtype: "rewind_conversation", ...target });
  }

  /** Those of the transcript, once the newest reply has been written. */
  async #rows(): Promise<TranscriptRow[]> {
    const text = await waitFor(() => {
      const text = readFileSync(this.transcript, "utf8");
      return text.includes(`"uuid":"${this.#newestReply}`) && text.endsWith("\n") ? text : undefined;
    });
    return text
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
      .filter(({ uuid }) => uuid);
  }

  /** The user's prompts as they were first written, each with the reply before it. */
  async #prompts(): Promise<{ uuid: string; after: string }[]> {
    const rows = await this.#rows();
    const byUuid = new Map<unknown, TranscriptRow>(rows.map((row) => [row.uuid, row]));
    const prompts: { uuid: string; after: string }[] = [];
    for (let row = rows.at(-1); row; row = byUuid.get(row.parentUuid ?? row.logicalParentUuid)) {
      if (row.promptSource && !row.copyOf) prompts.unshift({ uuid: row.uuid, after: "" });
      if (row.type === "assistant" && prompts[0]) prompts[0].after ||= row.uuid;
    }
    return prompts;
  }

  #sessionArgs(): string[] {
    return [existsSync(this.transcript) ? "--resume" : "--session-id", this.sessionId];
  }

  #launch(args: string[]): Launch {
    const { windowTokens, outputTokens } = this.catalog.large;
    const isSmall = windowTokens < LEAST_WINDOW_TOKENS;
    return this.launchOf(
      claudeBin(),
      ["--model", this.catalog[this.#size].id, ...(isSmall ? [FEW_TOOLS] : []), ...args],
      {
        ...OFFLINE_ENV,
        ...(isSmall
          ? { CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(outputTokens) }
          : { CLAUDE_CODE_MAX_CONTEXT_TOKENS: String(windowTokens) }),
        ANTHROPIC_API_KEY: API_KEY,
        ANTHROPIC_BASE_URL: this.options.providerUrl,
        CLAUDE_CODE_TMPDIR: join(this.home, "tmp"),
      },
    );
  }

  async #start(args: string[]): Promise<void> {
    this.#isWorking = false;
    this.#newestReply = "";
    this.spawn(this.#launch([...args, ...STREAMING]), (line) => {
      if (line.startsWith("{")) this.#receive(JSON.parse(line));
    });
    const { commands } = await this.control({ subtype: "initialize" });
    this.#commands = (commands as { name: string }[]).map(({ name }) => name);
  }

  #send(id: string, message: object): Promise<ClaudeCodeEvent> {
    const answered = new Promise<ClaudeCodeEvent>((resolve) => this.#waiting.set(id, resolve));
    this.child?.stdin?.write(`${JSON.stringify(message)}\n`);
    return this.whileAlive(answered).finally(() => this.#waiting.delete(id));
  }

  #receive(event: ClaudeCodeEvent): void {
    const { type, subtype, session_id, state = "" } = event;
    if (type === "assistant" && !event.parent_tool_use_id && !event.is_meta) this.#newestReply = String(event.uuid);
    if (type === "assistant" || type === "user") return;
    this.events.push(event);
    if (subtype === "init") this.#isWorking = true;
    if (subtype === "ui_log" || subtype === "ui_toast") this.notices.push(String(event.text));
    if (type === "result") {
      this.#isWorking = false;
      this.sessionId = session_id ?? this.sessionId;
      if (event.is_error) this.errors.push(event.result ?? String(subtype));
    }
    if (type === "control_response") this.#waiting.get(event.response?.request_id ?? "")?.(event);
    if (type === "command_lifecycle" && !["queued", "started"].includes(state)) {
      this.#waiting.get(event.command_uuid ?? "")?.(event);
    }
  }
}
