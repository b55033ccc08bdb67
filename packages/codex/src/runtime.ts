// The engines behind one gateway, and what they do with each request of a thread.
import { existsSync } from "node:fs";
import {
  deleteUnsavedAfter,
  deleteUnsavedLeftovers,
  type Engine,
  type Engines,
  hostConfigDir,
  ifInTime,
  type Model,
  type Notice,
  type Session,
  type Settings,
  startEngines,
} from "@magic-context/core";
import { backgroundModels, type Installation } from "./background.ts";
import { describeModel, listingOf } from "./catalog.ts";
import { asPlainText, forCodex, runCommand, typedCommand } from "./commands.ts";
import type { Caller } from "./gateway/caller.ts";
import { replyOf } from "./gateway/events.ts";
import type { Handling } from "./gateway/server.ts";
import { CODEX_TOOLS } from "./host-tools.ts";
import type { Provider } from "./launch/providers.ts";
import type { Seat } from "./mcp.ts";
import { ModelRequest, observe } from "./model-request.ts";
import { hasBackground, withoutBackground } from "./settings.ts";
import { blocksOfTranscript, type Conversation, Thread } from "./thread.ts";
import { itemsBefore, type TranscriptFile, transcriptFolders, transcriptsIn } from "./transcripts.ts";
import type { Block } from "./wire/blocks.ts";
import { folderIn } from "./wire/context.ts";
import type { Item } from "./wire/items.ts";
import { ownMessage } from "./wire/own-items.ts";

export interface RuntimeOptions extends Installation {
  /** Where Codex was started. */
  folder: string;
  /** Codex keeps none of its threads, so neither do we. */
  isEphemeral?: boolean;
  /** Given where Codex has no screen. Otherwise a notice is shown with its thread's next reply. */
  print?(text: string): void;
}

const THREADS_IN_MEMORY = 12;
const DELETION_WAIT_MS = 500;
/** Where a thread is kept that has no transcript, such as a side conversation. */
const UNSAVED = "codex";
const CUT_OFF =
  "This thread was compacted, and its transcript cannot be found. So its requests go through unchanged, and Codex manages it alone. A new thread is managed as usual.";

/** GPT takes cache breakpoints from 5.6 on, but not with a ChatGPT login. */
const takesBreakpoints = (name: string, { hasChatGptLogin }: Caller): boolean =>
  !hasChatGptLogin && Number(/gpt-(\d+(?:\.\d)?)/.exec(name)?.[1]) >= 5.6;

export class Runtime {
  /** That of the folder where Codex was started. Undefined where the settings turn us off. */
  readonly engine: Engine | undefined;
  #options: RuntimeOptions;
  #engines: Engines;
  #threads = new Map<string, Thread>();
  #seats = new Map<string, Seat>();
  /** Those that belong to no thread. The next reply to the user shows them. */
  #notices: string[] = [];
  #withoutBreakpoints = new Set<string>();
  #closing = Promise.withResolvers<void>();
  #deletions: Promise<void>[] = [];

  constructor(options: RuntimeOptions) {
    this.#options = options;
    const host = {
      name: "codex" as const,
      hostTools: CODEX_TOOLS,
      models: backgroundModels(options, () => (this.engine as Engine).settings),
      notify: (notice: Notice) => this.#notify(notice),
      limitSettings: (settings: Settings) => (hasBackground(settings) ? settings : withoutBackground(settings)),
      sessionList: {
        read: async () => new Map(this.#transcripts().map(({ threadId, path }) => [threadId, path])),
        has: async (id: string, keptIn: string) => (keptIn === UNSAVED ? this.#seats.has(id) : undefined),
      },
    };
    this.#engines = startEngines(host, options.env);
    const engine = this.#engines.for(options.folder);
    engine?.guarded("deleting unsaved sessions", () => deleteUnsavedLeftovers(engine));
    this.engine = engine;
  }

  seatOf(threadId: string): Seat | undefined {
    return this.#seats.get(threadId);
  }

  /** On any error of ours the request goes on as it came. */
  async handle(caller: Caller, provider: Provider, chunks: readonly Buffer[]): Promise<Handling> {
    try {
      return await this.#handle(caller, provider, chunks);
    } catch (error) {
      // A parser's error would quote the request.
      this.engine?.log.error("reading a request failed", error instanceof SyntaxError ? error.name : error);
      this.engine?.notifyOnce("unread", {
        level: "warning",
        text: "A request could not be read, and was sent unchanged. See the log.",
      });
      return undefined;
    }
  }

  async close(): Promise<void> {
    this.#closing.resolve();
    await ifInTime(DELETION_WAIT_MS, Promise.all(this.#deletions));
    await this.#engines.close();
  }

  /** The notices that no reply came in time to show. */
  unshownNotices(): string[] {
    return [...this.#threads.values(), { notices: this.#notices }].flatMap(({ notices }) => notices.splice(0));
  }

  async #handle(caller: Caller, provider: Provider, original: readonly Buffer[]): Promise<Handling> {
    const thread = this.#threadOf(caller.threadId);
    const conversation = thread.read(original, caller, (compaction) => this.#recover(compaction, caller, provider));
    if (conversation === "cut off")
      this.engine?.notifyOnce(`cut off ${caller.threadId}`, { level: "warning", text: CUT_OFF });
    if (!conversation || conversation === "cut off") return undefined;
    const seat = this.#seat(caller, conversation);
    if (!seat) return undefined;

    const { engine } = seat;
    const name = conversation.body.model;
    const listed = listingOf(await this.#options.catalog, name);
    const described = describeModel(`${provider.id}/${name}`, listed, this.#options.config);
    const model = { ...described, lacksBreakpoint: !takesBreakpoints(name, caller) };
    seat.info.modelId = model.id;
    const session = await engine.session(seat.info);
    const takeOwnItems = (): Item[] => (caller.parentId || caller.isCompaction ? [] : this.#takeNotices(thread));
    const parts = {
      engine,
      session,
      model,
      modalities: listed?.input_modalities,
      conversation,
      original,
      withoutBreakpoints: this.#withoutBreakpoints,
      takeOwnItems,
    };
    // OpenAI's own provider answers with an encrypted summary. We cannot write one, and plain `codex` will need it.
    if (conversation.trigger?.type === "compaction_trigger") return new ModelRequest(parts);
    if (conversation.trigger) return this.#summarise(session, model, conversation);
    const typed = caller.parentId ? undefined : typedCommand(conversation.blocks, engine);
    return typed ? runCommand(typed, seat.info, parts) : new ModelRequest(parts);
  }

  #summarise(session: Session, model: Model, { blocks }: Conversation): string {
    observe(session, blocks);
    const { summary } = session.summaryForHost(model, session.view.history.path.length + 1);
    return replyOf([ownMessage("summary", summary)]);
  }

  #threadOf(id: string): Thread {
    const thread = this.#threads.get(id) ?? new Thread();
    // Kept in order of use, so that the first is the one to forget.
    this.#threads.delete(id);
    const [oldest] = this.#threads.keys();
    if (oldest && this.#threads.size >= THREADS_IN_MEMORY) this.#threads.delete(oldest);
    this.#threads.set(id, thread);
    return thread;
  }

  /** Undefined where the settings of the thread's folder turn us off. */
  #seat({ threadId: id, parentId }: Caller, { layout }: Conversation): Seat | undefined {
    const later = layout.blocks.filter(({ kind }) => kind === "setting").flatMap(({ items }) => items);
    const folder = folderIn([...layout.opening, ...later]);
    const engine = this.#engines.for(folder && existsSync(folder) ? folder : this.#options.folder);
    const known = this.#seats.get(id);
    this.#seats.delete(id);
    if (!engine) return undefined;
    if (!known && this.#options.isEphemeral)
      this.#deletions.push(deleteUnsavedAfter(engine, id, this.#closing.promise));
    // Codex may write a new thread's file only after its first request.
    const isPlaced = known && (known.info.keptIn !== UNSAVED || layout.blocks.at(-1)?.kind === "step");
    const keptIn = isPlaced ? known.info.keptIn : this.#transcripts().findLast(({ threadId }) => threadId === id)?.path;
    const seat = { engine, info: { id, parentId, keptIn: keptIn ?? UNSAVED } };
    this.#seats.set(id, seat);
    return seat;
  }

  #transcripts(): TranscriptFile[] {
    return transcriptsIn(transcriptFolders(hostConfigDir("codex", this.#options.env)));
  }

  #recover(compaction: Item, { threadId, originId = "" }: Caller, provider: Provider): Block[] | undefined {
    const known = this.#threads.get(originId)?.before(compaction);
    if (known) return known;
    const files = this.#transcripts();
    const items = itemsBefore(compaction, threadId, files) ?? itemsBefore(compaction, originId, files);
    return items && blocksOfTranscript(items, provider.isBuiltIn);
  }

  #notify({ text, sessionId = "" }: Notice): void {
    const line = `Magic Context: ${forCodex(text)}`;
    const thread = this.#seats.get(sessionId)?.info.parentId ? undefined : this.#threads.get(sessionId);
    if (this.#options.print) this.#options.print(line);
    else (thread?.notices ?? this.#notices).push(line);
  }

  #takeNotices(thread: Thread): Item[] {
    return [...this.#notices.splice(0), ...thread.notices.splice(0)].map((text) =>
      ownMessage("notice", asPlainText(text)),
    );
  }
}
