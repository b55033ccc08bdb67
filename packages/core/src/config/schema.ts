import * as z from "zod/mini";
import { DURATION } from "./duration.ts";
import {
  BOOLEAN,
  listOf,
  number,
  ONLY_FEWER,
  ONLY_LOWER,
  oneOf,
  onlyTo,
  optionalSetting,
  perModel,
  section,
  setting,
  text,
  USER_ONLY,
  wholeNumber,
} from "./setting.ts";

export const AGENTS = ["historian", "dreamer", "sidekick"] as const;
const DREAMER_TASKS = ["consolidate", "verify", "archive-stale", "improve", "maintain-docs"] as const;

export type FoldMode = "economy" | "threshold";

export const DEFAULT_FOLD: FoldMode = "economy";
export const DEFAULT_THRESHOLD_PERCENTAGE = 65;

const MODEL = text(/^[^/\s]+\/\S.*$/, 'a model written as "provider/model"');
const NAME = text(/^\S(?:.*\S)?$/, "a line of text");
const ENTRIES = wholeNumber(0, 100_000);
const BUDGET_TOKENS = wholeNumber(0, 1_000_000);
const WINDOW_TOKENS = wholeNumber(1000, 100_000_000);
const TIMEOUT_MS = wholeNumber(100, 86_400_000);
const SCHEDULE = text(
  /^(?:(?:[01]?\d|2[0-3]):[0-5]\d-(?:[01]?\d|2[0-3]):[0-5]\d)?$/,
  'a span of local time such as "02:00-06:00", or ""',
);
const ONLY_OFF = onlyTo(false);

const agentSettings = (agent: string, job: string, unset = "the session's, or Haiku in Claude Code") => ({
  model: optionalSetting(MODEL, `The model of the ${agent}, which ${job}. Unset: ${unset}.`, USER_ONLY),
  fallback_models: setting(listOf(MODEL), [], "Models to try in order when that one fails.", USER_ONLY),
  thinking_level: optionalSetting(NAME, 'How hard the model thinks, in the host\'s words, such as "low".', USER_ONLY),
  disable: setting(BOOLEAN, false, `Turns the ${agent} off.`, onlyTo(true)),
});

export const settingsSchema = z.strictObject({
  enabled: setting(BOOLEAN, true, "Whether Magic Context runs at all.", ONLY_OFF),
  fold: setting(
    perModel(oneOf(["economy", "threshold"])),
    DEFAULT_FOLD,
    'When old text leaves the prompt. "economy": whenever that saves money. "threshold": only at the threshold.',
  ),
  cache_ttl: optionalSetting(
    perModel(text(DURATION, 'a duration such as "8s", "5m" or "1h"')),
    "How long the provider keeps an idle cache. Unset: the host's figure, else the provider's, else for ever.",
  ),
  execute_threshold_percentage: setting(
    perModel(number(1, 100)),
    DEFAULT_THRESHOLD_PERCENTAGE,
    "The prompt size at which a fold always happens, as a percentage of the window. The default also stays below any dearer price tier from 100,000 tokens up.",
  ),
  execute_threshold_tokens: optionalSetting(
    perModel(WINDOW_TOKENS),
    "The threshold in tokens, in place of the percentage.",
  ),
  context_limit: optionalSetting(perModel(WINDOW_TOKENS), "The model's window in tokens. Unset: the host's figure."),
  protected_tags: setting(ENTRIES, 8, "How many of the newest entries stay in the prompt unless nothing else fits."),
  auto_drop_tool_age: setting(
    ENTRIES,
    100,
    "A tool result this many entries old leaves at a fold, even if it seems still in use.",
  ),
  clear_reasoning_age: setting(ENTRIES, 50, "Reasoning this many entries old leaves at a fold."),
  drop_tool_structure: setting(
    BOOLEAN,
    true,
    "False keeps an old tool call in the prompt, and removes only its result.",
  ),
  working_set_tokens: setting(
    BUDGET_TOKENS,
    5500,
    "Tokens for current text of the files that the agent is working on.",
  ),
  history_budget_percentage: setting(
    number(0.01, 0.9),
    0.15,
    "The fraction of the threshold that summaries may fill: 0.15 is 15%.",
  ),
  nudge_interval_tokens: setting(
    wholeNumber(1, 100_000_000),
    40_000,
    "The agent is reminded to drop tool results once it could drop this many tokens.",
  ),
  commit_cluster_trigger: section({
    enabled: setting(BOOLEAN, true, "Summarises work after commits, even while the prompt is small."),
    min_clusters: setting(wholeNumber(1, 1000), 3, "How many unsummarised turns with commits it takes."),
  }),
  historian: section({
    ...agentSettings("historian", "writes summaries"),
    prompt_mode: setting(
      oneOf(["auto", "full", "compact"]),
      "auto",
      'The historian\'s instructions. "auto" uses the compact ones in a small window or after unusable replies.',
    ),
  }),
  historian_timeout_ms: setting(TIMEOUT_MS, 600_000, "How long one historian call may take."),
  keep_subagents: setting(BOOLEAN, false, "In OpenCode, keeps the hidden sessions of background calls, for debugging."),
  background_tokens_per_day: setting(
    wholeNumber(0, 1_000_000_000_000),
    5_000_000,
    "The most tokens that all background calls together may use in a day.",
    ONLY_LOWER,
  ),
  dreamer: section({
    ...agentSettings("dreamer", "tidies memories", "the session's, and only on /ctx-dream"),
    schedule: setting(
      SCHEDULE,
      "02:00-06:00",
      'When the dreamer may run, once `dreamer.model` is set. "" leaves only /ctx-dream.',
      onlyTo(""),
    ),
    tasks: setting(
      listOf(oneOf(DREAMER_TASKS)),
      ["consolidate", "verify", "archive-stale", "improve"],
      'What the dreamer does. "maintain-docs" writes files in the project.',
      ONLY_FEWER,
    ),
    inject_docs: setting(BOOLEAN, true, "Puts the project's ARCHITECTURE.md and STRUCTURE.md in the prompt.", ONLY_OFF),
    user_memories: section({
      enabled: setting(BOOLEAN, true, "Keeps a profile of your habits, shared by all projects.", ONLY_OFF),
      promotion_threshold: setting(
        wholeNumber(1, 100),
        3,
        "How often a habit must be seen, across two projects or more, to join the profile.",
        USER_ONLY,
      ),
    }),
    pin_key_files: section({
      enabled: setting(BOOLEAN, false, "Keeps often-read files in the prompt."),
      token_budget: setting(BUDGET_TOKENS, 10_000, "Tokens for those files."),
      min_reads: setting(wholeNumber(1, 1000), 4, "Reads before a file counts as often read."),
    }),
  }),
  sidekick: section({
    ...agentSettings("sidekick", "gathers context for /ctx-aug"),
    timeout_ms: setting(TIMEOUT_MS, 30_000, "How long /ctx-aug waits for the sidekick."),
  }),
  memory: section({
    enabled: setting(BOOLEAN, true, "Keeps project memory across sessions.", ONLY_OFF),
    injection_budget_tokens: setting(BUDGET_TOKENS, 4000, "Tokens for memories in the prompt."),
    carry_on: section({
      enabled: setting(
        BOOLEAN,
        true,
        "Summarises a session's end, and tells the next one where it left off.",
        ONLY_OFF,
      ),
    }),
    auto_search: section({
      enabled: setting(
        BOOLEAN,
        true,
        "Suggests a search to the agent when history holds something relevant.",
        ONLY_OFF,
      ),
    }),
    git_commit_indexing: section({
      enabled: setting(BOOLEAN, false, "Makes the project's commits searchable."),
      since_days: setting(wholeNumber(1, 36_500), 365, "The age of the oldest commit indexed."),
      max_commits: setting(wholeNumber(1, 1_000_000), 2000, "The most commits indexed.", ONLY_LOWER),
    }),
  }),
  embedding: section({
    provider: setting(
      oneOf(["local", "openai-compatible", "off"]),
      "local",
      'What serves search by meaning. "off" leaves keyword search.',
      onlyTo("off"),
    ),
    model: setting(NAME, "Xenova/all-MiniLM-L6-v2", "The embedding model.", USER_ONLY),
    endpoint: optionalSetting(
      text(/^https?:\/\/[^\s/]\S*$/, 'an address such as "http://localhost:1234/v1"'),
      'The server for "openai-compatible".',
      USER_ONLY,
    ),
    api_key: optionalSetting(
      text(/^.*$/, "a line of text"),
      "That server's key, best given as `{env:NAME}`.",
      USER_ONLY,
    ),
  }),
  temporal_awareness: section({
    enabled: setting(BOOLEAN, true, "Marks long pauses on messages, and dates on summaries."),
  }),
  caveman_text_compression: section({
    enabled: setting(BOOLEAN, false, "Shortens the agent's old messages by fixed rules, with no model call."),
    min_chars: setting(wholeNumber(0, 1_000_000), 500, "Shorter texts are left alone."),
  }),
  attachment_memory: section({
    enabled: setting(
      BOOLEAN,
      true,
      "Describes images and documents, so that their content outlives them in the prompt.",
      ONLY_OFF,
    ),
  }),
  codex: section({
    api_key: optionalSetting(
      text(/^.*$/, "a line of text"),
      "In Codex, the key for background calls to the provider of `historian.model`, best given as `{env:NAME}`.",
      USER_ONLY,
    ),
    exec: setting(
      BOOLEAN,
      false,
      "In Codex, lets background calls run `codex exec --ephemeral` on its login.",
      USER_ONLY,
    ),
  }),
  projects: section({
    join: setting(
      { schema: z.array(z.array(NAME.schema)), takes: "a list of lists of git origins" },
      [],
      "Groups of git origins that count as one project, such as a fork and its upstream.",
      USER_ONLY,
    ),
  }),
  sqlite: section({
    cache_size_mb: setting(wholeNumber(1, 4096), 16, "SQLite's page cache, per process.", USER_ONLY),
    mmap_size_mb: setting(wholeNumber(0, 65_536), 0, "How much of the store is memory-mapped.", USER_ONLY),
  }),
});

export type Settings = z.output<typeof settingsSchema>;

export const DEFAULT_SETTINGS: Settings = settingsSchema.parse({});
