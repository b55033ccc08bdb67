export const ALIASES: Record<string, string> = { compress: "compact", usage: "ctx-status" };

export interface Typed {
  name: string;
  input: string;
}

/** The app has no commands, so they arrive as messages, and stay in its history. */
export function parseCommand(text: string): Typed | undefined {
  const [, name, input = ""] = /^\s*\/(ctx-[a-z-]+|compact|compress|usage)(?:\s+([\s\S]*))?$/.exec(text) ?? [];
  return name ? { name: ALIASES[name] ?? name, input: input.trim() } : undefined;
}
