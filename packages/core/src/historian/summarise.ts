import type { Answer, BackgroundCalls, Failure } from "../background/calls.ts";
import type { Settings } from "../config/schema.ts";
import { stepEnd } from "../conversation/entry.ts";
import type { Summary } from "../conversation/summary.ts";
import { limitsOf } from "../prompt/budgets.ts";
import type { Model } from "../providers/model.ts";
import { parseOverflow } from "../providers/overflow.ts";
import { headWithin } from "../text/clip.ts";
import { element } from "../text/markup.ts";
import { estimateTokens } from "../text/tokens.ts";
import { transcriptOfEnd } from "./ending.ts";
import { AFTER_RECAP, AT_THE_END, instructionsFor, type PromptMode } from "./instructions.ts";
import { type Findings, parseReply } from "./reply.ts";
import { type Source, type Transcript, transcriptOf } from "./transcript.ts";

const ATTEMPTS_PER_MODEL = 3;
const MOST_INPUT_TOKENS = 24_000;
const MOST_RECAP_TOKENS = 500;
const OUTPUT_TOKENS = 6000;
/** In a smaller window the full prompt would crowd out the transcript. */
const FULL_PROMPT_WINDOW_TOKENS = 6000;

export interface Assignment extends Source {
  models: readonly string[];
  sessionId: string;
  projectId: string;
  /** The compartment before, which says what was under way. */
  previous?: Summary;
  /** The memories that the project has. If given, the historian is also asked for new facts. */
  knownMemories?: string;
  /** A session's end gets one call, which reads the last of the range if not all of it fits. */
  isEnding?: boolean;
  signal: AbortSignal;
}

interface Attempt {
  mode: PromptMode;
  windowTokens: number;
  outputTokens: number;
  inputShare: number;
  complaint?: string;
}

interface Wording {
  system: string;
  prompt: string;
  maxOutputTokens: number;
  transcript: Transcript;
}

/** How to ask the same model again, if that could help. */
function retryAfter(failure: Failure, last: Attempt, settings: Settings): Attempt | undefined {
  const rescue = settings.historian.prompt_mode === "full" ? "full" : "compact";
  const roomier = { ...last, outputTokens: last.outputTokens * 3, inputShare: last.inputShare / 2 };
  if (failure.outcome === "cut-off") return roomier;
  if (failure.empty) return { ...roomier, mode: rescue };
  if (failure.outcome === "unusable") {
    return { ...last, complaint: failure.error, mode: last.complaint ? rescue : last.mode };
  }
  const overflow = failure.outcome === "failed" && parseOverflow(failure.error);
  if (!overflow) return undefined;
  return {
    ...last,
    windowTokens: Math.min(last.windowTokens, overflow.limitTokens ?? last.windowTokens),
    inputShare: last.inputShare / 2,
  };
}

/** The previous summary, at the longest tier that is small beside the window. A weak model would copy a long one. */
function recap({ title, p1, p2, p3 }: Summary, mode: PromptMode, windowTokens: number): string {
  const room = Math.min(MOST_RECAP_TOKENS, windowTokens / 20);
  const tiers = mode === "full" ? [p1, p2, p3] : [p3];
  const text = tiers.find((tier) => estimateTokens(tier) <= room) ?? headWithin(p3, room);
  return `${element("previous-compartment", { title }, text)}\n${AFTER_RECAP}`;
}

function promptFor(assignment: Assignment, attempt: Attempt, mostOutputTokens: number): Wording {
  const { previous, knownMemories } = assignment;
  const { mode, windowTokens, complaint } = attempt;
  const maxOutputTokens = Math.floor(
    Math.min(attempt.outputTokens, mostOutputTokens, windowTokens * (0.5 - attempt.inputShare / 4)),
  );
  const system = instructionsFor(mode, knownMemories !== undefined);
  const context = [
    mode === "full" && knownMemories && element("known-memories", {}, headWithin(knownMemories, windowTokens / 16)),
    previous && recap(previous, mode, windowTokens),
  ].filter(Boolean);
  const closing = [
    ...(complaint ? [`Your last reply could not be used: ${complaint}.`] : []),
    ...(assignment.isEnding ? [AT_THE_END] : []),
    "Write the compartments now.",
  ].join(" ");
  const room = (windowTokens - maxOutputTokens) * 0.85 - estimateTokens([system, ...context, closing].join("\n"));
  const transcribe = assignment.isEnding ? transcriptOfEnd : transcriptOf;
  const transcript = transcribe(assignment, Math.max(100, Math.min(room, MOST_INPUT_TOKENS) * attempt.inputShare));
  return { system, maxOutputTokens, transcript, prompt: [...context, transcript.text, closing].join("\n\n") };
}

async function summariseWith(
  id: string,
  model: Model,
  assignment: Assignment,
  calls: BackgroundCalls,
  settings: Settings,
): Promise<Answer<Findings>> {
  const { path, sessionId, projectId, signal, isEnding } = assignment;
  const mostAttempts = isEnding ? 1 : ATTEMPTS_PER_MODEL;
  const { prompt_mode, thinking_level } = settings.historian;
  const { windowTokens } = limitsOf(model, settings);
  const mode = prompt_mode !== "auto" ? prompt_mode : windowTokens < FULL_PROMPT_WINDOW_TOKENS ? "compact" : "full";
  let attempt: Attempt = { mode, windowTokens, outputTokens: OUTPUT_TOKENS, inputShare: 1 };
  for (let count = 1; ; count++) {
    const { transcript, ...texts } = promptFor(assignment, attempt, model.outputTokens || Number.POSITIVE_INFINITY);
    const expected = {
      start: transcript.start,
      end: transcript.end,
      inputTokens: transcript.tokens,
      stepEnd: (tag: number) => stepEnd(path, tag),
      isBlank: (tag: number) => !transcript.text.includes(`\n[${tag}] `),
    };
    const answer = await calls.ask({
      agent: "historian",
      model: id,
      sessionId,
      projectId,
      signal,
      isDetached: isEnding,
      ...texts,
      thinkingLevel: thinking_level,
      timeoutMs: settings.historian_timeout_ms,
      read: (reply) => parseReply(reply, expected),
    });
    const next = answer.outcome !== "ok" && count < mostAttempts && retryAfter(answer, attempt, settings);
    if (!next) return answer;
    attempt = next;
  }
}

/** Summarises the start of a range, as much as fits the model: bounded retries, then the next model. */
export async function summarise(
  assignment: Assignment,
  calls: BackgroundCalls,
  settings: Settings,
): Promise<Findings | Failure> {
  const result = await calls.withFirstModel(assignment.models, (id, model) =>
    summariseWith(id, model, assignment, calls, settings),
  );
  return result.outcome === "ok" ? result.value : result;
}

/** Longer than any one run can last, with all its retries and fallbacks. */
export const longestRunMs = ({ historian, historian_timeout_ms }: Settings): number =>
  (1 + historian.fallback_models.length) * ATTEMPTS_PER_MODEL * historian_timeout_ms + 60_000;
