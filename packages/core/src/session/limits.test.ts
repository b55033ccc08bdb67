import { expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { lessonOf } from "./limits.ts";

it("aims below a refused prompt that only the room asked for the reply made too long", () => {
  const text = "This model's maximum context length is 40960 tokens and your request has 12000 input tokens";
  const limits = { windowTokens: 40_960, usableTokens: 28_800 };
  const { learnt } = lessonOf(text, { limits, promptTokens: 12_000, fixedTokens: 3000, mediaBytes: 0 });
  expect(learnt.windowTokens).toBeLessThan(12_000);
});

it("keeps to a limit that another process has learnt since", async () => {
  await using first = new FakeHost();
  await using second = new FakeHost({ home: first.home });
  const [here, there] = [first.chat("here"), second.chat("there")];
  for (const chat of [here, there]) await chat.turn("Hello.");
  (await there.session()).onProviderError("prompt is too long: 17000 tokens > 16000 maximum");
  await there.settle();
  expect((await here.view()).limits(first.model).windowTokens).toBe(16_000);
});
