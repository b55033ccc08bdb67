// Codex mends its copy of a thread before each request. What we bring back from before a compaction needs the same.
import { type Item, isMedia, isOutput, type Part, textOf, textPart } from "./items.ts";

const ABORTED: Record<string, Item> = {
  function_call: { type: "function_call_output", output: "aborted" },
  local_shell_call: { type: "function_call_output", output: "aborted" },
  custom_tool_call: { type: "custom_tool_call_output", output: "aborted" },
  tool_search_call: { type: "tool_search_output", status: "completed", execution: "client", tools: [] },
};

/** A transcript has no output for a call that was running when Codex was killed, and a provider refuses that. */
export function withAllOutputs(items: readonly Item[]): Item[] {
  const answered = new Set(items.filter(isOutput).map(({ call_id }) => call_id));
  return items.flatMap((item) => {
    const { type = "", call_id } = item;
    return call_id && ABORTED[type] && !answered.has(call_id) ? [item, { ...ABORTED[type], call_id }] : item;
  });
}

/** Without the images or sound that a model with these `modalities` would refuse. */
export function readableBy(modalities: readonly string[], item: Item): Item {
  const kindOf = ({ type }: Part): string => type.slice("input_".length);
  const isRefused = (part: Part): boolean => isMedia(part) && !modalities.includes(kindOf(part));
  const field = item.output === undefined ? "content" : "output";
  const parts = item[field];
  if (!Array.isArray(parts) || !parts.some(isRefused)) return item;
  const note = (kind: string): Part => textPart(`${kind} content omitted because you do not support ${kind} input`);
  return { ...item, [field]: parts.map((part) => (isRefused(part) ? note(kindOf(part)) : part)) };
}

/** To fit a request for a compaction into the window, Codex blanks its newest outputs. Its transcript keeps them. */
export const isBlanked = ({ output }: Item): boolean =>
  textOf(output) === "Output exceeded the available model context and was truncated";
