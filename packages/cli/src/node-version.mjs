// Plain JavaScript, since scripts/cli.mjs asks this too, on a Node that cannot run TypeScript.

/** The oldest Node whose SQLite the store is tested on. */
export const OLDEST_NODE = "22.19";

export const canOpenStore =
  Boolean(process.versions.bun) || process.versions.node.localeCompare(OLDEST_NODE, "en", { numeric: true }) >= 0;
