/** What the scripted model says, and the tools that stand in for the host's own. */
import type { Args, ToolSpec } from "./request.ts";

/**
 * A call to any tool. Those of `read`, `bash`, `edit` and `write` never run: they return `output`.
 * Their arguments are `path`, `offset`, `limit`, `command`, `oldText`, `newText` and `content` on every host.
 */
export interface Call {
  name: string;
  args: Args;
  output?: string;
  isError?: boolean;
}

/** One reply of the model. A step with no calls ends its turn. */
export interface Step {
  thinking?: string;
  text?: string;
  calls?: Call[];
  /** The reply stops as if it had reached its output limit. */
  cutOff?: boolean;
}

/** A bare string is a step with only text. */
export type Reply =
  string | Step | { status: number; message: string; headers?: Record<string, string> } | { hang: true };

/** Turns a script's call into one of the tools that the host offers. */
export type Spell = (call: Call, tools: readonly ToolSpec[]) => Call;

export interface Script {
  /** Steps not yet played. */
  readonly pending: number;
  /** The next step, given all the text that the model can see. */
  next(prompt: string): Reply;
}

export class StepQueue implements Script {
  replies: Reply[] = [];

  get pending(): number {
    return this.replies.length;
  }

  next(): Reply {
    return this.replies.shift() ?? "Done.";
  }
}

export const REPLAYED_TOOLS = ["read", "bash", "edit", "write"];
export const REPLAY_MARK = "Replays a recording.";

/** Whether a call would run for real although it is one of those that must not. */
export const wouldRun = (call: Call, tools: readonly ToolSpec[]): boolean =>
  call.output !== undefined &&
  REPLAYED_TOOLS.includes(call.name.toLowerCase()) &&
  tools.some(({ name, description }) => name === call.name && !description.includes(REPLAY_MARK));

/** A call's arguments under the names that the host's own tool has for them. */
export function spellArgs({ name, args }: Call, host: "opencode" | "pi"): Args {
  if (!REPLAYED_TOOLS.includes(name) || args.path === undefined) return args;
  const { path, oldText, newText, ...rest } = args;
  if (host === "pi") return oldText === undefined ? args : { path, edits: [{ oldText, newText }], ...rest };
  return { filePath: path, ...(oldText === undefined ? {} : { oldString: oldText, newString: newText }), ...rest };
}

export const hostOffering = (tools: readonly ToolSpec[]): "opencode" | "pi" =>
  tools.some((tool) => tool.parameters?.properties?.filePath) ? "opencode" : "pi";
