/** What a test can do with a host, whichever it is. */
import type { FormatName } from "../provider/formats/format.ts";
import type { Spell } from "../provider/script.ts";
import type { Turn } from "../sessions/session.ts";

export type HostName = "opencode" | "opencode2" | "pi" | "lmstudio" | "claude-code" | "codex";
export type ModelSize = "large" | "small";

/** What only some hosts have. `history` is a past session put in place by `seed`. */
export type Ability =
  | "commands"
  | "undo"
  | "redo"
  | "deep undo"
  | "retries"
  | "fork"
  | "compaction"
  | "subagents"
  | "reports as results"
  | "titles"
  | "deletion"
  | "history"
  | "compacted history"
  | "extensions"
  | "print"
  | "prices"
  | "breakpoints"
  | "tagged prompts"
  | "unseen commands"
  | "error texts"
  | "empty reports"
  | "thinking through a fold"
  | FormatName;

/** The contract suite skips the cases that need these. PARITY.md gives the reasons. */
export const LACKS: Record<HostName, readonly Ability[]> = {
  opencode: [],
  opencode2: ["compacted history"],
  "claude-code": [
    "redo",
    "deep undo",
    "retries",
    "titles",
    "deletion",
    "extensions",
    "prices",
    "breakpoints",
    "tagged prompts",
    "unseen commands",
    "error texts",
    "empty reports",
    "thinking through a fold",
    "responses",
    "chat",
    "gemini",
  ],
  codex: ["redo", "reports as results", "titles", "extensions", "prices", "anthropic", "chat", "gemini"],
  pi: ["subagents", "titles"],
  lmstudio: [
    "compaction",
    "subagents",
    "titles",
    "deletion",
    "extensions",
    "print",
    "prices",
    "anthropic",
    "responses",
    "chat",
    "gemini",
  ],
};

export interface HostOptions {
  providerUrl: string;
  /** "anthropic" by default. */
  format?: FormatName;
  /** The window that the host is told for the large model, on which it starts. 200,000 by default. */
  windowTokens?: number;
  /** The same for the small model. A quarter of the large one's by default. */
  smallWindowTokens?: number;
  /** "scripted" by default. */
  providerId?: string;
  /** The large model's id, for code that knows a model by its name. */
  modelId?: string;
  /** Laid over each model's entry in the host's settings, in the host's own words. */
  modelEntry?: object;
  /** The folder of the plugin under test. */
  plugin?: string;
  /** Written to the host's `magic-context.jsonc`. */
  settings?: object;
  /** Laid over the top-level keys of `opencode.json` or Pi's `settings.json`. */
  hostSettings?: object;
  /** More OpenCode plugins or Pi extensions, as JavaScript source by name. They load before the plugin. */
  extensions?: Record<string, string>;
  /** Leaves the host its own file and shell tools, which really run. By default they replay a script's output. */
  realTools?: boolean;
  env?: Record<string, string>;
  /** An existing home to use. It is left in place. */
  home?: string;
  /** The folder to work in. A git repository is made there if it does not exist. */
  project?: string;
}

export interface Attachment {
  mime: string;
  base64: string;
  filename?: string;
}

export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

/** User turns are counted from 1, along the current branch. */
export interface HostDriver {
  readonly name: HostName;
  readonly home: string;
  readonly project: string;
  /** Each model as `provider/model`, the way settings name it. */
  readonly models: Record<ModelSize, string>;
  readonly sessionId: string;
  /** Every toast, notification and note for the user's eyes only, oldest first. */
  readonly notices: string[];
  /** Every error that the host reported. */
  readonly errors: string[];
  /** For a host whose tools a script's calls must be translated into. */
  readonly spell?: Spell;
  /** The host's standard error so far. */
  log(): string;

  /** Starts the host, on the current session if there is one. */
  start(): Promise<void>;
  /** Quits as a user would. Rejects if the host does not exit by itself. */
  stop(): Promise<void>;
  /** Ends the host and its children without warning, as a crash would. */
  kill(): Promise<void>;
  /** Kills the host and removes its home, unless that was given. */
  dispose(): Promise<void>;
  /** Stores turns as a past session, which `start` then opens. The host must not be running. */
  seed(turns: readonly Turn[]): Promise<void>;

  /** Resolves when the turn has ended, well or badly. */
  prompt(text: string, attachments?: Attachment[]): Promise<void>;
  /** Runs a slash command, named without its slash, and returns the notices that it caused. */
  command(name: string, args?: string): Promise<string>;
  abort(): Promise<void>;
  /** Resolves once the current session is not working. */
  idle(): Promise<void>;
  /** Holds for this session; hosts differ in which model a new one starts on. */
  setModel(size: ModelSize): Promise<void>;
  /** The host's own compaction. */
  compact(): Promise<void>;

  newSession(): Promise<string>;
  switchSession(id: string): Promise<void>;
  /** Deleting the current session opens a new one. */
  deleteSession(id: string): Promise<void>;
  /** Takes back that turn and all after it. The last turn by default. */
  undo(turn?: number): Promise<void>;
  /** Returns to where the last undo began. OpenCode can do so only until the next prompt. */
  redo(): Promise<void>;
  /** Switches to a copy of the session: of all of it, or of what came before a turn. */
  fork(beforeTurn?: number): Promise<string>;

  /** How to run the host in the same home: its terminal interface, or one prompt in print mode. */
  launch(mode: "tui" | "print", prompt?: string): Launch;
  /** Zero where the system does not say. */
  peakMemoryMb(): number;
}
