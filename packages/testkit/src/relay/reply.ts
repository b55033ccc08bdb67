/** Checks a reply that comes from outside. */
import { InputError, messageOf } from "@magic-context/core/display";
import type { Args } from "../provider/request.ts";
import type { Call, Step } from "../provider/script.ts";

export const REPLY_FORM = '{"text": "…", "calls": [{"name": "TOOL", "args": {…}}]}';

const badReply = (fault: string): InputError =>
  new InputError(`${fault}\nNothing was sent. Reply again in this form, with text, calls or both: ${REPLY_FORM}`);

/** A call's arguments are left for the host to judge, as it would a model's. */
export function parseReply(json: string, toolNames: readonly string[]): Step {
  const { text = "", calls = [] } = objectOf(parseJson(json), "The reply", ["text", "calls"]);
  if (typeof text !== "string") throw badReply('"text" must be a string.');
  if (!Array.isArray(calls)) throw badReply('"calls" must be a list.');
  if (!text.trim() && calls.length === 0) throw badReply("The reply has neither text nor calls.");
  return { text, calls: calls.map((call, index) => parseCall(call, `Call ${index + 1}`, toolNames)) };
}

function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch (error) {
    throw badReply(`The reply is not JSON: ${messageOf(error)}`);
  }
}

function parseCall(call: unknown, what: string, toolNames: readonly string[]): Call {
  const { name, args = {} } = objectOf(call, what, ["name", "args"]);
  if (typeof name !== "string" || !toolNames.includes(name))
    throw badReply(`${what} names the tool ${JSON.stringify(name)}, but the tools are: ${toolNames.join(", ")}.`);
  return { name, args: objectOf(args, `${what}'s "args"`) };
}

function objectOf(value: unknown, what: string, allowedKeys?: readonly string[]): Args {
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw badReply(`${what} must be an object.`);
  const strayKey = allowedKeys && Object.keys(value).find((key) => !allowedKeys.includes(key));
  if (strayKey) throw badReply(`${what} has the unknown key "${strayKey}".`);
  return value as Args;
}
