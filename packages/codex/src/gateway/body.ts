import { type Item, parsedOr } from "../wire/items.ts";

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
  head?: Buffer[];
  /** The fields that come before `input`. */
  leading: object;
  /** How many items are the very ones of the request before. */
  knownItems: number;
}

/**
 * Those of the `bytes` at a body's end that come before the close of `input`. A quote inside a string is escaped, so
 * that is the last `],"name":` which leaves the right fields.
 */
function upToLastItem(bytes: Buffer, body: Body): Buffer | undefined {
  const names = Object.keys(body);
  const following = names.slice(names.indexOf("input") + 1);
  const end = bytes.lastIndexOf(following[0] === undefined ? "]}" : `],${JSON.stringify(following[0])}:`);
  const rest = end < 0 ? undefined : parsedOr(`{"input":[${bytes.toString("utf8", end)}`);
  const isRight = rest !== undefined && String(Object.keys(Object(rest)).slice(1)) === String(following);
  return isRight && body.input.length > 0 ? bytes.subarray(0, end) : undefined;
}

/** What follows `head` in `chunks`, if they begin with it. Joining megabytes would take longer than all else. */
function after(head: readonly Buffer[], chunks: readonly Buffer[]): Buffer | undefined {
  let [index, offset] = [0, 0];
  for (const known of head) {
    for (let at = 0; at < known.length; ) {
      const chunk = chunks[index];
      const length = Math.min(known.length - at, (chunk?.length ?? 0) - offset);
      if (chunk?.compare(known, at, at + length, offset, offset + length) !== 0) return undefined;
      at += length;
      offset += length;
      if (offset === chunk.length) [index, offset] = [index + 1, 0];
    }
  }
  return Buffer.concat(chunks.slice(index)).subarray(offset);
}

/** Codex sends its whole history at every step. Where the bytes only add to those of `last`, only the rest is parsed. */
export function readBody(chunks: readonly Buffer[], last?: ReadBody): ReadBody {
  const news = last?.head && after(last.head, chunks);
  if (last?.head && news) {
    const rest: Body = JSON.parse(`{"input":[null${news}`);
    const body = { ...last.leading, ...rest, input: last.body.input.concat(rest.input.slice(1)) };
    const added = upToLastItem(news, body);
    // A copy, so that the chunk which it lies in can be freed.
    const head = added && [...last.head, Buffer.from(added)];
    return { body, head, leading: last.leading, knownItems: last.body.input.length };
  }
  const bytes = Buffer.concat(chunks);
  const body: Body = JSON.parse(bytes.toString());
  const leading = Object.fromEntries(Object.entries(body).slice(0, Object.keys(body).indexOf("input")));
  const head = Array.isArray(body.input) ? upToLastItem(bytes, body) : undefined;
  return { body, head: head && [head], leading, knownItems: 0 };
}
