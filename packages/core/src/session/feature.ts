import type * as z from "zod/mini";
import type { Entry } from "../conversation/entry.ts";
import type { Attachment } from "../conversation/message.ts";
import type { Annotation, Plan, Section } from "../conversation/plan.ts";
import type { HistorianJob } from "../historian/job.ts";
import type { Findings } from "../historian/reply.ts";
import type { Synced } from "../history/history.ts";
import type { Situation } from "../prompt/situation.ts";
import type { Services } from "../services.ts";
import type { Database } from "../store/driver.ts";
import type { SessionView } from "./view.ts";

export type Wanted = (before: Situation, next: Plan) => boolean;

/** What a tool or command may ask of its session. */
export interface Controls {
  /** Folds now. With `wanted`, only if that says yes to the new plan. Resolves to whether the model will see a change. */
  flush(wanted?: Wanted): Promise<boolean>;
  /** Lets these entries leave at a later fold. */
  drop(tags: number[]): void;
  historian: HistorianJob;
}

/** Where a tool or command is run. */
export interface Invocation {
  session: SessionView;
  controls: Controls;
  services: Services;
}

/** Opens a stored session, whether or not the host has it open. */
export type OpenSession = (id: string) => Promise<Invocation>;

export interface Tool<Arguments extends z.ZodMiniObject = z.ZodMiniObject> {
  name: string;
  description: string;
  arguments: Arguments;
  /** Throws an InputError for bad input. */
  run(input: z.output<Arguments>, invocation: Invocation): string | Promise<string>;
}

export const defineTool = <Arguments extends z.ZodMiniObject>(tool: Tool<Arguments>): Tool => tool;

export interface CommandResult {
  /** For the user alone. */
  text?: string;
  /** To be sent to the session's model as the user's next message. */
  prompt?: string;
}

export interface Command {
  /** Without the slash. */
  name: string;
  description: string;
  /** Throws an InputError for bad input. */
  run(input: string, invocation: Invocation): CommandResult | Promise<CommandResult>;
}

/**
 * Fits what has been read into a budget, and reads nothing more. A fold may try several budgets. What stands for the
 * user's own words, such as a rule, may take `wordsTokens` instead, which a tight fold cuts last.
 */
export type Fitting = (budgetTokens: number, wordsTokens?: number) => Section[];

/** A part of the product that plugs into the engine. An error in a hook is logged, and the request goes on. */
export interface Feature {
  /** A sentence or two for the system prompt. It must never change. */
  guidance?: string;
  tools?: Tool[];
  commands?: Command[];
  /** The engine is ready. Only schedule work. */
  start?(open: OpenSession): void;
  /**
   * Sections for the baseline, and for the recent block. Each is asked once a fold. No budget will exceed `mostTokens`.
   */
  baseline?(session: SessionView, mostTokens: number): Fitting;
  recent?(session: SessionView, mostTokens: number): Fitting;
  /** Whether this request must fold. The request waits for it, so only the trial of `doctor --live` may have it. */
  foldsFirst?(session: SessionView, controls: Controls): Promise<boolean>;
  /** Asked once, before the newest entry is first sent. The request waits for it. */
  annotate?(session: SessionView, entry: Entry): Annotation[];
  /** What is remembered of an attachment that leaves the prompt. */
  attachment?(file: Attachment): string | undefined;
  /** Entries have joined the path, and their writes are queued. This is on the request path: only schedule work. */
  onEntries?(session: SessionView, added: Synced["added"]): void;
  /** Memories that the historian should know of. Undefined asks it for no facts. */
  knownMemories?(session: SessionView): string | undefined;
  /** The function that it returns runs inside the transaction that publishes the findings. */
  onFindings?(session: SessionView, findings: Findings, lastRead: Entry): ((db: Database) => void) | undefined;
  close?(): void | Promise<void>;
}

/** Undefined where the settings turn the feature off. */
export type FeatureMaker = (services: Services) => Feature | undefined;
