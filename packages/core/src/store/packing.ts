import { deflateRawSync, inflateRawSync } from "node:zlib";

/** JSON, deflated: conversation text shrinks to about a third, which pays for its search index. */
export const pack = (value: unknown): Uint8Array =>
  deflateRawSync(JSON.stringify(value), { level: 3, chunkSize: 4096 });

export const unpack = <T>(bytes: Uint8Array): T => JSON.parse(inflateRawSync(bytes, { chunkSize: 4096 }).toString());
