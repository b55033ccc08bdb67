import { expect, it, onTestFinished } from "vitest";
import { waitFor } from "../hosts/base.ts";
import { ScriptedProvider } from "./provider.ts";
import { REPLAY_MARK } from "./script.ts";

async function start(options) {
  const provider = await ScriptedProvider.start(options);
  onTestFinished(() => provider.close());
  const post = async (path, body) => {
    const response = await fetch(`${provider.url}/v1/${path}`, {
      method: "POST",
      body: JSON.stringify({ model: "m", ...body }),
    });
    return { status: response.status, text: await response.text() };
  };
  const ask = (content, tools = []) => post("messages", { tools, messages: [{ role: "user", content }] });
  const step = () => ask("go", [{ name: "bash", description: REPLAY_MARK }]);
  return { provider, post, ask, step, summarise: () => ask('<transcript first="3" last="44">…</transcript>') };
}

const hi = { role: "user", content: "hi" };
const GEMINI = "models/m:generateContent";
const geminiHi = { role: "user", parts: [{ text: "hi" }] };
const unsignedExchange = [
  { role: "model", parts: [{ functionCall: { name: "read" } }] },
  { role: "user", parts: [{ functionResponse: { name: "read", response: { output: "x" } } }] },
];

it.each([
  ["messages", { messages: [hi] }, "prompt is too long: 4 tokens > 2 maximum"],
  ["responses", { input: [hi] }, "context_length_exceeded"],
  ["chat/completions", { messages: [hi] }, "maximum context length is 2 tokens"],
  [GEMINI, { contents: [geminiHi] }, "exceeds the maximum number of tokens allowed (2)"],
])("refuses an overflow at %s in that API's words", async (path, body, wording) => {
  const { provider, post } = await start({ windowTokens: 2 });
  expect(await post(path, body)).toEqual({ status: 400, text: expect.stringContaining(wording) });
  expect(provider.overflows).toBe(1);
});

it.each([
  ["last-not-user", "messages", { messages: [hi, { role: "assistant", content: "so" }] }],
  ["result-without-call", "responses", { input: [hi, { type: "function_call_output", call_id: "a", output: "x" }] }],
  ["system-not-first", "chat/completions", { messages: [hi, { role: "system", content: "x" }, hi] }],
  ["signature-missing", GEMINI, { contents: [geminiHi, ...unsignedExchange] }],
])("refuses and records %s at %s", async (fault, path, body) => {
  const { provider, post } = await start({ oneSystemMessage: true });
  expect((await post(path, body)).status).toBe(400);
  expect(provider.faults).toEqual([fault]);
});

it("checks no Gemini signature of an earlier turn", async () => {
  const { post } = await start();
  expect((await post(GEMINI, { contents: [geminiHi, ...unsignedExchange, geminiHi] })).status).toBe(200);
});

it("answers 413 to a body over the byte limit", async () => {
  const { ask } = await start({ maxBodyBytes: 200 });
  expect(await ask("x".repeat(200))).toEqual({ status: 413, text: expect.stringContaining("request_too_large") });
});

it("holds a summary for some agent steps, and covers the range once", async () => {
  const { provider, step, summarise } = await start({ holdSteps: 2 });
  const summary = summarise();
  await waitFor(() => provider.requests.length);
  await step();
  expect(provider.summarised).toHaveLength(0);
  await step();
  const { text } = JSON.parse((await summary).text).content[0];
  expect(text.match(/start="\d+" end="\d+"/g)).toEqual(['start="3" end="23"', 'start="24" end="44"']);
  expect(provider.stalls).toBe(0);
});

it("counts a stall when the agent waits for a summary", async () => {
  const { provider, summarise } = await start({ holdSteps: 2, stallMs: 20 });
  provider.queue("never asked for");
  await summarise();
  expect(provider.stalls).toBe(1);
});

it.each([
  ["500", 500, "api_error"],
  ["cut-off", 200, '"stop_reason":"max_tokens"'],
  ["garbage", 200, '"text":"Work item 0.0'],
])("plays the historian fault %s", async (historianFault, status, wording) => {
  const { provider, summarise } = await start({ historianFault });
  expect(await summarise()).toEqual({ status, text: expect.stringContaining(wording) });
  expect(provider.summarised).toEqual([]);
});

it("lets functions answer in place of the script and the stand-in", async () => {
  const { provider, ask, step, summarise } = await start({
    respond: (request) => (request.lastUserText === "dream" ? "dreamt" : undefined),
    historian: async (_request, { last }) => `up to ${last}`,
  });
  provider.queue("queued");
  expect((await ask("dream")).text).toContain("dreamt");
  expect((await summarise()).text).toContain("up to 44");
  expect((await step()).text).toContain("queued");
  expect(provider.requests.map(({ kind }) => kind)).toEqual(["other", "historian", "agent"]);
});

it("never hands a generated command to a real shell", async () => {
  const respond = () => ({ calls: [{ name: "bash", args: { command: "ls" }, output: "" }] });
  const { ask } = await start({ respond });
  expect((await ask("go", [{ name: "bash", description: "Runs a command." }])).status).toBe(400);
});
