import type { Settings } from "@magic-context/core";

export const NO_BACKGROUND =
  "Background calls are off, so digests stand in for summaries, and only the agent saves memories. `magic-context setup --harness codex` turns them on.";

export const hasBackground = ({ codex }: Settings): boolean => Boolean(codex.api_key) || codex.exec;

/** For a process that has no way to call a model. */
export const withoutBackground = (settings: Settings): Settings => ({
  ...settings,
  historian: { ...settings.historian, disable: true },
  dreamer: { ...settings.dreamer, schedule: "" },
});
