// What both the server and the page call each host, and how both read a filter.

export const HOST_TITLES = {
  opencode: "OpenCode",
  pi: "Pi",
  "claude-code": "Claude Code",
  codex: "Codex",
  lmstudio: "LM Studio",
};

export const hostTitle = (host: string): string => HOST_TITLES[host as keyof typeof HOST_TITLES] ?? host;

/** Whether `text` has every word of the filter, in any case. */
export function hasWords(text: string, filter = ""): boolean {
  const lowered = text.toLowerCase();
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lowered.includes(word));
}
