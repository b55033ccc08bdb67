// Which memories a session starts with.
import type { Settings } from "../../config/schema.ts";
import { budgetsOf, limitsOf } from "../../prompt/budgets.ts";
import type { Fitting } from "../../session/feature.ts";
import { parseState } from "../../session/state.ts";
import type { Database } from "../../store/driver.ts";
import { logPosition, PROFILE } from "../../store/memories.ts";
import type { SessionRow } from "../../store/sessions.ts";
import { isUsersRule } from "./provenance.ts";
import { firstWithin, memorySection, mostUseful } from "./shown.ts";

const PROFILE_TOKENS = 500;

interface Reader {
  projectId: string;
  isSubagent: boolean;
}

export const budgetOf = ({ isSubagent }: Reader, { memory }: Settings): number =>
  memory.injection_budget_tokens / (isSubagent ? 4 : 1);

export const ownersOf = ({ projectId, isSubagent }: Reader, { dreamer }: Settings): string[] =>
  dreamer.user_memories.enabled && !isSubagent ? [PROFILE, projectId] : [projectId];

/** Reads what fits `mostTokens`, and gives the sections for any budget up to that. */
export function baselineOf(db: Database, reader: Reader, settings: Settings, mostTokens: number): Fitting {
  const roomOf = (owner: string, left: number): number =>
    owner === PROFILE ? Math.min(PROFILE_TOKENS, left / 4) : Math.min(budgetOf(reader, settings), left);
  // Read first: a change that lands in between is then corrected rather than missed.
  const position = logPosition(db, reader.projectId);
  const lists = ownersOf(reader, settings).map((owner) => ({
    owner,
    memories: mostUseful(db, owner, roomOf(owner, mostTokens)),
  }));
  return (budgetTokens, wordsTokens = 0) => {
    let left = budgetTokens;
    return lists.flatMap(({ owner, memories }) => {
      const fitted = firstWithin(memories, roomOf(owner, left));
      // A fold that is short of room gives up the other memories before it gives up a rule.
      const isSqueezed = owner !== PROFILE && wordsTokens > budgetTokens;
      const rules = isSqueezed ? firstWithin(memories.filter(isUsersRule), roomOf(owner, wordsTokens)) : [];
      const sections = memorySection(rules.every((rule) => fitted.includes(rule)) ? fitted : rules, position);
      left -= sections[0]?.tokens ?? 0;
      return sections;
    });
  };
}

/** A new session's meter has no readings yet, so it goes by the guess, at a scale of 1. */
function firstKnowledgeTokens(settings: Settings, like?: SessionRow): number {
  const { last, meter, guessTokens = meter?.fixedTokens ?? 0 } = parseState(like?.state ?? "{}");
  if (!last) return Infinity;
  const learntTokens = last.limits.source === "learnt" ? last.limits.windowTokens : undefined;
  return budgetsOf(limitsOf(last.model, settings, learntTokens), settings, guessTokens, 1).knowledge;
}

/** The ids of the memories and habits that a new session would be told, with the model of the session `like`. */
export function toldAtStart(db: Database, projectId: string, settings: Settings, like?: SessionRow): Set<number> {
  if (!settings.enabled || !settings.memory.enabled) return new Set();
  const tokens = firstKnowledgeTokens(settings, like);
  const sections = baselineOf(db, { projectId, isSubagent: false }, settings, tokens)(tokens);
  return new Set(sections.flatMap(({ told }) => Object.keys(told?.versions ?? {}).map(Number)));
}
