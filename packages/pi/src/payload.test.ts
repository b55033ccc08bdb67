import { describe, expect, it } from "vitest";
import { addBreakpoint, addOpenAiBreakpoints, dropsStaleThinking, ensureOutputRoom } from "./payload.ts";

const mark = { type: "ephemeral", ttl: "1h" };
const marked = (text: string) => ({ text, cache_control: { ...mark } });
const request = (system = [marked("system")]) => ({
  tools: [marked("tool")],
  system,
  messages: [
    { role: "user", content: [{ text: "old" }, { text: "stable" }, { text: "recent" }] },
    { role: "user", content: [marked("newest")] },
  ],
});
const marksIn = (payload: object) => JSON.stringify(payload).split("cache_control").length - 1;

describe("addBreakpoint", () => {
  it("marks the record with Pi's own lifetime, once", () => {
    const payload = request();
    addBreakpoint(payload, "stable");
    addBreakpoint(payload, "stable");
    expect(payload.messages[0]?.content).toEqual([{ text: "old" }, marked("stable"), { text: "recent" }]);
    expect(marksIn(payload)).toBe(4);
  });

  it("moves the first of a subscription's two system marks", () => {
    const payload = request([marked("identity"), marked("system")]);
    addBreakpoint(payload, "stable");
    expect(payload.system).toEqual([{ text: "identity" }, marked("system")]);
    expect(marksIn(payload)).toBe(4);
  });

  it("adds none where Pi sets none", () => {
    const payload = {
      messages: [
        { role: "user", content: [{ text: "stable" }] },
        { role: "user", content: "newest" },
      ],
    };
    addBreakpoint(payload, "stable");
    expect(marksIn(payload)).toBe(0);
  });

  it("uses a block of its own on Bedrock", () => {
    const point = { cachePoint: { type: "default" } };
    const records = [{ text: "stable" }, { text: "recent" }];
    addBreakpoint(
      {
        messages: [
          { role: "user", content: records },
          { role: "user", content: [{ text: "newest" }, point] },
        ],
      },
      "stable",
    );
    expect(records).toEqual([{ text: "stable" }, point, { text: "recent" }]);
  });
});

it("raises an output limit under each provider's name for it, and never lowers or adds one", () => {
  const payloads = [{ max_tokens: 1 }, { config: { maxOutputTokens: 1 } }, { max_output_tokens: 900 }, {}];
  for (const payload of payloads) ensureOutputRoom(payload, 500);
  expect(payloads).toEqual([{ max_tokens: 500 }, { config: { maxOutputTokens: 500 } }, { max_output_tokens: 900 }, {}]);
});

it.each([
  ["generation_config", "max_output_tokens"],
  ["inferenceConfig", "maxTokens"],
  ["options", "maxTokens"],
])("raises the limit in %s", (section, name) => {
  const payload = { [section]: { [name]: 1 } };
  ensureOutputRoom(payload, 500);
  expect(payload).toEqual({ [section]: { [name]: 500 } });
});

it("takes stale thinking to be dropped only when the request says so", () => {
  const thinking = { block_binding: { prefix_mismatch_behavior: "drop_block" } };
  const payloads = [{ thinking }, { additionalModelRequestFields: { thinking } }, { thinking: {} }, {}];
  expect(payloads.map(dropsStaleThinking)).toEqual([true, true, false, false]);
});

it("marks the last two stable records for GPT, but not for a ChatGPT login", () => {
  const payloadWith = (more) => ({
    input: [{ content: "system" }, { content: ["a", "b", "c", "recent"].map((text) => ({ text })) }],
    ...more,
  });
  const payload = payloadWith({ max_output_tokens: 100 });
  expect(addOpenAiBreakpoints(payload, ["a", "b", "c"])).toBe(true);
  expect(payload.input[1].content.map((block) => block.prompt_cache_breakpoint?.mode ?? "")).toEqual([
    "",
    "explicit",
    "explicit",
    "",
  ]);
  expect(addOpenAiBreakpoints(payloadWith({}), ["a"])).toBe(false);
});
