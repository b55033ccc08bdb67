/** The groups of the Settings page, and each setting's label. A setting that is not listed here goes under "Other". */
export const GROUPS: Record<string, Record<string, string>> = {
  General: {
    enabled: "Magic Context",
    background_tokens_per_day: "Background tokens a day",
    keep_subagents: "Keep hidden sessions",
  },
  Folding: {
    fold: "When to fold",
    execute_threshold_percentage: "Threshold, in percent",
    execute_threshold_tokens: "Threshold, in tokens",
    context_limit: "Context window",
    cache_ttl: "Cache lifetime",
  },
  Prompt: {
    protected_tags: "Protected entries",
    auto_drop_tool_age: "Age limit of tool results",
    clear_reasoning_age: "Age limit of reasoning",
    drop_tool_structure: "Drop old tool calls too",
    working_set_tokens: "Room for the working set",
    history_budget_percentage: "Room for summaries",
    nudge_interval_tokens: "Droppable tokens before a reminder",
    "temporal_awareness.enabled": "Mark pauses and dates",
    "attachment_memory.enabled": "Describe attachments",
    "caveman_text_compression.enabled": "Shorten old prose",
    "caveman_text_compression.min_chars": "Shortest prose to shorten",
  },
  Memory: {
    "memory.enabled": "Project memory",
    "memory.injection_budget_tokens": "Room for memories",
    "memory.carry_on.enabled": "Carry on from the last session",
    "dreamer.user_memories.enabled": "Profile of your habits",
    "dreamer.user_memories.promotion_threshold": "Sightings that make a habit",
    "dreamer.inject_docs": "Project docs",
    "dreamer.pin_key_files.enabled": "Key files",
    "dreamer.pin_key_files.token_budget": "Room for key files",
    "dreamer.pin_key_files.min_reads": "Reads that make a key file",
    "projects.join": "Joined projects",
  },
  Search: {
    "memory.auto_search.enabled": "Search hints",
    "memory.git_commit_indexing.enabled": "Search commits",
    "memory.git_commit_indexing.since_days": "Days of commits",
    "memory.git_commit_indexing.max_commits": "Number of commits",
    "embedding.provider": "Embedding provider",
    "embedding.model": "Embedding model",
    "embedding.endpoint": "Embedding server",
    "embedding.api_key": "Embedding API key",
  },
  Historian: {
    ...agentLabels("historian"),
    "historian.prompt_mode": "Historian's prompt",
    historian_timeout_ms: "Historian's time limit, in ms",
    "commit_cluster_trigger.enabled": "Summarise after commits",
    "commit_cluster_trigger.min_clusters": "Turns with commits",
  },
  Dreamer: { ...agentLabels("dreamer"), "dreamer.schedule": "Schedule", "dreamer.tasks": "Tasks" },
  Sidekick: { ...agentLabels("sidekick"), "sidekick.timeout_ms": "Sidekick's time limit, in ms" },
  Codex: { "codex.api_key": "API key for background calls", "codex.exec": "Background calls on Codex's login" },
  Store: { "sqlite.cache_size_mb": "Page cache, in MB", "sqlite.mmap_size_mb": "Memory map, in MB" },
};

function agentLabels(agent: string): Record<string, string> {
  const owner = `${agent.charAt(0).toUpperCase()}${agent.slice(1)}'s`;
  return {
    [`${agent}.disable`]: `Turn the ${agent} off`,
    [`${agent}.model`]: `${owner} model`,
    [`${agent}.fallback_models`]: `${owner} fallback models`,
    [`${agent}.thinking_level`]: `${owner} thinking level`,
  };
}
