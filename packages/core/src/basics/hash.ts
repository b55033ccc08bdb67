import { hash } from "node:crypto";

/** 84 bits: short enough for an index, long enough never to collide. */
export const shortHash = (...parts: string[]): string => hash("sha256", parts.join("\0"), "base64url").slice(0, 14);
