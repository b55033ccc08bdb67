import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { hostname, release, userInfo } from "node:os";
import { basename, resolve } from "node:path";
import { type LoadedSettings, loadSettings, readJsonc } from "@magic-context/core/config/load";
import { homeDir, logPath } from "@magic-context/core/config/paths";
import { messageOf } from "@magic-context/core/text/errors";
import { plural } from "@magic-context/core/text/format";
import { type FoundHost, findHosts } from "../harnesses/all.ts";
import { VERSION } from "../setup/copy.ts";
import { type Finding, formatFinding } from "./finding.ts";
import { checkHost, checkModels } from "./hosts.ts";
import { bugReport } from "./report.ts";
import { checkEmbedder, checkSettings } from "./settings.ts";
import { checkStore } from "./store.ts";

export interface DoctorOptions {
  harness?: string;
  force?: boolean;
  issue?: boolean;
  json?: boolean;
}

const NO_HOST: Finding = { check: "hosts", level: "error", text: "None was found.", fix: "Name one with --harness." };

const settingsOf = (hosts: readonly FoundHost[]): LoadedSettings[] =>
  hosts.length === 0
    ? [loadSettings()]
    : hosts.map(({ harness }) => loadSettings({ host: harness.name, projectDir: process.cwd() }));

async function examine(hosts: readonly FoundHost[]): Promise<Finding[]> {
  const inUse = hosts.filter(({ harness }) => harness.registeredIn());
  const loaded = settingsOf(inUse.length > 0 ? inUse : hosts);
  const ofHost = async (host: FoundHost): Promise<Finding[]> =>
    [...checkHost(host, inUse.length === 0), ...(inUse.includes(host) ? await checkModels(host.harness) : [])].map(
      (finding) => ({ host: host.harness.name, ...finding }),
    );
  const embeddings = new Map(loaded.map(({ settings: { embedding } }) => [JSON.stringify(embedding), embedding]));
  const findings = await Promise.all([
    hosts.length === 0 ? [NO_HOST] : [],
    ...hosts.map(ofHost),
    checkSettings(loaded),
    checkStore(),
    ...[...embeddings.values()].map(checkEmbedder),
  ]);
  return findings.flat().map((finding) => {
    const repairable = finding.repair && finding.level !== "ok";
    return repairable ? { ...finding, fix: finding.fix ?? "Run `magic-context doctor --force`." } : finding;
  });
}

async function repairAll(findings: readonly Finding[]): Promise<string[]> {
  const lines: string[] = [];
  for (const { check, repair } of findings) {
    try {
      if (repair) lines.push(await repair());
    } catch (error) {
      lines.push(`Could not repair the ${check}: ${messageOf(error)}`);
    }
  }
  return lines;
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // In a container the user may have no name.
    return "";
  }
}

/** Returns the file's path. */
async function writeReport(hosts: readonly FoundHost[], findings: readonly Finding[]): Promise<string> {
  const loaded = settingsOf(hosts);
  const runtime = process.versions.bun ? `Bun ${process.versions.bun}` : `Node ${process.versions.node}`;
  const logs = [`${logPath()}.1`, logPath()].filter(existsSync);
  const report = await bugReport({
    system: `Magic Context ${VERSION}, ${runtime}, ${process.platform} ${release()} ${process.arch}`,
    findings: findings.map(formatFinding),
    settings: Object.fromEntries(loaded.flatMap(({ files }) => files.map((file) => [file, readJsonc(file)?.value]))),
    log: logs.flatMap((path) => readFileSync(path, "utf8").split("\n").filter(Boolean)),
    secrets: loaded.flatMap(({ settings }) => settings.embedding.api_key ?? []),
    home: homeDir(),
    names: [userName(), process.env.USER ?? "", basename(homeDir()), hostname()],
  });
  const path = resolve(`magic-context-issue-${new Date().toISOString().replace(/\D/g, "")}.md`);
  writeFileSync(path, report, { flag: "wx" });
  return path;
}

export async function doctor({ harness, force, issue, json }: DoctorOptions): Promise<void> {
  const hosts = await findHosts(harness);
  let findings = await examine(hosts);
  const repairs = force ? await repairAll(findings) : [];
  if (repairs.length > 0) findings = await examine(hosts);
  const report = issue ? await writeReport(hosts, findings) : undefined;
  const at = (level: Finding["level"]): number => findings.filter((finding) => finding.level === level).length;
  if (at("error") > 0) process.exitCode = 1;
  if (json) return console.log(JSON.stringify({ ok: at("error") === 0, version: VERSION, findings, repairs, report }));

  for (const line of repairs) console.log(`${"repair".padEnd(8)} ${line}`);
  for (const finding of findings) console.log(formatFinding(finding));
  const problems = `${plural(at("error"), "error")} and ${plural(at("warning"), "warning")}.`;
  console.log(`\n${at("error") + at("warning") === 0 ? "All is well." : problems} The log is ${logPath()}`);
  if (report) console.log(`Wrote ${report}\nIt has been sent nowhere. Read it, then paste it into an issue.`);
}
