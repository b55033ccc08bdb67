import { deflateRawSync, inflateRawSync } from "node:zlib";

/** What most messages repeat, which is half of a short one. Stored rows refer to it, so it must never change. */
const DICTIONARY = Buffer.from(
  '"role":"user","reasoning":"","name":"read","input":{"path":"","name":"edit","oldText":"","newText":"' +
    '{"key":"toolResult ","role":"tool","time":1,"result":{"callId":"toolu_0","tool":"bash","isError":false},"text":"' +
    '{"key":"assistant ","role":"assistant","time":1,"text":"","usage":{"input":0,"cacheRead":0,"cacheWrite":0,' +
    '"output":0},"calls":[{"id":"toolu_0","name":"bash","input":{"command":"',
);

/** Compressing more would hold the event loop for too long. Hosts cut a tool's output well below it. */
const MOST_COMPRESSED_CHARS = 500_000;

/** JSON, deflated: conversation text shrinks to under half, which pays for its search index. */
export function pack(value: unknown): Uint8Array {
  const json = JSON.stringify(value);
  const options =
    json.length > MOST_COMPRESSED_CHARS ? { level: 0, chunkSize: 1 << 20 } : { level: 3, chunkSize: 2048 };
  return deflateRawSync(json, { dictionary: DICTIONARY, ...options });
}

export const unpack = <T>(bytes: Uint8Array): T =>
  JSON.parse(inflateRawSync(bytes, { dictionary: DICTIONARY, chunkSize: 512 + bytes.length * 4 }).toString());
