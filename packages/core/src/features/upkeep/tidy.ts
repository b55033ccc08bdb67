import type { Services } from "../../services.ts";
import type { Feature } from "../../session/feature.ts";
import { tidyStore } from "../../store/tidy.ts";

/** Late enough to stay out of a host's start. */
const FIRST_MS = 30_000;
const EVERY_MS = 30 * 60_000;

export function tidyFeature({ store, log }: Services): Feature {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const schedule = (delayMs: number): void => {
    timer = setTimeout(() => {
      schedule(EVERY_MS);
      tidyStore(store).catch((error) => timer && log.error("tidying the store failed", error));
    }, delayMs).unref();
  };
  schedule(FIRST_MS);
  return {
    close() {
      clearTimeout(timer);
      timer = undefined;
    },
  };
}
