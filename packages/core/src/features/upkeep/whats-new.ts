import { isOlder } from "../../basics/version.ts";
import type { Services } from "../../services.ts";
import type { Feature } from "../../session/feature.ts";
import { readValue, writeValue } from "../../store/values.ts";

export interface Release {
  version: string;
  /** A sentence or two out of CHANGELOG.md. */
  news: string;
}

export const RELEASE: Release = {
  version: "0.1.0",
  news: "Sessions stay small and cached, and their whole history can be searched. Try /ctx-status.",
};

const LAST_SEEN = "version seen";

/** Tells the user once of each update, in the next session that is used. Says nothing after a first install. */
export function whatsNewFeature(services: Services, { version, news }: Release = RELEASE): Feature {
  const { store, log } = services;
  let hasLooked = false;
  return {
    onEntries(session) {
      if (hasLooked || session.isSubagent) return;
      hasLooked = true;
      store
        .write((db) => {
          const seen = readValue<string>(db, LAST_SEEN);
          const isUpdate = seen !== undefined && isOlder(seen, version);
          if (isUpdate || seen === undefined) writeValue(db, LAST_SEEN, version);
          return isUpdate;
        })
        .then(
          (isUpdate) =>
            isUpdate &&
            services.notify({
              level: "info",
              text: `New in ${version}: ${news} More is in CHANGELOG.md.`,
              sessionId: session.id,
            }),
        )
        .catch((error) => log.error("noting the version failed", error));
    },
  };
}
