/** A script's calls as a model would make them in Claude Code. */
import type { ToolSpec } from "./request.ts";
import type { Call } from "./script.ts";

const OWN_PREFIX = "mcp__magic-context__";
const NAMES: Record<string, string> = { read: "Read", bash: "Bash", edit: "Edit", write: "Write", task: "Agent" };
const ARGUMENTS: Record<string, string> = { path: "file_path", oldText: "old_string", newText: "new_string" };

export const isClaudeCode = (tools: readonly ToolSpec[]): boolean => tools.some(({ name }) => name === "Bash");

export function inClaudeCode(call: Call): Call {
  if (call.name.startsWith("ctx_")) return { ...call, name: OWN_PREFIX + call.name };
  const name = NAMES[call.name];
  if (!name) return call;
  const args = Object.fromEntries(Object.entries(call.args).map(([key, value]) => [ARGUMENTS[key] ?? key, value]));
  // A script's steps come in one order, so the parent must wait for its subagent.
  return {
    ...call,
    name,
    args: name === "Agent" ? { ...args, subagent_type: undefined, run_in_background: false } : args,
  };
}
