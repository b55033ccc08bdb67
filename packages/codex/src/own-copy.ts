// Codex keeps its own copy of a thread, and compacts it by the usage that the provider reports. Folded usage alone
// would let that copy grow past the window, and plain `codex` could then neither send the thread nor compact it.
import { estimateTokens, type SessionView, sumOf } from "@magic-context/core";
import type { Conversation } from "./thread.ts";
import { dialect } from "./wire/dialect.ts";
import { textOf } from "./wire/items.ts";

/** What Codex takes the window of a model to be that it does not know. */
export const FALLBACK_WINDOW_TOKENS = 272_000;
/** Codex itself compacts at nine tenths, by the provider's count. Ours is an estimate. */
const FULL_SHARE = 0.8;
/** A compaction that could remove less than this would be asked for again at once. */
const LEAST_REMOVABLE_SHARE = 0.2;
/** Codex's own rule for the size of encrypted reasoning: base64, at four bytes a token. */
const TOKENS_PER_ENCRYPTED_CHAR = 3 / 16;

/** Whether it is time for Codex to compact its copy. That changes nothing of what the model sees through us. */
export function isOwnCopyFull({ body, layout }: Conversation, view: SessionView, windowTokens: number): boolean {
  const { scale = 1, fixedTokens = 0 } = view.state.meter ?? {};
  const firstKey = layout.blocks.values().flatMap(dialect.read).next().value?.key;
  if (firstKey === undefined) return false;
  const { path } = view.history;
  let tokens = 0;
  for (let index = path.length - 1; index >= 0 && tokens < windowTokens; index--) {
    tokens += (path[index]?.tokens ?? 0) * scale;
    if (path[index]?.row.key === firstKey) break;
  }
  const thoughts = sumOf(body.input, ({ encrypted_content }) => encrypted_content?.length ?? 0);
  const removable = tokens + thoughts * TOKENS_PER_ENCRYPTED_CHAR;
  if (removable < windowTokens * LEAST_REMOVABLE_SHARE) return false;
  const kept = body.input.slice(0, layout.blocks[0]?.start).filter((item) => !layout.opening.includes(item));
  const keptTokens = sumOf(kept, ({ content }) => estimateTokens(textOf(content))) * scale;
  return fixedTokens + keptTokens + removable > windowTokens * FULL_SHARE;
}
