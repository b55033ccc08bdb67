import { expect } from "vitest";
import type { FormatName } from "../provider/formats/format.ts";
import type { Turn } from "../sessions/session.ts";
import { play, type Stage, type StageOptions, turnsOf } from "./stage.ts";

const WINDOW = { windowTokens: 32_000 };

/** Short turns, then one so long that it must be folded in mid-round. Every step thinks. */
function thinkingTurns(): Turn[] {
  const reads = turnsOf("round", 14).flatMap(({ steps }) => steps.slice(0, 1));
  return [
    ...turnsOf("think", 9),
    { user: "Survey.", steps: [...reads, { text: "Done." }] },
    ...turnsOf("after", 1),
  ].map(({ user, steps }, turn) => ({
    user,
    steps: steps.map((step, index) => ({ ...step, thinking: `Thought ${turn}.${index}: the next file matters.` })),
  }));
}

const PROVIDERS: [title: string, format: FormatName, options: StageOptions][] = [
  ["Anthropic's", "anthropic", {}],
  ["Anthropic's prefix-bound", "anthropic", { modelId: "claude-opus-5-5", provider: { boundThinking: true } }],
  ["OpenAI Responses'", "responses", {}],
  ["an OpenAI-compatible server's", "chat", { provider: { reasoningMustReturn: true, oneSystemMessage: true } }],
  ["Gemini's", "gemini", {}],
];

export function formatCases(stage: Stage): void {
  for (const [title, format, options] of PROVIDERS) {
    stage.needing(format)(`folds and summarises within ${title} rules for reasoning`, () =>
      stage.alone({ ...WINDOW, format, ...options }, async (rig) => {
        const requests = await play(rig, thinkingTurns());
        expect([rig.provider.overflows, rig.provider.faults]).toEqual([0, []]);
        expect(requests.at(-1)?.text).toContain("Summary of thinkask1x");
        expect(requests.filter(({ extendsPrevious }) => !extendsPrevious).length).toBeLessThan(requests.length / 4);
      }),
    );
  }

  stage.needing("anthropic", "thinking through a fold")(
    "heals after one refusal from a model not known to bind its thinking",
    () =>
      stage.alone({ ...WINDOW, provider: { boundThinking: true } }, async (rig) => {
        await play(rig, thinkingTurns());
        expect(rig.provider.requests.filter(({ faults }) => faults.length > 0)).toHaveLength(1);
      }),
  );
}
