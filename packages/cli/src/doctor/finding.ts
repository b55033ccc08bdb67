export interface Finding {
  /** What was looked at, such as "store". */
  check: string;
  host?: string;
  /** An error stops the plugin from working. A warning makes it work less well. A note needs no action. */
  level: "ok" | "note" | "warning" | "error";
  text: string;
  /** What the user can do. With `repair` it goes without saying. */
  fix?: string;
  /** Run by `--force`. Returns what it did. */
  repair?(): string | Promise<string>;
}

export function formatFinding({ check, host, level, text, fix }: Finding): string {
  const heading = `${level.padEnd(8)} ${[host, check].filter(Boolean).join(" ").padEnd(22)} `;
  return heading + [text, ...(fix ? [`→ ${fix}`] : [])].join(`\n${" ".repeat(heading.length)}`);
}
