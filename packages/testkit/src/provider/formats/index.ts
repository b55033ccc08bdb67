import { anthropic } from "./anthropic.ts";
import { chat } from "./chat.ts";
import type { Format, FormatName } from "./format.ts";
import { gemini } from "./gemini.ts";
import { responses } from "./responses.ts";

export const FORMATS: Record<FormatName, Format> = { anthropic, responses, chat, gemini };
