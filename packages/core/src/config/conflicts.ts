/** Plugins that also rewrite or compact the conversation, by the name of their package, folder or file. */
const CONTEXT_MANAGERS: Record<string, RegExp> = {
  "Dynamic Context Pruning": /(?:opencode|pi)-dcp|(?:opencode-|pi-)?dynamic-context-pruning/,
  "CortexKit's Magic Context": /@cortexkit[/\\](?:opencode|pi)-magic-context/,
  "Oh My OpenCode": /oh-my-open(?:code|agent)/,
  "Better Compact": /@?better-compact/,
  "pi-context-prune": /pi-context-prune/,
  "pi-vcc": /pi-vcc/,
  "pi-observational-memory": /pi-observational-memory/,
};

/** Takes a host's plugins as its settings spell them: packages, URLs or paths. Undefined if none conflicts. */
export function conflictWarning(plugins: readonly string[]): string | undefined {
  const names = Object.entries(CONTEXT_MANAGERS).flatMap(([name, { source }]) => {
    const wholeName = new RegExp(`(?:^|[/\\\\:])(?:${source})(?![\\w-])`, "i");
    return plugins.some((spec) => wholeName.test(spec)) ? name : [];
  });
  if (names.length === 0) return undefined;
  return `Another context manager is loaded: ${names.join(", ")}. Two of them undo each other's work and spoil the provider's cache. Remove it, or turn off its compaction and pruning.`;
}

export const takenToolsWarning = (names: readonly string[]): string =>
  `Another plugin has taken the name of our ${names.join(", ")}, so the agent gets that plugin's tool where it is told to use ours. Remove that plugin, or change the order in which the two load.`;
