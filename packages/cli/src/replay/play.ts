import { tmpdir } from "node:os";
import { setImmediate as nextTick } from "node:timers/promises";
import type { Completion, CompletionRequest, Dialect, Message, Model, RecordBlock } from "@magic-context/core";
import type { Settings } from "@magic-context/core/config/schema";
import { Engine } from "@magic-context/core/engine/engine";
import { FEATURES } from "@magic-context/core/features/all";
import { standInSummary, transcriptRange } from "@magic-context/core/historian/stand-in";
import { SILENT_LOG } from "@magic-context/core/log";
import { ratesOf } from "@magic-context/core/providers/model";
import { readRequests } from "@magic-context/core/store/requests";
import { IN_MEMORY } from "@magic-context/core/store/store";
import type { Point } from "@magic-context/core/text/chart";
import { sumOf } from "@magic-context/core/text/numbers";
import { estimateTokens } from "@magic-context/core/text/tokens";
import { playCall, RecordedFiles } from "./recorded-files.ts";

/** How long a summary takes to arrive, on the recording's clock. */
const SUMMARY_MS = 40_000;
/** Only sizes matter here, and the engine records those itself. */
const DIALECT: Dialect<Message> = { read: (message) => [message], rewrite: (message) => message };

export interface ReplayOptions {
  settings: Settings;
  model: Model & { windowTokens: number };
  /** The host's own system prompt and tools. */
  fixedTokens: number;
  /** Called with the share that is done. */
  onProgress?: (share: number) => void;
}

/** Each list has one point for each of the agent's requests. The agent's own output is left out of costs. */
export interface Replay {
  without: (Point & { compacted: boolean })[];
  with: (Point & { folded: boolean; cold: boolean })[];
  summaryCalls: number;
}

/** The tokens of our records that a fold left as they were, and so in the cache. */
function survivingTokens(before: readonly RecordBlock[], after: readonly RecordBlock[]): number {
  const changed = before.findIndex(({ text, stable }, index) => !stable || text !== after[index]?.text);
  return sumOf(before.slice(0, changed < 0 ? undefined : changed), ({ text }) => estimateTokens(text));
}

/** Plays on the real engine and a store in memory. It moves `Date.now`, so only one may run at a time. */
export async function replay(recorded: readonly Message[], options: ReplayOptions): Promise<Replay> {
  const { settings, model, fixedTokens } = options;
  const rates = ratesOf(model);
  const requests: { survivingTokens: number; backgroundCost: number }[] = [];
  const arriving: { atMs: number; deliver: () => void }[] = [];
  const errors: unknown[] = [];
  let summaryCalls = 0;
  let nowMs = recorded[0]?.time ?? 0;

  const complete = async ({ system, prompt }: CompletionRequest): Promise<Completion> => {
    const range = transcriptRange(prompt);
    const text = range ? standInSummary(range) : "";
    const request = requests.at(-1);
    if (request) request.backgroundCost += estimateTokens(system + prompt) + estimateTokens(text) * rates.output;
    summaryCalls++;
    await new Promise<void>((deliver) => arriving.push({ atMs: nowMs + SUMMARY_MS, deliver }));
    return { text, cutOff: false };
  };
  const files = new RecordedFiles(tmpdir());
  const realNow = Date.now;
  Date.now = () => nowMs;
  const engine = new Engine({
    host: { name: "pi", notify: () => {}, models: { find: (id) => ({ ...model, id }), complete } },
    directory: tmpdir(),
    settings: { ...settings, context_limit: undefined, embedding: { ...settings.embedding, provider: "off" } },
    storePath: IN_MEMORY,
    files,
    log: { ...SILENT_LOG, error: (message, cause) => errors.push(cause ?? new Error(message)) },
    // A feature's words are paid for in every request, but its work would change nothing here.
    features: FEATURES.map((create) => (engine) => {
      const feature = create(engine);
      return feature && { guidance: feature.guidance, tools: feature.tools, close: () => feature.close?.() };
    }),
  });

  try {
    const session = await engine.session({ id: "replay" });
    const advanceTo = async (timeMs: number): Promise<void> => {
      for (;;) {
        while (session.historian.running && arriving.length === 0) await nextTick();
        const [next] = arriving;
        if (!next || next.atMs > timeMs) break;
        nowMs = next.atMs;
        arriving.shift()?.deliver();
      }
      nowMs = Math.max(nowMs, timeMs);
    };

    const messages: Message[] = [];
    let records: RecordBlock[] = [];
    for (const message of recorded) {
      if (message.role === "assistant" && messages.length > 0) {
        await advanceTo(message.time);
        const prompt = await session.prepare({
          messages,
          dialect: DIALECT,
          model,
          fixedTokens: fixedTokens + engine.ownTokens,
        });
        if (errors.length > 0) throw errors[0];
        requests.push({
          survivingTokens: prompt.folded ? survivingTokens(records, prompt.records) : 0,
          backgroundCost: 0,
        });
        records = prompt.records;
      }
      const { result } = message;
      const call = result && messages.findLast(({ calls }) => calls)?.calls?.find(({ id }) => id === result.callId);
      if (call && !result.isError) playCall(files, call, message.text);
      // The recorded usage is that of another prompt.
      messages.push({ ...message, usage: undefined });
      options.onProgress?.(messages.length / recorded.length);
    }

    const rows = await engine.store.write((db) => readRequests(db, session.id));
    return {
      summaryCalls,
      without: rows.map(({ bareTokens: tokens, bareCost: cost }, index) => ({
        tokens,
        cost,
        compacted: tokens < (rows[index - 1]?.bareTokens ?? 0),
      })),
      with: rows.map(({ tokens, cost, fold, cold }, index) => {
        const { survivingTokens = 0, backgroundCost = 0 } = requests[index] ?? {};
        // The engine's own price takes a fold to lose all of the cache but the system prompt and tools.
        const stillCached = cold ? 0 : survivingTokens * (rates.write - rates.read);
        return { tokens, cost: cost - stillCached + backgroundCost, folded: !!fold, cold: !!cold };
      }),
    };
  } finally {
    for (const { deliver } of arriving) deliver();
    await engine.close();
    Date.now = realNow;
  }
}
