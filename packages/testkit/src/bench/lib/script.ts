/** What runnable files share: options, errors and tables. */
import { parseArgs } from "node:util";
import { InputError, messageOf } from "@magic-context/core/display";

/** Each option's default, and what it is for. */
type Described<Name extends string> = Record<Name, [fallback: string, help: string]>;

/** Runs `main` with the command line's options. It answers `--help`, and turns an error into one message. */
export async function runScript<Name extends string>(
  described: Described<Name>,
  main: (options: Record<Name, string>) => Promise<void>,
): Promise<void> {
  const entries = Object.entries<[string, string]>(described);
  if (process.argv.includes("--help")) {
    for (const [name, [fallback, help]] of entries)
      console.log(`--${name.padEnd(10)}${help}${fallback && ` (${fallback})`}`);
    return;
  }
  try {
    const options = entries.map(([name, [fallback]]) => [name, { type: "string", default: fallback }]);
    await main(parseArgs({ options: Object.fromEntries(options) }).values as Record<Name, string>);
  } catch (error) {
    console.error(messageOf(error));
    // Exiting also ends any host that is still running.
    process.exit(1);
  }
}

export function wholeNumber(option: string, text: string, least = 1): number {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InputError(`--${option} takes a whole number of at least ${least}, not "${text}".`);
}

/** Prints a Markdown table's head, and returns a function that prints a row as soon as it is known. */
export function startTable(headings: readonly string[]): (cells: readonly (string | number)[]) => void {
  const printRow = (cells: readonly (string | number)[]): void =>
    console.log(`| ${cells.map((cell, column) => String(cell).padEnd(headings[column]?.length ?? 0)).join(" | ")} |`);
  printRow(headings);
  printRow(headings.map(({ length }) => "-".repeat(length)));
  return printRow;
}
