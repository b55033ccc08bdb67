import { sumOf } from "../../basics/numbers.ts";
import { ifInTime } from "../../basics/waiting.ts";
import { gapsIn, lengthOf } from "../../conversation/range.ts";
import { unsummarised } from "../../historian/upgrade.ts";
import type { Invocation } from "../../session/feature.ts";
import { formatTokens, plural } from "../../text/format.ts";

const PROGRESS_MS = 200;

/** Folds, and writes the summaries that are missing while the user watches. Returns what to tell them. */
export async function compact(
  { session, controls, services }: Invocation,
  signal: AbortSignal,
  onProgress: (doneEntries: number, allEntries: number) => void,
): Promise<string> {
  const { historian } = controls;
  const { history } = session;
  if (!session.state.last) return "Send one message first, so that the chat's history and model are known.";
  const before = session.promptTokens;
  await historian.cancel();
  await controls.flush();
  const ranges = services.settings.historian.disable ? [] : unsummarised(history, session.plan);
  const allEntries = sumOf(ranges, lengthOf);
  const entriesLeft = (): number => {
    const summaries = history.chain.filter(({ kind }) => kind === "summary");
    return sumOf(
      ranges.flatMap((range) => gapsIn(range, summaries)),
      lengthOf,
    );
  };
  const former = session.state.rebuild;
  if (ranges.length > 0) historian.setRebuild({ generation: services.clock(), ranges, watched: true });
  await historian.closeBreaker();
  historian.finishedChunks = 0;
  const done = historian.start();
  while (historian.running && !signal.aborted) {
    onProgress(allEntries - entriesLeft(), allEntries);
    await ifInTime(PROGRESS_MS, done);
  }
  await historian.cancel();
  if (ranges.length > 0) historian.setRebuild(former);
  await controls.flush();

  const chunks = plural(historian.finishedChunks, "finished chunk");
  const { error } = historian.breaker;
  const outcome = signal.aborted
    ? `Cancelled, keeping ${chunks}.`
    : error
      ? `The historian stopped after ${chunks} (${error}).`
      : `Compacted, with ${chunks}.`;
  const rest = entriesLeft() > 0 ? ` Digests stand in for ${plural(entriesLeft(), "entry", "entries")}.` : "";
  return `${outcome}${rest} The prompt went from ${formatTokens(before)} to ${formatTokens(session.promptTokens)} tokens.`;
}
