import { callOf, type Entry } from "../conversation/entry.ts";
import { actionsOf } from "../exchanges/actions.ts";
import { readCommand } from "../exchanges/shell.ts";
import { asDisplayed } from "../text/terminal.ts";
import { estimateTokens } from "../text/tokens.ts";
import { removedCodes, removedRepeats } from "./placeholders.ts";

/** For less, the model is better off with the very text that the tool printed. */
const LEAST_SAVED_TOKENS = 20;
const LEAST_REPEATS = 3;

export interface Tidied {
  text: string;
  tokens: number;
}

/** The output of a command that prints no file. The agent may copy a file's text into an edit, so that stays exact. */
function isLog(entry: Entry): boolean {
  const call = callOf(entry);
  const shell = call && actionsOf(call, entry.hostTools).find((action) => action.kind === "shell");
  return shell !== undefined && !readCommand(shell.command).printsFiles;
}

function withoutRepeats(tag: number, text: string): string {
  const runs: { line: string; repeats: number }[] = [];
  for (const line of text.split("\n")) {
    const last = runs.at(-1);
    if (last?.line === line) last.repeats++;
    else runs.push({ line, repeats: 0 });
  }
  const shown = runs.map(({ line, repeats }) => {
    const whole = line + `\n${line}`.repeat(repeats);
    if (repeats < LEAST_REPEATS || !line.trim()) return whole;
    const short = `${line}\n${removedRepeats(tag, repeats)}`;
    return short.length < whole.length ? short : whole;
  });
  return shown.join("\n");
}

function tidy(entry: Entry): Tidied | undefined {
  if (!isLog(entry)) return undefined;
  const { tag, message } = entry;
  const displayed = asDisplayed(message.text);
  const removedChars = message.text.length - displayed.length;
  // An agent that is testing colours must not conclude that there were none.
  const text = withoutRepeats(tag, displayed) + (removedChars > 0 ? `\n${removedCodes(tag, removedChars)}` : "");
  if (text === message.text) return undefined;
  const tokens = estimateTokens(text);
  return entry.saidTokens - tokens >= LEAST_SAVED_TOKENS ? { text, tokens } : undefined;
}

const known = new WeakMap<Entry, Tidied | undefined>();

/** A command's output without colour codes, redrawn progress bars and runs of one line, if it had enough of them. */
export function tidied(entry: Entry): Tidied | undefined {
  if (!known.has(entry)) known.set(entry, tidy(entry));
  return known.get(entry);
}
