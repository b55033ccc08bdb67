// Tells a provider's objection to a request's form from all else that it may answer with a 400.

import { isDenial } from "./call-errors.ts";
import { isThrottle, MAX_ERROR_CHARS } from "./overflow.ts";

/** As hosts and SDKs put it: ahead of the message, or else in the JSON body. */
const STATUS = [/^(?:[\w .-]+ error \(|\W*)(\d{3})\b/i, /"(?:code|status)"\W{1,3}(\d{3})\b/];
/** Bedrock's 400, and that of Anthropic and OpenAI inside a stream, come with no status. */
const WORDS_OF_A_400 = /^Validation error\b|\bValidationException\b|\binvalid_request_error\b/;
/** Mistral, and other servers that check a body against a schema, answer 422. */
const FORM_STATUSES = [400, 422];

/** Providers send each of these with a 400 too. */
const OTHER_CAUSES = {
  login:
    /api[ _-]?key|auth(?:enticat|oriz)|credential|permission|forbidden|access denied|(?:expired|invalid)[ _](?:token|grant)|token (?:has |is )?expired|log ?in\b|\b(?:account|organization|subscription)\b/i,
  payment: /billing|credit|balance|payment|budget|arrearage|usage limit|extra usage|spend(?:ing)? limit/i,
  policy:
    /polic(?:y|ies)|moderat|flagged|safety|guardrail|content[ _]?(?:filter|management)|invalid_prompt|prohibited|inappropriate|sensitive|data_inspection|\brisk\b|data retention|敏感|\b(?:location|region|country)\b.{0,40}not supported/i,
  server: /overloaded|internal[ _](?:server[ _])?error|server_error|unavailable|timed? ?out|capacity|<html/i,
};

function statusIn(text: string): number | undefined {
  const status = STATUS.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  if (status) return Number(status);
  return WORDS_OF_A_400.test(text) ? 400 : undefined;
}

/** Whether the same conversation might pass in another form. Never so for errors of login, rate, policy or the server. */
export function isBadRequest(errorText: string): boolean {
  const text = errorText.slice(0, MAX_ERROR_CHARS);
  if (!FORM_STATUSES.includes(statusIn(text) ?? 0) || isDenial(text) || isThrottle(text)) return false;
  return !Object.values(OTHER_CAUSES).some((wording) => wording.test(text));
}

/** The sentences of an error, without the JSON around them, which may echo the request. Gateways nest theirs. */
export function wordsOf(errorText: string): string {
  const text = errorText.slice(0, MAX_ERROR_CHARS).replace(/\\+"/g, '"');
  const messages = [...text.matchAll(/"(?:message|msg)": ?"([^{].*?)"\s*[,}]/g)].map(([, message]) => message);
  return [...new Set(messages)].join(": ") || text;
}
