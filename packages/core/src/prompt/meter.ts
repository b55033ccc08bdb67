import { clamp } from "../basics/numbers.ts";

/** Turns our estimate of the messages into the provider's count of the whole prompt: `fixed + scale × estimate`. */
export interface Meter {
  /** The system prompt and tools. */
  fixedTokens: number;
  scale: number;
  /** How many estimated tokens `scale` was measured over. The more, the less a new reading moves it. */
  evidence: number;
  /** The last usage reported under the current plan. */
  reading?: { estimated: number; reported: number };
}

const SCALE_RANGE = [0.5, 3] as const;
const FIRST_EVIDENCE = 1000;
const MOST_EVIDENCE = 40_000;

export const newMeter = (fixedTokens: number): Meter => ({ fixedTokens, scale: 1, evidence: FIRST_EVIDENCE });

/** The fixed tokens that make the meter agree with its last reading. */
export function offsetOf({ reading, fixedTokens, scale }: Meter): number {
  return reading ? reading.reported - scale * reading.estimated : fixedTokens;
}

export const measure = (meter: Meter, estimated: number): number =>
  Math.max(0, offsetOf(meter) + meter.scale * estimated);

/**
 * Takes in the provider's count of a request. Growth between two counts gives the scale. A plan's first count gives the
 * fixed part, and whatever the host's own figure for that part cannot explain goes to the scale.
 */
export function calibrate(meter: Meter, reading: NonNullable<Meter["reading"]>): Meter {
  const { estimated, reported } = reading;
  if (!meter.reading) {
    const explained = estimated > 4 * meter.fixedTokens + FIRST_EVIDENCE && meter.evidence <= FIRST_EVIDENCE;
    const scale = explained ? clamp((reported - meter.fixedTokens) / estimated, ...SCALE_RANGE) : meter.scale;
    return { ...meter, scale, reading, fixedTokens: Math.max(0, reported - scale * estimated) };
  }
  const grown = estimated - meter.reading.estimated;
  if (grown <= 0) return { ...meter, reading };
  const seen = clamp((reported - meter.reading.reported) / grown, ...SCALE_RANGE);
  const scale = (meter.scale * meter.evidence + seen * grown) / (meter.evidence + grown);
  return { ...meter, scale, reading, evidence: Math.min(MOST_EVIDENCE, meter.evidence + grown) };
}

/** In a prompt smaller than this, the chat template's own tokens would distort the scale. */
const SCALE_DAMPING_TOKENS = 100;

/** From a host that can count both the whole prompt and its fixed part. */
export function exactMeter(fixedTokens: number, reading: NonNullable<Meter["reading"]>): Meter {
  const scale = (reading.reported - fixedTokens + SCALE_DAMPING_TOKENS) / (reading.estimated + SCALE_DAMPING_TOKENS);
  return { fixedTokens, scale: clamp(scale, ...SCALE_RANGE), evidence: MOST_EVIDENCE, reading };
}
