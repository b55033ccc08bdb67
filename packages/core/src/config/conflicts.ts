/** Plugins that also rewrite or compact the conversation, by the name of their package, folder or file. */
const CONTEXT_MANAGERS: readonly [name: string, pattern: RegExp][] = [
  ["Dynamic Context Pruning", /(?:^|[/\\])(?:(?:opencode|pi)-dcp|(?:opencode-|pi-)?dynamic-context-pruning)(?![\w-])/i],
  ["CortexKit's Magic Context", /@cortexkit[/\\](?:opencode|pi)-magic-context(?![\w-])/i],
  ["Oh My OpenCode", /(?:^|[/\\])oh-my-open(?:code|agent)(?![\w-])/i],
  ["pi-context-prune", /(?:^|[/\\])pi-context-prune(?![\w-])/i],
  ["pi-vcc", /(?:^|[/\\])pi-vcc(?![\w-])/i],
  ["pi-observational-memory", /(?:^|[/\\])pi-observational-memory(?![\w-])/i],
];

/** The other context managers among a host's plugins, given as its config spells them: packages, URLs or paths. */
export function contextManagersIn(plugins: readonly string[]): string[] {
  const specs = plugins.map((spec) => spec.replace(/^npm:/, ""));
  return CONTEXT_MANAGERS.filter(([, pattern]) => specs.some((spec) => pattern.test(spec))).map(([name]) => name);
}

/** Undefined when there is nothing to warn of. */
export function conflictWarning(plugins: readonly string[]): string | undefined {
  const names = contextManagersIn(plugins);
  if (names.length === 0) return undefined;
  return `Another context manager is loaded: ${names.join(", ")}. Two of them undo each other's work and spoil the provider's cache. Remove it, or turn off its compaction and pruning.`;
}
