// What the sidebar and the dialog say, at a given width.
import { collapsedLinesOf, legendOf } from "@magic-context/core/status/layout";
import {
  barLine,
  factSpans,
  headerSpans,
  historianTone,
  type Line,
  muted,
  spread,
} from "@magic-context/core/status/spans";
import type { Status } from "@magic-context/core/status/status";
import { formatTokens } from "@magic-context/core/text/format";

export const TITLE = "Magic Context";

export function headerLines(status: Status | undefined, width: number, collapsed: boolean): Line[] {
  const title: Line = [{ text: `${collapsed ? "▶" : "▼"} ` }, { text: TITLE, bold: true }];
  if (!status) return [title];
  const { left, right } = headerSpans(status);
  return [title, spread([left], [right], width)];
}

export function bodyLines(status: Status, width: number, collapsed: boolean): Line[] {
  if (collapsed) {
    const lines = collapsedLinesOf(status).map((text, index): Line => {
      const tone = index === 0 ? historianTone(status) : "text";
      return [tone === "text" ? muted(text) : { text, tone }];
    });
    return [barLine(status, width), ...lines];
  }
  const legend = legendOf(status).map(({ label, color, tokens, percent }) =>
    spread([{ text: "■ ", color }, muted(label)], [{ text: formatTokens(tokens) }, muted(percent.padStart(5))], width),
  );
  const facts = factSpans(status).map(([label, value]) => spread([label], [value], width));
  return [barLine(status, width), ...legend, [], ...facts];
}
