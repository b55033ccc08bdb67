import { type Command, InvalidArgumentError } from "commander";
import type { ReplayFlags } from "./replay/report.ts";

const WINDOWS = { usual: 200_000, least: 4000, most: 100_000_000 };

function parseWindow(text: string): number {
  const [, number, unit = ""] = /^(\d+(?:\.\d+)?)([km]?)$/.exec(text.toLowerCase()) ?? [];
  const tokens = Math.round(Number(number) * ({ k: 1e3, m: 1e6 }[unit] ?? 1));
  if (tokens >= WINDOWS.least && tokens <= WINDOWS.most) return tokens;
  throw new InvalidArgumentError("Give a size from 4k to 100M, such as 128000, 200k or 1M.");
}

export function replayCommand(program: Command): void {
  program
    .command("replay")
    .description("Estimate what a past session would cost with and without Magic Context. Calls no model")
    .argument("<session>", "a Pi session file, an OpenCode session id, or a file from `opencode export`")
    .option("--window <tokens>", "the model's context window", parseWindow, WINDOWS.usual)
    .option("--json", "print the totals and every request as JSON")
    .action(async (session: string, flags: ReplayFlags) => {
      const { reportReplay } = await import("./replay/report.ts");
      console.log(await reportReplay(session, flags));
    });
}
