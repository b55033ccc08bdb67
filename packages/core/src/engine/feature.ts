import type * as z from "zod/mini";
import type { Findings } from "../historian/reply.ts";
import type { Entry } from "../history/entry.ts";
import type { Synced } from "../history/history.ts";
import type { Annotation, Section } from "../prompt/plan.ts";
import type { Database } from "../store/driver.ts";
import type { Attachment } from "../store/message.ts";
import type { Session } from "./session.ts";

export interface Tool<Arguments extends z.ZodMiniObject = z.ZodMiniObject> {
  name: string;
  description: string;
  arguments: Arguments;
  /** Throws a Refusal for bad input. */
  run(input: z.output<Arguments>, session: Session): string | Promise<string>;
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
  /** Throws a Refusal for bad input. */
  run(input: string, session: Session): CommandResult | Promise<CommandResult>;
}

/** A part of the product that plugs into the engine. An error in a hook is logged, and the request goes on. */
export interface Feature {
  /** A sentence or two for the system prompt. It must never change. */
  guidance?: string;
  tools?: Tool[];
  commands?: Command[];
  /** Sections for the baseline, and for the part that each fold rewrites, within what earlier features left. */
  baseline?(session: Session, budgetTokens: number): Section[];
  delta?(session: Session, budgetTokens: number): Section[];
  /** Asked once, before the newest entry is first sent. A slow answer is not waited for. */
  annotate?(session: Session, entry: Entry): Annotation[] | Promise<Annotation[]>;
  /** What is remembered of an attachment that leaves the prompt. */
  attachment?(file: Attachment): string | undefined;
  /** Entries have joined the path, and their writes are queued. This is on the request path: only schedule work. */
  onEntries?(session: Session, added: Synced["added"]): void;
  /** Memories that the historian should know of. Undefined asks it for no facts. */
  knownMemories?(session: Session): string | undefined;
  /** Runs before findings are published; the function that it returns runs inside that transaction. */
  onFindings?(session: Session, findings: Findings, lastRead: Entry): Promise<(db: Database) => void>;
  close?(): void | Promise<void>;
}
