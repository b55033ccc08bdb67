import type { Settings } from "../config/schema.ts";
export type EmbeddingSettings = Settings["embedding"];

export interface Embedder {
  /** False while it would first have to download something, or cannot run at all. */
  readonly ready: boolean;
  /** One vector for each text, which must already be redacted. */
  embed(texts: readonly string[]): Promise<number[][]>;
  close(): void;
}
