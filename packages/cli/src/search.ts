import { type Command, Option } from "commander";

export function searchCommand(program: Command): void {
  program
    .command("search")
    .description("Search a project's sessions, tool output, memories, notes and commits")
    .argument("[query...]", "words, identifiers, an error or a question")
    .option("--project <dir>", "the project's folder (default: the current one)")
    .option("--limit <n>", "the most hits", Number, 10)
    .addOption(new Option("--from <speaker>", "only what the user or the agent said").choices(["user", "agent"]))
    .option("--file <path>", "only what comes from this file or names it")
    .option("--since <date>", 'only from this day on, as 2026-03-14 or "last week"')
    .option("--until <date>", "only up to and including this day")
    .option("--json", "print one line of JSON for each query")
    .option("--stdin", "read one query from each line of input")
    .action(async (words: string[], options) =>
      (await import("./search-action.ts")).runSearch(words.join(" "), options),
    );
}
