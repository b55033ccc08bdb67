import { deflateRawSync, inflateRawSync } from "node:zlib";

/** What most messages repeat, which is half of a short one. Stored rows refer to it, so it must never change. */
const DICTIONARY = Buffer.from(
  '"role":"user","reasoning":"","name":"read","input":{"path":"","name":"edit","oldText":"","newText":"' +
    '{"key":"toolResult ","role":"tool","time":1,"result":{"callId":"toolu_0","tool":"bash","isError":false},"text":"' +
    '{"key":"assistant ","role":"assistant","time":1,"text":"","usage":{"input":0,"cacheRead":0,"cacheWrite":0,' +
    '"output":0},"calls":[{"id":"toolu_0","name":"bash","input":{"command":"',
);

/** JSON, deflated: conversation text shrinks to under half, which pays for its search index. */
export const pack = (value: unknown): Uint8Array =>
  deflateRawSync(JSON.stringify(value), { dictionary: DICTIONARY, level: 3, chunkSize: 2048 });

export const unpack = <T>(bytes: Uint8Array): T =>
  JSON.parse(inflateRawSync(bytes, { dictionary: DICTIONARY, chunkSize: 512 + bytes.length * 4 }).toString());
