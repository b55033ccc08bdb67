import type { Item } from "../wire/items.ts";

export interface Body {
  model: string;
  input: Item[];
  instructions?: string;
  tools?: unknown[];
  stream?: boolean;
  previous_response_id?: string;
}

/** A request's body, with what it takes to read the next one quickly. */
export interface ReadBody {
  body: Body;
  /** Its bytes up to the end of the last item, where that place could be found. */
  head?: Buffer;
  /** The fields that come before `input`. */
  leading: object;
  /** How many items are the very ones of the request before. */
  knownItems: number;
}

/** A quote inside a string is escaped, so the last `],"name":` that leaves the right fields closes `input`. */
function headOf(bytes: Buffer, body: Body): Buffer | undefined {
  const names = Object.keys(body);
  const following = names.slice(names.indexOf("input") + 1);
  const end = bytes.lastIndexOf(following[0] === undefined ? "]}" : `],${JSON.stringify(following[0])}:`);
  try {
    const rest = Object.keys(JSON.parse(`{"input":[${bytes.toString("utf8", end)}`)).slice(1);
    return body.input.length > 0 && String(rest) === String(following) ? bytes.subarray(0, end) : undefined;
  } catch {
    return undefined;
  }
}

/** Codex sends its whole history at every step. Where the bytes only add to those of `last`, only the rest is parsed. */
export function readBody(bytes: Buffer, last?: ReadBody): ReadBody {
  if (last?.head && bytes.subarray(0, last.head.length).equals(last.head)) {
    const rest: Body = JSON.parse(`{"input":[null${bytes.toString("utf8", last.head.length)}`);
    const body = { ...last.leading, ...rest, input: last.body.input.concat(rest.input.slice(1)) };
    return { body, head: headOf(bytes, body), leading: last.leading, knownItems: last.body.input.length };
  }
  const body: Body = JSON.parse(bytes.toString());
  const fields = Object.entries(body);
  const leading = Object.fromEntries(fields.slice(0, Object.keys(body).indexOf("input")));
  return { body, head: Array.isArray(body.input) ? headOf(bytes, body) : undefined, leading, knownItems: 0 };
}
