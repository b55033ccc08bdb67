/** Builders for tests on the fake host. Each hides what a rule does not depend on. */
import type { Chat, FakeCall } from "./fake-host.ts";

export const sourceText = (name: string, lines: number): string =>
  Array.from({ length: lines }, (_, line) => `export const ${name}_${line} = compute(${line}, "${name}");`).join("\n");

export const read = (name: string, lines = 100): FakeCall => ({
  name: "read",
  args: { path: `src/${name}.ts` },
  output: sourceText(name, lines),
});

export const edit = (name: string, oldText: string, newText: string): FakeCall => ({
  name: "edit",
  args: { path: `src/${name}.ts`, oldText, newText },
  output: "Edited.",
});

export const run = (command: string, output = "ok", isError = false): FakeCall => ({
  name: "bash",
  args: { command },
  output,
  isError,
});

/** Turns of eight entries and about 3,000 tokens each, called "LABEL 1" and so on. */
export async function work(chat: Chat, turns: number, label = "Task"): Promise<void> {
  for (let turn = 1; turn <= turns; turn++) {
    const calls = [1, 2, 3].map((n) => run(`check ${n}`, sourceText(`${label}${turn}x${n}`, 60)));
    await chat.turn(`${label} ${turn}.`, calls, `Finished ${label} ${turn}.`);
  }
}
