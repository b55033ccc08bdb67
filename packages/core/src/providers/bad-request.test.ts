import { expect, it } from "vitest";
import { isBadRequest, wordsOf } from "./bad-request.ts";

it.each([
  '400 {"type":"error","error":{"type":"invalid_request_error","message":"messages.1.content.0: Extra inputs are not permitted"}}',
  "400 Item 'fc_1' of type 'function_call' was provided without its required 'reasoning' item: 'rs_1'.",
  "400: The reasoning_content in the thinking mode must be passed back to the API.",
  "OpenAI API error (400): Unknown parameter: 'input[0].content[0].prompt_cache_breakpoint'.",
  "llama.cpp API error (400): Conversation roles must alternate user/assistant/user/assistant/...",
  '{"error":{"message":"Function call is missing a thought_signature.","code":400,"status":"INVALID_ARGUMENT"}}',
  "Validation error: A conversation must alternate between user and assistant roles.",
  "Mistral API error (422): Expected last role User or Tool but got assistant",
  ' Unexpected role\n{"type":"error","error":{"type":"invalid_request_error"}}',
])("takes %j for an objection to the form", (text) => expect(isBadRequest(text)).toBe(true));

it.each([
  '401 {"error":{"type":"invalid_request_error","message":"No."}}',
  '{"error":{"code":400,"message":"API key not valid. Please pass a valid API key."}}',
  "400 This credential is only authorized for use with Claude Code",
  "400 This organization has been disabled.",
  "400 Your credit balance is too low to access the Anthropic API.",
  "400 You have reached your specified API usage limits.",
  "400 Rate limit reached for requests",
  "429 Slow down.",
  "400 The response was filtered due to the prompt triggering Azure OpenAI's content management policy.",
  "400 Invalid prompt: your prompt was flagged as potentially violating our usage policy.",
  "400 Output blocked by content filtering policy",
  "400 Content Exists Risk",
  "400 Input data may contain inappropriate content.",
  "400 User location is not supported for the API use.",
  "400 Upstream is overloaded",
  "404 No such model",
  '500 {"error":{"code":400,"message":"Oops"}}',
  "503 Try later",
  "Connection error.",
  "The tool printed 400 lines",
  "",
])("leaves %j alone", (text) => expect(isBadRequest(text)).toBe(false));

it("gives a provider's sentences without the request that its error echoes", () => {
  const raw = JSON.stringify({ error: { message: "Bad role." }, input: "private" });
  const body = JSON.stringify({ error: { message: "Provider returned error", metadata: { raw } } });
  expect(wordsOf(`400 ${body}`)).toBe("Provider returned error: Bad role.");
  expect(wordsOf("400 Bad role.")).toBe("400 Bad role.");
});
