// What both the server and the page say of sessions, and how both read a filter.

const HOST_TITLES: Record<string, string> = {
  opencode: "OpenCode",
  pi: "Pi",
  lmstudio: "LM Studio",
  "claude-code": "Claude Code",
  codex: "Codex",
};

export const hostTitle = (host: string): string => HOST_TITLES[host] ?? host;

/** Whether `text` has every word of the filter, in any case. */
export function hasWords(text: string, filter = ""): boolean {
  const lowered = text.toLowerCase();
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lowered.includes(word));
}
