import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Span } from "@magic-context/core";

export function paint({ text, tone = "text", color }: Span, theme: Theme): string {
  if (!color) return theme.fg(tone, text);
  const [r = 0, g = 0, b = 0] = Buffer.from(color.slice(1), "hex");
  return theme.style(text, { fg: { kind: "rgb", r, g, b } });
}
