import { existsSync, statSync } from "node:fs";
import type { Message } from "@magic-context/core";
import { estimateTokens } from "@magic-context/core";
import { formatTokens, InputError, messageOf, plural, promptTokensOf, sumOf } from "@magic-context/core/display";
import { ratesOf } from "@magic-context/core/engine";
import { fullText } from "@magic-context/core/history";
import { loadSettings } from "@magic-context/core/settings";
import { comparisonChart, costOfAll, type Point } from "@magic-context/replay";
import { FOLDING_TERMS } from "../../../claude-code/src/engine/models.ts";
import { toolsOfHost } from "../host-tools.ts";
import { isClaudeCodeTranscript, readClaudeCodeSession } from "../import/claude-code.ts";
import { readCodexSession } from "../import/codex.ts";
import { formatOf } from "../import/files.ts";
import { readExport, readStoredSession } from "../import/opencode.ts";
import { isAside, type PastSession } from "../import/past-session.ts";
import { readPiSession } from "../import/pi.ts";
import { progressBar } from "../import/progress.ts";
import { replay } from "./play.ts";

const USUAL_FIXED_TOKENS = 8000;
/** The engine knows a provider's cache lifetime and its rules for reasoning by the model's name. */
const MODEL_ID = "replay/claude";

export interface ReplayFlags {
  window: number;
  json?: boolean;
}

function readRecording(name: string): { host: "opencode" | "pi" | "claude-code" | "codex" } & PastSession {
  try {
    if (!existsSync(name) && /^ses_\w+$/.test(name)) return { host: "opencode", ...readStoredSession(name) };
    if (!statSync(name, { throwIfNoEntry: false })?.isFile()) {
      throw new InputError("it is neither a file nor the id of an OpenCode session. In Pi, /session names the file.");
    }
    const { format } = formatOf(name);
    if (format === "sqlite") throw new InputError("it is a database. Give an id from `opencode session list`.");
    if (format === "codex") return { host: "codex", ...readCodexSession(name) };
    if (format !== "pi" && isClaudeCodeTranscript(name)) return { host: "claude-code", ...readClaudeCodeSession(name) };
    return format === "export" ? { host: "opencode", ...readExport(name) } : { host: "pi", ...readPiSession(name) };
  } catch (error) {
    throw new InputError(`${name} cannot be replayed: ${messageOf(error)}`);
  }
}

/** The system prompt and tools are not recorded, but the first reply's usage counts them. */
function fixedTokensOf(messages: readonly Message[]): number {
  const first = messages.findIndex(({ role }) => role === "assistant");
  const usage = messages[first]?.usage;
  const said = sumOf(messages.slice(0, first), (message) => estimateTokens(fullText(message)));
  return usage && promptTokensOf(usage) > said ? promptTokensOf(usage) - said : USUAL_FIXED_TOKENS;
}

const inJson = (points: readonly Point[]): object => ({
  cost: Math.round(costOfAll(points)),
  requests: points.map((point) => ({ ...point, cost: Math.round(point.cost) })),
});

export async function reportReplay(name: string, { window: windowTokens, json }: ReplayFlags): Promise<string> {
  const { host, problems, messages: recorded } = readRecording(name);
  for (const problem of problems) console.error(`${name} could not be read in full: ${problem}.`);
  const messages = recorded.filter((message) => !isAside(message));
  if (!messages.slice(1).some(({ role }) => role === "assistant")) {
    throw new InputError(`${name} holds no reply of a model, so there is nothing to replay.`);
  }
  const fixedTokens = fixedTokensOf(messages);
  if (fixedTokens > windowTokens / 2) {
    throw new InputError(
      `The system prompt and tools take ${formatTokens(fixedTokens)} tokens. Give a --window of at least twice that.`,
    );
  }
  const { settings, warnings } = loadSettings({ host });
  for (const warning of warnings) console.error(warning);

  const isHeld = host === "claude-code";
  const model = { id: MODEL_ID, windowTokens, ...(isHeld && FOLDING_TERMS) };
  const rates = ratesOf(model);
  const played = await replay(messages, {
    settings,
    model,
    fixedTokens,
    held: isHeld ? { canRewrite: true } : undefined,
    hostTools: toolsOfHost(host),
    onProgress: progressBar("Replaying"),
  });
  const { without: bare, with: ours, summaryCalls } = played;
  if (json) {
    return JSON.stringify({
      host,
      windowTokens,
      fixedTokens,
      rates,
      summaryCalls,
      without: inJson(bare),
      with: inJson(ours),
    });
  }

  const pauses = sumOf(ours.slice(1), ({ cold }) => Number(cold));
  const folds = sumOf(ours, ({ folded }) => Number(folded));
  const compactions = sumOf(bare, ({ compacted }) => Number(compacted));
  return `${plural(ours.length, "request")} in a ${formatTokens(windowTokens)} window, with ${plural(pauses, "pause")} that emptied the cache.

${comparisonChart(bare, ours)}
That is with ${plural(folds, "fold")} and ${plural(summaryCalls, "background call")}, against ${plural(compactions, "compaction")}.

An estimate, on your settings: no model was called, and summaries are stand-ins
of typical size. A cache read costs ${rates.read} input tokens, a write ${rates.write}, and a token
of summary ${rates.output}. The agent's own output is left out, and so are files that it
would have read again after a fold or a compaction.`;
}
