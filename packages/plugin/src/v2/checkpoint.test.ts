import { expect, it } from "vitest";
import { checkpointOf, stepsKeptIn } from "./checkpoint.ts";

it("reads and writes a checkpoint in the form that version 0.1.0 left in hosts", () => {
  const messages = [{ id: "m1", role: "user", content: [{ type: "text", text: "Go on." }] }];
  const saved = JSON.stringify({ modelId: "a/b", steps: [{ messages, facts: { time: 5 } }] });

  const steps = stepsKeptIn({ metadata: { "magic-context": saved } }, "a/b");

  expect(steps).toEqual([{ messages, details: { time: 5 } }]);
  expect(checkpointOf("Summary", steps, "a/b").metadata["magic-context"]).toBe(saved);
});
