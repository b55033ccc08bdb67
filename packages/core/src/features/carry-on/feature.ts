import { branchOf, commitsSince } from "../../basics/branch.ts";
import { isPrompt } from "../../conversation/entry.ts";
import { does, exchangesIn, commits as makesCommit } from "../../exchanges/actions.ts";
import type { Services } from "../../services.ts";
import type { Feature } from "../../session/feature.ts";
import type { SessionView } from "../../session/view.ts";
import type { Database } from "../../store/driver.ts";
import { listMemories } from "../../store/memories.ts";
import { openNotesOf } from "../../store/notes.ts";
import { type RecentSession, recentSessions } from "../../store/sessions.ts";
import { EndWatch, sessionsToCarry } from "./ends.ts";
import { lastWordsOf, lastWordsSection, type Words } from "./last-words.ts";
import { type LeftOff, leftOffSection, MOST_COMMITS, sessionBeforeSection, statesWork } from "./left-off.ts";
import { PastSession } from "./past.ts";

const LEFT_OFF_SESSIONS = 3;
const COMPARED_MEMORIES = 100;
const YOUNG_ENTRIES = 200;

const hasChangedFiles = ({ history }: SessionView): boolean =>
  exchangesIn(history.path).some((exchange) => does(exchange, "edit", "write") || makesCommit(exchange));

/** A history or work of its own says better where things stand than other sessions do. */
const isUnderWay = (session: SessionView): boolean =>
  session.plan.tailStart > 1 || (session.hasPlan && hasChangedFiles(session));

/** Its first message did not say what to do, and it is too young for its own summaries to say so. */
function restsOnLastSession({ history: { path } }: SessionView): boolean {
  const opening = path.length <= YOUNG_ENTRIES ? path.find(isPrompt) : undefined;
  return opening !== undefined && !statesWork(opening);
}

function readLeftOff(db: Database, session: SessionView, others: readonly RecentSession[]): LeftOff {
  const { history, directory, projectId } = session;
  const branch = branchOf(directory);
  const beganAt = history.path[0]?.row.time ?? 0;
  const isHere = (row: RecentSession): boolean => (row.branch ? row.branch === branch : row.directory === directory);
  const earlier = others.filter((row) => isHere(row) && row.activeAt <= beganAt);
  const newestOfEachTree = [...Map.groupBy(earlier, ({ rootId }) => rootId).values()].flatMap((kin) => kin.slice(0, 1));
  const sessions = newestOfEachTree.slice(0, LEFT_OFF_SESSIONS).map((row) => new PastSession(db, row));
  const endedAt = sessions[0]?.row.activeAt;
  const commits = branch && endedAt ? commitsSince(directory, endedAt, MOST_COMMITS + 1) : [];
  return { branch, sessions, commits, notes: openNotesOf(db, projectId, earlier) };
}

/** Memories are the whole project's, so these come from any branch. */
function readLastWords(db: Database, projectId: string, rows: readonly RecentSession[]): Words[] {
  const memories = rows.length > 0 ? listMemories(db, projectId, { limit: COMPARED_MEMORIES }) : [];
  if (memories.length === 0) return [];
  return lastWordsOf(
    rows.map((row) => new PastSession(db, row)),
    memories.map(({ content }) => content),
  );
}

/** Carries the end of one session over to the start of the next. */
export function carryOnFeature(services: Services): Feature | undefined {
  const { settings, store, clock } = services;
  if (!settings.memory.enabled || !settings.memory.carry_on.enabled) return undefined;
  let watch: EndWatch | undefined;
  return {
    start(open) {
      if (!settings.historian.disable) watch = new EndWatch(services, open);
    },
    onEntries({ id, isSubagent }, added) {
      if (!isSubagent)
        watch?.onEntries(
          id,
          added.map(([entry]) => entry),
        );
    },
    baseline(session) {
      const { id, projectId, history, isSubagent } = session;
      if (isSubagent) return () => [];
      const isNew = !isUnderWay(session);
      const { words, leftOff } = store.read((db) => {
        // A fork must not hear of the turns that it left behind in its origin.
        const others = recentSessions(db, projectId).filter(
          (row) => row.id !== id && row.rootId !== history.row.rootId,
        );
        return {
          words: readLastWords(db, projectId, sessionsToCarry(others, clock())),
          leftOff: isNew || restsOnLastSession(session) ? readLeftOff(db, session, others) : undefined,
        };
      });
      return (budgetTokens, wordsTokens = 0) => {
        const corrections = lastWordsSection(words, budgetTokens);
        if (!leftOff) return corrections;
        const left = Math.max(budgetTokens, wordsTokens) - (corrections[0]?.tokens ?? 0);
        return [...corrections, ...(isNew ? leftOffSection : sessionBeforeSection)(leftOff, left)];
      };
    },
    close: () => watch?.close(),
  };
}
