import { isCancel } from "@clack/prompts";
import { InputError } from "@magic-context/core/display";

export const canAsk = (): boolean => Boolean(process.stdin.isTTY && process.stdout.isTTY);

/** The answer to a prompt. Ctrl-C and Escape end the command. */
export async function answer<T>(prompt: Promise<T>): Promise<Exclude<T, symbol>> {
  const value = await prompt;
  if (isCancel(value)) throw new InputError("Cancelled.");
  return value as Exclude<T, symbol>;
}
