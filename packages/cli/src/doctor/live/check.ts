/** `doctor --live`: for each host, states the cost, asks, plays a throwaway session and judges it. */
import { confirm } from "@clack/prompts";
import { InputError } from "@magic-context/core/display";
import { loadSettings } from "@magic-context/core/settings";
import type { FoundHost, HostModel, TrialPlace } from "../../harnesses/harness.ts";
import { answer, canAsk } from "../../prompts.ts";
import { type Finding, failure, note, warning } from "../finding.ts";
import { withPlace } from "./place.ts";
import { play } from "./play.ts";
import { describeCost } from "./script.ts";
import { verdictOn } from "./verdict.ts";

const CHECK = "live session";

export interface LiveOptions {
  model?: string;
  yes?: boolean;
}

export interface LiveResult {
  findings: Finding[];
  log: string[];
}

const unplayed = (finding: Finding): LiveResult => ({ findings: [finding], log: [] });

/** The dialogue goes to standard error, which leaves standard output to the findings. */
async function isAgreed(cost: string, yes = false): Promise<boolean> {
  console.error(cost);
  if (yes) return true;
  if (!canAsk()) throw new InputError("Nothing was sent. Add --yes to confirm.");
  return answer(confirm({ message: "Go ahead?", initialValue: false, output: process.stderr }));
}

async function askAndPlay(
  host: FoundHost & Required<Pick<FoundHost, "trial">>,
  place: TrialPlace,
  historianId: string | undefined,
  options: LiveOptions,
): Promise<LiveResult> {
  const { title } = host;
  // To list its models, a host loads the plugin too.
  const offered = await host.models(place.version, place).catch((): HostModel[] => []);
  place.signal.throwIfAborted();
  const find = (id: string | undefined): HostModel | undefined =>
    id === undefined ? undefined : (offered.find((model) => model.id === id) ?? { id });
  const model = find(options.model ?? host.usualModel?.());
  if (model && offered.length > 0 && !offered.includes(model)) {
    const fix = "Log in to its provider, or name another with --model.";
    return unplayed(failure(CHECK, `Not run: ${title} does not offer ${model.id}.`, fix));
  }
  const cost = describeCost(title, model, find(historianId) ?? model);
  if (!(await isAgreed(cost, options.yes))) return unplayed(note(CHECK, "Not run, as you chose."));
  const played = await play(host.trial, { ...place, model });
  return { findings: verdictOn(played), log: played.log };
}

async function checkHost(host: FoundHost, isSound: boolean, options: LiveOptions): Promise<LiveResult> {
  const { title, version, trial } = host;
  const { settings } = loadSettings({ host: host.name });
  if (!trial) return unplayed(note(CHECK, `Not run: the live check does not cover ${title}.`));
  if (!version) return unplayed(warning(CHECK, `Not run: ${title}'s command is not on the PATH.`));
  if (!settings.enabled) return unplayed(warning(CHECK, 'Not run: the settings have "enabled": false.'));
  // Another build of the plugin might not know to keep the session out of the user's store.
  if (!isSound) return unplayed(warning(CHECK, "Not run.", "Mend the version or registration first."));

  return withPlace((place) => askAndPlay({ ...host, trial }, { ...place, version }, settings.historian.model, options));
}

/** `known` are the findings so far. */
export async function checkLive(
  hosts: readonly FoundHost[],
  known: readonly Finding[],
  options: LiveOptions,
): Promise<LiveResult> {
  if (hosts.length === 0)
    return unplayed(failure(CHECK, "Not run: no host has the plugin.", "Run `magic-context setup`."));
  const all: LiveResult = { findings: [], log: [] };
  for (const host of hosts) {
    const isInTheWay = ({ host: name, check, level }: Finding): boolean =>
      name === host.name && (level === "error" || (level === "warning" && check === "registration"));
    const { findings, log } = await checkHost(host, !known.some(isInTheWay), options);
    all.findings.push(...findings.map((finding) => ({ host: host.name, ...finding })));
    all.log.push(...log);
  }
  return all;
}
