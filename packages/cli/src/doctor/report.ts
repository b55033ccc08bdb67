/** The bug report: Markdown that fits a GitHub issue, with nothing in it that is secret, personal or conversation. */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { hostname, release } from "node:os";
import { basename, resolve } from "node:path";
import { REDACTED } from "@magic-context/core/display";
import type { LoadedSettings } from "@magic-context/core/settings";
import { homeDir, isRecord, logPath, readJsonc } from "@magic-context/core/settings";
import { VERSION } from "../setup/copy.ts";
import { type Finding, formatFinding } from "./finding.ts";
import { type Personal, scrub, withoutQuotations } from "./scrub.ts";

const MOST_BYTES = { report: 60_000, section: 8000, line: 1000 };
const ERRORS_SHOWN = 20;

interface ReportInput extends Personal {
  system: string;
  findings: string[];
  /** Each settings file's values as written, by path. */
  settings: Record<string, unknown>;
  /** Oldest first. */
  log: string[];
  /** The log of `--live`'s session. */
  liveLog?: string[];
}

/** A key that is a reference such as `{env:NAME}` is harmless, and worth seeing. */
const hideKeys = (key: string, value: unknown): unknown =>
  /api_?key$/i.test(key) && !isRecord(value) && !/^\{(?:env|file):[^{}]+\}$/.test(String(value)) ? REDACTED : value;

const firstBytes = (text: string, bytes: number): string =>
  Buffer.byteLength(text) <= bytes ? text : `${Buffer.from(text).toString("utf8", 0, bytes)}…`;

/** No line inside can close a fence of tildes, since each is indented. */
const section = (title: string, text: string): string =>
  `## ${title}\n\n~~~text\n${text.replace(/^(?= {0,3}~~~)/gm, "    ") || "(none)"}\n~~~\n`;

export async function bugReport(input: ReportInput): Promise<string> {
  const cleanLine = async (line: string): Promise<string> =>
    firstBytes(withoutQuotations(await scrub(line, input)), MOST_BYTES.line);
  const cleanPart = async (text: string): Promise<string> => firstBytes(await scrub(text, input), MOST_BYTES.section);
  const errors = input.log.filter((line) => /^\S+ ERROR /.test(line)).slice(-ERRORS_SHOWN);
  const liveLog = await Promise.all((input.liveLog ?? []).map(cleanLine));
  const head = [
    "## What happened\n\n<!-- What you did, what you expected, and what you saw. -->\n",
    section("System", await cleanPart(input.system)),
    section("Doctor", await cleanPart(input.findings.join("\n").replace(/.+/g, withoutQuotations))),
    section("Settings", await cleanPart(JSON.stringify(input.settings, hideKeys, 2))),
    section(`Last ${ERRORS_SHOWN} errors`, (await Promise.all(errors.map(cleanLine))).join("\n")),
    ...(liveLog.length > 0
      ? [section("Log of the live session", firstBytes(liveLog.join("\n"), MOST_BYTES.section))]
      : []),
  ].join("\n");

  const newest: string[] = [];
  let room = MOST_BYTES.report - Buffer.byteLength(head);
  for (const line of input.log.toReversed()) {
    const clean = await cleanLine(line);
    room -= Buffer.byteLength(clean) + 1;
    if (room < 0) break;
    newest.unshift(clean);
  }
  if (room < 0) newest.unshift(`[… ${input.log.length - newest.length} older lines dropped to fit …]`);
  return `${head}\n${section("Log", newest.join("\n"))}`;
}

/** Returns the file's path. */
export async function writeReport(
  findings: readonly Finding[],
  loaded: readonly LoadedSettings[],
  liveLog?: string[],
): Promise<string> {
  const { env, versions, platform, arch } = process;
  const runtime = versions.bun ? `Bun ${versions.bun}` : `Node ${versions.node}`;
  const logs = [`${logPath()}.1`, logPath()].filter(existsSync);
  const report = await bugReport({
    system: `Magic Context ${VERSION}, ${runtime}, ${platform} ${release()} ${arch}`,
    findings: findings.map(formatFinding),
    settings: Object.fromEntries(loaded.flatMap(({ files }) => files.map((file) => [file, readJsonc(file)?.value]))),
    log: logs.flatMap((path) => readFileSync(path, "utf8").split("\n").filter(Boolean)),
    liveLog,
    secrets: loaded.flatMap(({ settings }) => [settings.embedding.api_key ?? [], settings.codex.api_key ?? []].flat()),
    home: homeDir(),
    names: [env.USER, env.USERNAME, env.LOGNAME, basename(homeDir()), hostname()].flatMap((name) => name ?? []),
  });
  const path = resolve(`magic-context-issue-${new Date().toISOString().replace(/\D/g, "")}.md`);
  writeFileSync(path, report, { flag: "wx" });
  return path;
}
