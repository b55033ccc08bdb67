// The host's compaction keeps no message whole. So the steps that we keep ride along in its metadata, which the host
// stores, copies to a fork and hands back with the checkpoint. Without us it sends its own flat copy of them.
import type { SessionCompactionResult } from "@opencode/plugin/promise/session";
import type { Details, HostMessage, Part, Step } from "./dialect.ts";

const KEY = "magic-context";
const LOST_MEDIA: Part = { type: "text", text: "[An attachment was here. It did not survive a compaction.]" };

/** Hosts hold checkpoints that earlier versions wrote, so these field names must not change. */
interface SavedStep {
  messages: HostMessage[];
  facts?: Details;
}

/** The host takes media only as instances of a class that plugins cannot import. */
let Media: (new (fields: object) => object) | undefined;

export function checkpointOf(summary: string, kept: readonly Step[], modelId: string): SessionCompactionResult {
  // The host restates its instructions after a compaction, so their updates are not kept.
  const steps = kept.filter(({ details }) => details);
  for (const part of steps.flatMap(({ messages }): readonly Part[] => messages[0]?.content ?? [])) {
    if (part.type === "media") Media = part.media.constructor as typeof Media;
  }
  const keepID = steps[0]?.messages[0]?.id ?? null;
  const saved = steps.map(({ messages, details }): SavedStep => ({ messages, facts: details }));
  return { summary, metadata: { keepID, [KEY]: JSON.stringify({ modelId, steps: saved }) } };
}

/** Undefined unless the message is a checkpoint of ours. */
export function stepsKeptIn(message: HostMessage | undefined, currentModelId: string): Step[] | undefined {
  const saved = message?.metadata?.[KEY];
  if (typeof saved !== "string") return undefined;
  const { modelId, steps } = JSON.parse(saved);
  const revive = (part: Part): object => {
    if (part.type === "media") return Media ? { ...part, media: new Media(part.media) } : LOST_MEDIA;
    // Signatures hold for one model only.
    return modelId === currentModelId ? part : { ...part, providerMetadata: undefined };
  };
  for (const { messages } of steps) for (const kept of messages) kept.content = kept.content.map(revive);
  return steps.map(({ messages, facts }: SavedStep): Step => ({ messages, details: facts }));
}
