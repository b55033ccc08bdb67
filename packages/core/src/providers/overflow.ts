export interface Overflow {
  /** "bytes": the body was too large, which says nothing about the model's window. */
  kind: "tokens" | "bytes";
  limitTokens?: number;
  /** The prompt alone, where the provider tells it apart from the room asked for the reply. */
  sentTokens?: number;
}

/** The cause is near the start; some servers go on to echo the request. */
export const MAX_ERROR_CHARS = 8000;

const THROTTLE =
  /(?<!-)rate[ _-]?limit|throttl|too many requests|please wait|per (?:min|hour|day)|\b[TR]P[MD]\b|quota|resource[_ ]exhausted|\b(?:daily|weekly|monthly) token|^\W*429\b/i;

export const isThrottle = (errorText: string): boolean => THROTTLE.test(errorText);

const TOO_MANY_BYTES =
  /\brequest_too_large\b|(?:payload|entity|request|body)(?: is)? too large|(?:payload size|body) exceeds|request exceeds the maximum size|^(?:[\w -]+ error \(|\W*)413\b/i;

const TOO_MANY_TOKENS = [
  /(?:prompt|input)(?: is| \(\d+ tokens\) is)? (?:too long|exceeds max length|超长)/i, // Anthropic, Bedrock, Ollama, z.ai
  /exceed(?:s|ed)? (?:the |this )?(?:model'?s? )?(?:available |max |maximum )?context (?:limit|window|size|length)/i,
  /context[_ ](?:length|window|size)[_ ](?:has been )?exceed|reached its context window/i, // OpenAI, MiniMax, LiteLLM
  /(?:maximum|configured) (?:context|prompt|input) (?:length|size) (?:is|of) \d|\d maximum context length/i, // vLLM, xAI, Mistral
  /input (?:length|tokens?).{0,30} exceeds? (?:the )?(?:maximum|configured)|configured input limit/i, // Gemini, Nova, DeepInfra
  /prompt token count.{0,30} exceeds the/i, // Copilot
  /reduce the length of the messages/i, // Groq, Cerebras
  /(?:longer|greater) than the (?:model'?s )?(?:context|maximum model) length|context length (?:of|is) only/i, // Together, LM Studio
  /exceeded model token limit|more than max tokens allowed/i, // Kimi, z.ai
  /range of input length should be/i, // Qwen
  /tokens \+ `max_new_tokens` must be/i, // Text Generation Inference
  /too many tokens(?!: max[ _]tokens)|token limit exceeded/i, // Cohere, and what both hosts take for an overflow
];

/** Cerebras gives no reason. A bare 400 teaches no limit, so a wrong guess costs one fold. */
const BODILESS_400 = /\b400 (?:status code )?\(no body\)/i;

const LIMIT = [
  /\d(?: tokens)? > (\d+)/,
  /(?:context|prompt) (?:length|size) (?:is|of)(?: only)? (\d+)/i,
  /(?:tokens allowed|context (?:length|size|window)(?: limit)?) \((\d+)/i,
  /(?:limit of|token limit:|limit is|cannot exceed|must be <=) (\d+)/i,
  /maximum (?:allowed )?(?:model|input) length (?:of |is )?(\d+)/i,
  /(\d+) maximum context length/i,
  /\bn_ctx\W{1,4}(\d+)/,
  /input length should be \[\d+, (\d+)/i,
];

/** vLLM's "at least N" is left out: it stops counting at the limit. */
const SENT = [
  /(\d+)(?: tokens)? (?:in the messages|of text input|from the input|in your prompt|`inputs`)/i,
  /(\d+)(?: tokens| \+ \d+) > \d/,
  /(?:token count|input length|prompt \(length) (?:of |\()?(\d+)/i,
  /(?:resulted in|contains|has|passed) (\d+) (?:input )?tokens/i,
  /(?:current length is|received) (\d+)/i,
  /(?:input|request|prompt) \((\d+) tokens\)/i,
  /\bn_(?:prompt_tokens|keep)\W{1,4}(\d+)/,
  /requested(?::| about)? (\d+)\b(?! output)/i,
];

/** Undefined unless the error says that the request was too large for the model or the server. */
export function parseOverflow(errorText: string): Overflow | undefined {
  const text = errorText
    .slice(0, MAX_ERROR_CHARS)
    .replaceAll("\\u003e", ">")
    .replaceAll("\\u003c", "<")
    .replace(/(?<=\d),(?=\d{3}\b)/g, "");
  if (isThrottle(text)) return undefined;
  if (TOO_MANY_TOKENS.some((wording) => wording.test(text))) {
    return { kind: "tokens", limitTokens: firstCount(text, LIMIT), sentTokens: firstCount(text, SENT) };
  }
  if (TOO_MANY_BYTES.test(text)) return { kind: "bytes" };
  return BODILESS_400.test(text) ? { kind: "tokens" } : undefined;
}

function firstCount(text: string, patterns: readonly RegExp[]): number | undefined {
  return patterns.map((pattern) => Number(pattern.exec(text)?.[1])).find((count) => count > 0 && count < 1e9);
}

/** Only refusals of reasoning that was sent. Where reasoning is missing, removing more of it would not help. */
const THINKING_REFUSAL =
  /bound to a different conversation|prefix_mismatch\b|invalid\W{1,3}(?:signature|data)\W{1,3}in\W{1,3}(?:redacted_)?thinking|thinking\W{1,3}blocks? .{0,60}cannot be modified|invalid_encrypted_content|encrypted content .{0,120}could not be (?:verified|decrypted)|(?:corrupted|invalid) thought[ _]signature|thought[ _]signature is not valid/i;

/** Whether the provider refused reasoning whose signature no longer matches what precedes it. */
export function isThinkingRefusal(errorText: string): boolean {
  return THINKING_REFUSAL.test(errorText.slice(0, MAX_ERROR_CHARS));
}
