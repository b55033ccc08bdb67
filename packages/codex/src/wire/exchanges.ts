// Reads a call and its output as exchanges. A script that is plain enough gives one for each of the calls that it makes.
import type { ToolCall } from "@magic-context/core";
import { type Item, type Part, parsedOr, partsOf, textOf } from "./items.ts";
import { directOutcome, type Outcome, printedOutcome } from "./outcomes.ts";
import { type Outline, outlineOf } from "./script.ts";

export interface Exchange {
  call: ToolCall;
  /** Undefined for a call that the provider ran, or that has no output yet. */
  result?: Outcome & {
    output: Item;
    /** Those of the output's parts that are this result's. */
    parts: Part[];
  };
}

const SCRIPT_HEADER = /^(Script [^\n]*)\nWall time[^\n]*\nOutput:\n/;

const partsByOutput = new WeakMap<Item, Part[]>();

/** The same objects each time, also for an output that is a string, so that a result can name its own. */
export function partsOfOutput(output: Item): Part[] {
  const parts = partsByOutput.get(output) ?? partsOf(output.output);
  partsByOutput.set(output, parts);
  return parts;
}

/** Old versions give a command as the words of `bash -lc "…"`. */
function withPlainCommand(input: unknown): unknown {
  const { command } = Object(input);
  if (!Array.isArray(command)) return input;
  return { ...Object(input), command: /^-l?c$/.test(command[1]) ? command[2] : command.join(" ") };
}

/** Our own tools are known by their bare names. Those of another server keep its name, and so pass for nobody else's. */
const plainName = (name: string): string => name.replace(/^mcp__magic_context__/, "");

export function callOf(item: Item): ToolCall {
  const id = item.call_id ?? item.id ?? "";
  const server = item.namespace?.startsWith("mcp__") ? `${item.namespace.replace(/__$/, "")}__` : "";
  const name = plainName(server + (item.name ?? String(item.type).replace(/_call$/, "")));
  if (item.input !== undefined) return { id, name, input: { [name === "exec" ? "script" : "input"]: item.input } };
  const given = item.arguments ?? item.action ?? {};
  return {
    id,
    name,
    input: withPlainCommand(typeof given === "string" ? parsedOr(given, { arguments: given }) : given),
  };
}

export const innerCallsOf = ({ calls }: Outline, scriptId: string): ToolCall[] =>
  calls.map(({ name, input }, index) => ({
    id: `${scriptId} ${index + 1}`,
    name: plainName(name),
    input: typeof input === "string" ? { input } : (input ?? {}),
  }));

/** For each printed part, the call that it belongs to. A heading goes with what follows it. */
function ownersOf({ calls, prints }: Outline, printed: readonly Part[]): number[] | undefined {
  if (calls.length === 1) return printed.map(() => 0);
  // Codex joins the parts of an output that it has to cut.
  if (prints.length !== printed.length || prints.some((sources) => sources.length > 1)) return undefined;
  return prints.map((_, index) => prints.slice(index).flat()[0] ?? prints.flat().at(-1) ?? calls.length - 1);
}

/** The commands of a script that does nothing else, as one. */
function commandsOf({ calls }: Outline): { cmd?: string } {
  const inputs = calls.map(({ input }) => Object(input));
  const isPlain =
    calls.every(({ name }) => name === "exec_command") && inputs.every(({ cmd }) => typeof cmd === "string");
  const lines = inputs.map(({ cmd, workdir }) => (workdir ? `(cd ${JSON.stringify(workdir)} && ${cmd})` : cmd));
  return isPlain && calls.length > 0 ? { cmd: lines.join("; ") } : {};
}

const textsIn = (parts: readonly Part[]): string[] => parts.flatMap(({ text }) => text ?? []);

function exchangesOfScript(item: Item, output: Item): Exchange[] {
  const call = callOf(item);
  const all = partsOfOutput(output);
  const [header, status] = SCRIPT_HEADER.exec(all[0]?.text ?? "") ?? [];
  if (!header) return [{ call, result: { ...directOutcome(call.name, textOf(all)), output, parts: all } }];
  const printed = all[0]?.text === header ? all.slice(1) : all;
  const hasCompleted = status === "Script completed";
  const hasFailed = status === "Script failed";
  const outline = outlineOf(item.input ?? "");
  const isSplit = outline && (hasCompleted ? outline.calls.length > 0 : hasFailed && outline.calls.length === 1);
  const owners = isSplit && ownersOf(outline, printed);
  if (outline && owners) {
    return innerCallsOf(outline, call.id).map((inner, index) => {
      const parts = printed.filter((_, at) => owners[at] === index);
      const outcome = printedOutcome(inner.name, textsIn(parts));
      return { call: inner, result: { ...outcome, isError: outcome.isError || hasFailed, output, parts } };
    });
  }
  const input = { ...Object(call.input), ...(outline && hasCompleted && commandsOf(outline)) };
  const texts = textsIn(printed).map((text) => printedOutcome("exec_command", [text]).text);
  const closing = hasCompleted || hasFailed ? [] : [status];
  const isError = !hasCompleted && !status?.includes("running");
  const result = { text: [...texts, ...closing].join("\n"), isError, lacksStatus: true, output, parts: printed };
  return [{ call: { ...call, input }, result }];
}

export function exchangesOf(item: Item, output: Item | undefined): Exchange[] {
  if (output && item.name === "exec" && item.input !== undefined) return exchangesOfScript(item, output);
  const call = callOf(item);
  const parts = output ? partsOfOutput(output) : [];
  const text = output?.tools ? JSON.stringify(output.tools) : textOf(parts);
  return [{ call, result: output && { ...directOutcome(call.name, text), output, parts } }];
}
