import { isPlaced, isPrompt } from "../../conversation/entry.ts";
import type { Services } from "../../services.ts";
import type { Feature } from "../../session/feature.ts";
import { formatDate, plural } from "../../text/format.ts";

const MINUTE_MS = 60_000;
/** Anything shorter is the time that it takes to read a reply and answer it. */
const SHORTEST_PAUSE_MS = 10 * MINUTE_MS;

export function describePause(fromMs: number, toMs: number): string | undefined {
  if (!(toMs - fromMs >= SHORTEST_PAUSE_MS)) return undefined;
  const minutes = Math.round((toMs - fromMs) / MINUTE_MS);
  const hours = Math.round(minutes / 60);
  const pause =
    minutes < 90
      ? plural(minutes, "minute")
      : hours < 36
        ? plural(hours, "hour")
        : plural(Math.round(hours / 24), "day");
  return formatDate(fromMs) === formatDate(toMs)
    ? `Sent ${pause} later.`
    : `Sent ${pause} later, on ${formatDate(toMs)}.`;
}

export function temporalFeature({ settings }: Services): Feature | undefined {
  if (!settings.temporal_awareness.enabled) return undefined;
  return {
    annotate({ history }, entry) {
      if (!isPrompt(entry)) return [];
      // Another extension's message may have been made along with this one.
      const before = history.path.findLast((other) => other.tag < entry.tag && isPlaced(other));
      const text = before && describePause(before.message.time, entry.message.time);
      return text ? [{ text, source: "pause" }] : [];
    },
  };
}
