// Tries the historian's real prompt on any model, by way of files.
// `historian.ts FOLDER [SEED]` writes N.prompt.txt; put each answer in N.reply.txt and run it again for the score.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "@magic-context/core";
import { parseReply, stepEnd } from "@magic-context/core/history";
import { FakeHost } from "../engine/fake-host.ts";
import { transcriptRange } from "../provider/historian.ts";
import { generateSession } from "../sessions/generate.ts";

const SHAPES = ["corrections", "mixed", "chat", "edit-loop"] as const;
const PROMPTS_PER_SHAPE = 2;

const [folder = "historian-prompts", seed = "1"] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });
const score = { prompts: 0, replies: 0, parsed: 0, seeded: 0, keptInP1: 0 };

for (const shape of SHAPES) {
  await using host = new FakeHost();
  const chat = host.chat();
  const { turns, facts } = generateSession({ seed: Number(seed), shape, turns: 80 });
  for (const { user, steps } of turns) {
    if (host.completions.length >= PROMPTS_PER_SHAPE) break;
    chat.user(user);
    for (const { text = "", calls } of steps) {
      await chat.request();
      await chat.settle();
      chat.step(text, calls);
    }
  }
  const { path } = (await chat.view()).history;
  for (const { system, prompt } of host.completions.slice(0, PROMPTS_PER_SHAPE)) {
    const name = join(folder, String(++score.prompts));
    writeFileSync(`${name}.prompt.txt`, `SYSTEM:\n${system}\n\nUSER:\n${prompt}\n`);
    const range = transcriptRange(prompt);
    if (!range || !existsSync(`${name}.reply.txt`)) continue;
    score.replies++;
    // Counted from the session and not the transcript, so that what clipping hides counts as lost.
    const entries = path.slice(range.first - 1, range.last);
    const seeded = facts.filter(({ statement }) => entries.some(({ message }) => message.text.includes(statement)));
    score.seeded += seeded.length;
    try {
      const { summaries } = parseReply(readFileSync(`${name}.reply.txt`, "utf8"), {
        start: range.first,
        end: range.last,
        inputTokens: prompt.length / 4,
        stepEnd: (tag) => stepEnd(path, tag),
        isBlank: (tag) => !prompt.includes(`\n[${tag}] `),
      });
      const lost = seeded.filter(({ value }) => !summaries.some(({ p1 }) => p1.includes(value)));
      for (const { kind, source, statement } of lost) console.log(`${name}: lost ${kind} (${source}): ${statement}`);
      score.parsed++;
      score.keptInP1 += seeded.length - lost.length;
    } catch (error) {
      console.log(`${name}: ${messageOf(error)}`);
    }
  }
}
console.log(score);
