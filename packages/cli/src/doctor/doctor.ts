import { InputError, messageOf, plural } from "@magic-context/core/display";
import { type LoadedSettings, loadSettings, logPath, storePath } from "@magic-context/core/settings";
import { findHosts } from "../harnesses/all.ts";
import { VERSION } from "../setup/copy.ts";
import { type Finding, failure, formatFinding } from "./finding.ts";
import { checkHost, checkModels } from "./hosts.ts";
import { checkCopies } from "./leftovers.ts";
import { checkLive, type LiveOptions } from "./live/check.ts";
import { writeReport } from "./report.ts";
import { checkEmbedder, checkSettings } from "./settings.ts";
import { checkStore } from "./store.ts";

type Check = () => Finding[] | Promise<Finding[]>;

/** Adds a line to `repairs` for each one made. Only a check that found something to mend runs twice. */
async function checkAndRepair(check: Check, repairs: string[]): Promise<Finding[]> {
  const findings = await check();
  for (const { check: name, repair } of findings) {
    try {
      if (repair) repairs.push(await repair());
    } catch (error) {
      repairs.push(`Could not repair the ${name}: ${messageOf(error)}`);
    }
  }
  return findings.some(({ level, repair }) => repair && level !== "ok") ? check() : findings;
}

export async function doctor(
  options: LiveOptions & {
    live?: boolean;
    harness?: string;
    force?: boolean;
    issue?: boolean;
    json?: boolean;
  },
): Promise<void> {
  if (options.model && !options.live) throw new InputError("--model needs --live.");
  const hosts = await findHosts(options.harness);
  const inUse = hosts.filter((host) => host.registeredIn());
  const names = (inUse.length > 0 ? inUse : hosts).map(({ name }) => name);
  const load = (): LoadedSettings[] =>
    (names.length > 0 ? names : [undefined]).map((host) => loadSettings({ host, projectDir: process.cwd() }));
  const embeddings = new Map(load().map(({ settings: { embedding } }) => [JSON.stringify(embedding), embedding]));
  const checks: Check[] = [
    () => (hosts.length > 0 ? [] : [failure("hosts", "None was found.", "Name one with --harness.")]),
    ...hosts.map((host) => async () => {
      const findings = [
        ...checkHost(host, inUse.length === 0),
        ...(inUse.includes(host) ? await checkModels(host) : []),
      ];
      return findings.map((finding) => ({ host: host.name, ...finding }));
    }),
    () => checkSettings(load()),
    checkStore,
    () => checkCopies(storePath()),
    ...[...embeddings.values()].map((embedding) => () => checkEmbedder(embedding)),
  ];

  const repairs: string[] = [];
  const results = await Promise.all(checks.map((check) => (options.force ? checkAndRepair(check, repairs) : check())));
  const findings = results.flat();
  const live = options.live ? await checkLive(inUse, findings, options) : undefined;
  findings.push(...(live?.findings ?? []));
  const report = options.issue ? await writeReport(findings, load(), live?.log) : undefined;
  const count = (level: Finding["level"]): number => findings.filter((finding) => finding.level === level).length;
  const errors = count("error");
  const warnings = count("warning");
  if (errors > 0) process.exitCode = 1;
  if (options.json)
    return console.log(JSON.stringify({ ok: errors === 0, version: VERSION, findings, repairs, report }));

  for (const line of repairs) console.log(`${"repair".padEnd(8)} ${line}`);
  for (const finding of findings) console.log(formatFinding(finding));
  const verdict = errors + warnings ? `${plural(errors, "error")} and ${plural(warnings, "warning")}.` : "All is well.";
  console.log(`\n${verdict} The log is ${logPath()}`);
  if (report) console.log(`Wrote ${report}\nIt has been sent nowhere. Read it, then paste it into an issue.`);
}
