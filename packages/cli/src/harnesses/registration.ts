import { existsSync } from "node:fs";
import { readJsonc } from "@magic-context/core/config/jsonc";
import { isOlder } from "@magic-context/core/text/version";
import type { Finding } from "../doctor/finding.ts";
import { installCopy, isCurrent, type PluginCopy, VERSION, versionAt } from "../setup/copy.ts";
import { type Listed, oursIn, type PluginList } from "./plugin-list.ts";

/** The entries of ours that a host can load. */
export const loadable = (lists: readonly PluginList[]): Listed[] =>
  oursIn(lists).filter(({ path }) => !path || existsSync(path));

/** The checks that hold for any host that lists its plugins in settings files. */
export function checkRegistration(lists: readonly PluginList[], copy: PluginCopy): Finding[] {
  const findings: Finding[] = [];
  const add = (finding: Omit<Finding, "check">): void => void findings.push({ check: "registration", ...finding });
  for (const { file } of lists) {
    const error = readJsonc(file)?.error;
    if (error) add({ level: "error", text: `${error}.`, fix: "Correct the file: the host cannot read it either." });
  }
  const ours = oursIn(lists);
  for (const { list, spec, path } of ours) {
    if (path === copy.folder) {
      const version = versionAt(path);
      const repair = (): string => installCopy(copy) ?? "The copy is whole.";
      if (!version) add({ level: "error", text: `The plugin's copy in ${path} is missing or incomplete.`, repair });
      else if (!isOlder(VERSION, version) && versionAt(copy.source) && !isCurrent(copy)) {
        add({
          level: "warning",
          text: `The host loads a build of ${version} that is not this one of ${VERSION}.`,
          repair,
        });
      }
    } else if (path && !path.endsWith(".js") && !versionAt(path)) {
      const fix = "Run `npm run build` there, or remove that line and run `magic-context setup`.";
      add({ level: "error", text: `${list.file} names ${spec}, which holds no built plugin.`, fix });
    }
  }
  const sources = new Set(ours.map(({ spec, path }) => path ?? spec));
  if (sources.size > 1) {
    add({ level: "warning", text: `It is registered as ${[...sources].join(" and ")}.`, fix: "Keep only one." });
  }
  return findings;
}
