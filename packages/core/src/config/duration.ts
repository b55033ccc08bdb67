export const DAY_MS = 86_400_000;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS };

/** One or more amounts, each with a unit: "8s", "1.5h", "1h 30m". It has no flags, so JSON Schema can share it. */
export const DURATION = /^ *(?:\d{1,12}(?:\.\d{1,6})? *(?:[mM][sS]|[smhdSMHD]) *){1,5}$/;

/** A bare number is refused, since "300" could mean seconds or milliseconds. */
export function parseDurationMs(text: string): number | undefined {
  if (!DURATION.test(text)) return undefined;
  let totalMs = 0;
  for (const [, amount, unit = ""] of text.toLowerCase().matchAll(/([\d.]+) *([a-z]+)/g)) {
    totalMs += Number(amount) * (UNIT_MS[unit] ?? 0);
  }
  return Math.round(totalMs);
}
