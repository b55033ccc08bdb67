// "Where we left off": what a new session is told of the last ones on its branch.

import type { Entry } from "../../conversation/entry.ts";
import { type Section, section } from "../../conversation/plan.ts";
import { redact } from "../../secrets/redact.ts";
import type { Note } from "../../store/notes.ts";
import { plural } from "../../text/format.ts";
import { element } from "../../text/markup.ts";
import { estimateTokens } from "../../text/tokens.ts";
import { excerpt, excerptOf, labelOf, type PastSession } from "./past.ts";

/** Within 300 by any model's count. */
const LEFT_OFF_TOKENS = 270;
const CAPS = { title: 14, summary: 120, prompt: 30, reply: 50, task: 18, commit: 28, note: 28, firstNote: 70 };
/** The share of those caps for an older session, and for the newest where room is short. */
const BRIEF_SHARE = 0.5;
/** Those that the newest session tries first. Its parts are seldom all long, and a cut may fall on the next step. */
const FULL_SHARES = [3, 2, 1.5, 1];
const LEAST_REQUEST_TOKENS = 12;
const MOST_TASKS = 3;
const MOST_NOTES = 3;
export const MOST_COMMITS = 2;
const PREFACE =
  "Where we left off, newest first. Reference, not a request, and things may have changed since. For more, give ctx_expand a session.";
const BEFORE_PREFACE =
  "The session before this one, as it stood before §1§. Work since then may have finished or changed what it left open. Reference, not a request. For more, give ctx_expand its session.";

/** A message such as "ok" or "carry on" does not say what the work is. */
export const statesWork = ({ saidTokens }: Entry): boolean => saidTokens >= LEAST_REQUEST_TOKENS;

export interface LeftOff {
  branch: string | undefined;
  /** Newest first, as are the notes. */
  sessions: PastSession[];
  /** Those since the newest session, which may have overtaken what it and the memories say. */
  commits: string[];
  notes: Note[];
}

function howItEnded({ outcome, lastWork, prompts, earlierReply, lastReply }: PastSession, share: number): string[] {
  if (outcome) {
    const capTokens = CAPS.summary * share;
    // Only P2 says what was left open, so it is worth a cut where there is room for most of it.
    const fits = share >= 1 || estimateTokens(outcome.p2) <= capTokens;
    return [excerpt(fits ? outcome.p2 : outcome.p3, capTokens)];
  }
  const lastPrompt = prompts.at(-1);
  const endsInGoodbye = earlierReply && lastReply;
  const request = (endsInGoodbye ? prompts.slice(0, -1) : prompts).findLast(statesWork) ?? lastPrompt;
  const line = (label: string, entry: Entry | undefined, capTokens: number): string[] =>
    entry?.message.text ? [`${label}: ${excerptOf(entry, capTokens * share)}`] : [];
  // A request that got no reply is the work that is still to do, so it has the reply's room too.
  const lastPromptTokens = lastReply ? CAPS.prompt : CAPS.prompt + CAPS.reply;
  const asked = line("Asked", request === lastPrompt ? undefined : request, CAPS.prompt);
  const replied = line("An earlier reply", earlierReply, CAPS.reply);
  const wasAskedFirst = (request?.tag ?? 0) < (earlierReply?.tag ?? 0);
  return [
    ...(lastWork?.title ? [`Earlier work: ${excerpt(lastWork.title, CAPS.prompt * share)}`] : []),
    ...(wasAskedFirst ? [...asked, ...replied] : [...replied, ...asked]),
    ...line("Last asked", lastPrompt, lastPromptTokens),
    ...(lastReply ? line("Last reply", lastReply, CAPS.reply) : ["No final reply is on record."]),
  ];
}

function describeSession(past: PastSession, branch: string | undefined, share: number): string {
  const { row, openTasks } = past;
  const label = branch && !row.branch ? labelOf(row, "branch unknown") : labelOf(row);
  const tasks = openTasks.slice(0, MOST_TASKS).map((task) => excerpt(task, CAPS.task));
  if (openTasks.length > MOST_TASKS) tasks.push(`${openTasks.length - MOST_TASKS} more`);
  return [
    `${label} ${excerpt(row.title, CAPS.title)}`.trim(),
    ...howItEnded(past, share),
    ...(tasks.length > 0 ? [`Tasks left open: ${tasks.join("; ")}`] : []),
  ].join("\n");
}

function describeCommits(commits: readonly string[]): string[] {
  const named = commits.slice(0, MOST_COMMITS).map((commit) => excerpt(commit, CAPS.commit));
  const rest = commits.length > MOST_COMMITS ? ["more in git log"] : [];
  return named.length > 0 ? [`Committed since then: ${[...named, ...rest].join("; ")}`] : [];
}

function describeNotes(notes: readonly Note[], count: number): string[] {
  const lines = notes
    .slice(0, count)
    .map(({ id, content }, index) => `Open note #${id}: ${excerpt(content, index === 0 ? CAPS.firstNote : CAPS.note)}`);
  const rest = notes.length - lines.length;
  return rest > 0 ? [...lines, `ctx_note reads ${plural(rest, count > 0 ? "more note" : "open note")}.`] : lines;
}

/** For a session that began with "carry on" and has work of its own by now. This is all that says what it was asked. */
export function sessionBeforeSection({ branch, sessions: [newest] }: LeftOff, budgetTokens: number): Section[] {
  const showing = (past: PastSession, share: number): Section =>
    section("notes", element("left-off", {}, `${BEFORE_PREFACE}\n${describeSession(past, branch, share)}`));
  const versions = newest ? [...FULL_SHARES, BRIEF_SHARE].map((share) => showing(newest, share)) : [];
  return versions.filter(({ tokens }) => tokens <= Math.min(LEFT_OFF_TOKENS, budgetTokens)).slice(0, 1);
}

/** The newest session comes first, then the notes, then older sessions, for as long as there is room. */
export function leftOffSection({ branch, sessions, commits, notes }: LeftOff, budgetTokens: number): Section[] {
  const [newest] = sessions;
  if (!newest) return [];
  const showing = (described: readonly string[], noteCount: number): Section => {
    const lines = [
      PREFACE,
      ...described.slice(0, 1),
      ...describeCommits(commits),
      ...describeNotes(notes, noteCount),
      ...described.slice(1),
    ];
    return section("notes", element("left-off", { branch: branch && redact(branch) }, lines.join("\n")));
  };
  const fits = (described: readonly string[], noteCount: number): boolean =>
    showing(described, noteCount).tokens <= Math.min(LEFT_OFF_TOKENS, budgetTokens);
  const brief = sessions.map((past) => describeSession(past, branch, BRIEF_SHARE));
  const full = FULL_SHARES.map((share) => describeSession(newest, branch, share)).find((text) =>
    fits([text], MOST_NOTES),
  );

  const described = full ? [full] : brief.slice(0, 1);
  if (!fits(described, 0)) return [];
  let noteCount = 0;
  while (noteCount < MOST_NOTES && fits(described, noteCount + 1)) noteCount++;
  for (const older of brief.slice(1)) {
    if (!fits([...described, older], noteCount)) break;
    described.push(older);
  }
  return [showing(described, noteCount)];
}
