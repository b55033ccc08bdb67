import { tmpdir } from "node:os";
import { setImmediate as nextTick } from "node:timers/promises";
import type {
  Completion,
  CompletionRequest,
  Dialect,
  HostTools,
  Message,
  Model,
  ModelRequest,
} from "@magic-context/core";
import { sumOf } from "@magic-context/core/display";
import { Engine, FEATURES } from "@magic-context/core/engine";
import type { Settings } from "@magic-context/core/settings";
import { callsOfSession, IN_MEMORY, readRequests, Store } from "@magic-context/core/store";
import type { Point } from "@magic-context/replay";
import { playCall, RecordedFiles, SILENT_LOG, standInSummary, transcriptRange } from "@magic-context/replay";

/** How long a summary takes to arrive, on the recording's clock. */
const SUMMARY_MS = 40_000;
/** Only sizes matter here, and the engine records those itself. */
const DIALECT: Dialect<Message> = { read: (message) => [message], rewrite: (message) => message };

export interface ReplayOptions {
  settings: Settings;
  /** Those of the host that made the recording. */
  hostTools: HostTools;
  model: Model & { windowTokens: number };
  /** The host's own system prompt and tools. */
  fixedTokens: number;
  held?: ModelRequest<Message>["held"];
  /** Called with the share that is done. */
  onProgress?: (share: number) => void;
}

/** Each list has one point for each of the agent's requests. The agent's own output is left out of costs. */
export interface Replay {
  without: (Point & { compacted: boolean })[];
  with: (Point & { folded: boolean; cold: boolean })[];
  summaryCalls: number;
}

/** Plays on the real engine and a store in memory. */
export async function replay(recorded: readonly Message[], options: ReplayOptions): Promise<Replay> {
  const { settings, model, fixedTokens, hostTools } = options;
  /** For each background call, how many requests had been made when it began. */
  const callStarts: number[] = [];
  let requests = 0;
  const arriving: { atMs: number; deliver: () => void }[] = [];
  const errors: unknown[] = [];
  let nowMs = recorded[0]?.time ?? 0;
  const clock = (): number => nowMs;

  const complete = async ({ prompt }: CompletionRequest): Promise<Completion> => {
    const range = transcriptRange(prompt);
    const text = range ? standInSummary(range) : "";
    callStarts.push(requests);
    await new Promise<void>((deliver) => arriving.push({ atMs: nowMs + SUMMARY_MS, deliver }));
    return { text, cutOff: false };
  };
  const files = new RecordedFiles(tmpdir(), clock);
  const store = new Store(IN_MEMORY);
  const engine = new Engine({
    host: "pi",
    hostTools,
    notify: () => {},
    models: { find: (id) => ({ ...model, id }), complete },
    directory: tmpdir(),
    settings: { ...settings, context_limit: undefined, embedding: { ...settings.embedding, provider: "off" } },
    store,
    clock,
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
        while (session.controls.historian.running && arriving.length === 0) await nextTick();
        const [next] = arriving;
        if (!next || next.atMs > timeMs) break;
        nowMs = next.atMs;
        arriving.shift()?.deliver();
      }
      if (Number.isFinite(timeMs)) nowMs = Math.max(nowMs, timeMs);
    };

    const messages: Message[] = [];
    for (const message of recorded) {
      if (message.role === "assistant" && messages.length > 0) {
        await advanceTo(message.time);
        requests++;
        await session.prepare({
          messages,
          dialect: DIALECT,
          model,
          held: options.held,
          fixedTokens: fixedTokens + engine.ownTokens,
        });
        if (errors.length > 0) throw errors[0];
      }
      const { result } = message;
      const call = result && messages.findLast(({ calls }) => calls)?.calls?.find(({ id }) => id === result.callId);
      if (call && !result.isError) playCall(files, call, message.text, hostTools);
      // The recorded usage is that of another prompt.
      messages.push({ ...message, usage: undefined });
      options.onProgress?.(messages.length / recorded.length);
    }

    await advanceTo(Number.POSITIVE_INFINITY);
    const rows = await store.write((db) => readRequests(db, session.view.id));
    const calls = store.read((db) => callsOfSession(db, session.view.id));
    const callsAfter = Map.groupBy(calls, (_, index) => callStarts[index]);
    return {
      summaryCalls: calls.length,
      without: rows.map(({ bareTokens: tokens, bareCost: cost }, index) => ({
        tokens,
        cost,
        compacted: tokens < (rows[index - 1]?.bareTokens ?? 0),
      })),
      with: rows.map(({ number, tokens, cost, fold, cold }) => ({
        tokens,
        cost: cost + sumOf(callsAfter.get(number) ?? [], (call) => call.cost ?? 0),
        folded: !!fold,
        cold: !!cold,
      })),
    };
  } finally {
    for (const { deliver } of arriving) deliver();
    await engine.close();
    store.close();
  }
}
