import { InputError } from "../../basics/errors.ts";
import { stepEnd, stepStart } from "../../conversation/entry.ts";
import type { Range } from "../../conversation/range.ts";
import { mergeRanges, parseRanges } from "../../conversation/range.ts";
import { unsummarised } from "../../historian/upgrade.ts";
import type { Command, CommandResult, Invocation } from "../../session/feature.ts";
import type { SessionView } from "../../session/view.ts";
import { plural } from "../../text/format.ts";

async function rebuild(
  { session, controls: { historian }, services }: Invocation,
  input: string,
  ranges: (session: SessionView) => Range[],
): Promise<CommandResult> {
  const { state } = session;
  if (input === "stop") {
    if (!state.rebuild && !historian.running) return { text: "No summaries are being written." };
    historian.setRebuild(undefined);
    await historian.cancel();
    return { text: `Stopped, keeping ${plural(historian.finishedChunks, "finished chunk")}.` };
  }
  if (services.settings.historian.disable) {
    throw new InputError("The historian is off. Remove historian.disable from the settings.");
  }
  if (!state.last) throw new InputError("Send one message first, so that the session's history and model are known.");
  const resumed = state.rebuild !== undefined && input === "";
  const wanted = (resumed && state.rebuild) || { generation: services.clock(), ranges: ranges(session) };
  const left = session.history.compartments.unwritten(wanted);
  if (left.length === 0) return { text: "There is nothing to summarise." };
  historian.setRebuild(wanted);
  const cost = await historian.costOf(left);
  void historian.closeBreaker().then(
    () => historian.start(),
    () => {},
  );
  return {
    text: `${resumed ? "Going on with" : "Summarising"} ${cost}. It runs in the background; /ctx-recomp stop ends it.`,
  };
}

/** Widened to whole compartments and steps, since only a whole one can be replaced. */
function recompRanges(session: SessionView, input: string): Range[] {
  const { chain, path } = session.history;
  const all = {
    start: 1,
    end: Math.max(chain.at(-1)?.end ?? 0, unsummarised(session.history, session.plan).at(-1)?.end ?? 0),
  };
  if (!input) return [all];
  const around = (tag: number): Range =>
    chain.find(({ start, end }) => start <= tag && tag <= end) ?? {
      start: stepStart(path, tag),
      end: stepEnd(path, tag),
    };
  const widened = parseRanges(input, path.length).map(({ start, end }) => ({
    start: around(start).start,
    end: around(end).end,
  }));
  return mergeRanges(widened)
    .map(({ start, end }) => ({ start, end: Math.min(end, all.end) }))
    .filter(({ start, end }) => start <= end);
}

export const recompCommand: Command = {
  name: "ctx-recomp",
  description: "Write this session's summaries again: all, or a range of tags such as 1-200",
  run: (input, invocation) => rebuild(invocation, input, (session) => recompRanges(session, input)),
};

export const upgradeCommand: Command = {
  name: "ctx-session-upgrade",
  description: "Summarise the stretches that have only a digest or the host's summary",
  run: (input, invocation) => rebuild(invocation, input, ({ history, plan }) => unsummarised(history, plan)),
};
