// What an adapter tells the core of its host's tools. The store keeps calls as they were made, and these read them.

export interface Replacement {
  oldText: string;
  newText: string;
  everywhere?: boolean;
}

export interface Task {
  text: string;
  status: string;
}

/** Some of a file's text, as a call or its result had it. */
export interface Excerpt {
  /** Without the line numbers, wrappers and notes that a host adds. */
  text: string;
  /** It is the file from its first line to its last. */
  isWhole: boolean;
  /** The lines of `text` that the host cut short. */
  cutLines?: readonly string[];
}

/** What a read gave, which may be less than it asked for. */
export interface Reading extends Excerpt {
  /** Counted from 1, where the result tells. */
  lines?: { first: number; last: number; total?: number };
  /** The path was that of a folder. */
  isListing?: boolean;
}

export interface MatchCount {
  matches: number;
  /** The search stopped at its limit. */
  hasMore: boolean;
}

/** What a tool call does, whichever host's spelling it has. */
export type Action =
  | { kind: "read"; path: string; readingOf(output: string): Reading }
  | { kind: "edit"; path: string; replacements: Replacement[] }
  | { kind: "write"; path: string; text: string }
  | { kind: "delete"; path: string }
  | { kind: "move"; path: string; to: string }
  /** `folder` is where the host was told to run it. */
  | { kind: "shell"; command: string; folder?: string }
  /** It looks for text in files, and quotes the lines that match. */
  | { kind: "search"; countOf?(output: string): MatchCount | undefined }
  | { kind: "tasks"; tasks: Task[] }
  /** Its result is the user's words: the answer to a question, or else a loaded skill. */
  | { kind: "user"; isAnswer?: boolean }
  | { kind: "subagent" }
  /** One of our own tools, which brings back something from the archive. */
  | { kind: "recall" };

/** A call's arguments as the model wrote them, so each may be missing or of any type. */
export type Arguments = Record<string, unknown>;

/** A result, parted from what the host added about how its call ended. */
export interface Closing {
  output: string;
  /** Only where the host says so. "killed" is an end that neither the user nor a time limit brought about. */
  end?: "interrupted" | "timed out" | "killed" | "left running";
  exitCode?: number;
}

export interface HostTools {
  /** By a tool's name in lower case. A tool that is not listed is taken to touch no file. */
  actions: Readonly<Record<string, (input: Arguments) => Action[]>>;
  /** Not needed for a host that adds nothing to a result, or to a subagent's report. */
  closingOf?(text: string, isError: boolean): Closing;
}

/** For a reader of entries that does not look at what their calls do, or does not know their host. */
export const NO_TOOLS: HostTools = { actions: {} };
