import { argumentsText } from "../store/message.ts";
import { opening } from "../text/clip.ts";
import { plural } from "../text/format.ts";
import { does, type Exchange, failed } from "./actions.ts";

export function countLines(text: string): number {
  let lines = 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

/** The tool and what it was aimed at. */
export function describeCall({ call, actions }: Exchange, chars: number): string {
  const targets = actions.flatMap((action) =>
    "path" in action ? action.path : "command" in action ? action.command : [],
  );
  const subject = targets.join(", ") || argumentsText(call.input);
  return `${call.name} ${opening(subject, does({ actions }, "read", "edit", "write") ? 240 : chars)}`;
}

function describeOutcome(exchange: Exchange): string {
  if (!exchange.result) return "no result";
  const { text } = exchange.result.message;
  if (failed(exchange)) return `failed: ${opening(text, 100)}`;
  if (does(exchange, "edit", "write")) return "done";
  return text.length <= 60 ? JSON.stringify(text.trim()) : plural(countLines(text), "line");
}

/** A whole exchange on one line. It looks nothing like a tool call, which a model would copy. */
export const describeExchange = (exchange: Exchange): string =>
  `${describeCall(exchange, 100)} → ${describeOutcome(exchange)}`;
