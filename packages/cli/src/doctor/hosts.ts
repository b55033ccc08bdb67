import { conflictWarning } from "@magic-context/core/config/conflicts";
import { loadSettings } from "@magic-context/core/config/load";
import { messageOf } from "@magic-context/core/text/errors";
import { isOlder } from "@magic-context/core/text/version";
import type { FoundHost } from "../harnesses/all.ts";
import { majorOf } from "../harnesses/command.ts";
import type { Harness } from "../harnesses/harness.ts";
import { AGENTS, providerOf, trapsOf } from "../setup/advice.ts";
import { hostSettingsPath } from "../setup/models.ts";
import type { Finding } from "./finding.ts";

function checkVersion({ harness: { title, oldestVersions = [] }, version }: FoundHost): Finding {
  const check = "version";
  const oldestVersion = oldestVersions.findLast((oldest) => majorOf(oldest) <= majorOf(version)) ?? oldestVersions[0];
  if (!oldestVersion) return { check, level: "note", text: `The plugin is tested on ${title}'s SDK, not in the app.` };
  if (!version) {
    return {
      check,
      level: "note",
      text: `${title}'s command is not on the PATH, or fails, so its version is unknown.`,
    };
  }
  if (!isOlder(version, oldestVersion)) return { check, level: "ok", text: `${title} ${version}` };
  const text = `${title} ${version} is older than ${oldestVersion}, the oldest that the plugin is tested in.`;
  return { check, level: "warning", text, fix: `Update ${title}.` };
}

/** What can be told from files. A host without the plugin is an error only if the user is `expected` to use it there. */
export function checkHost(host: FoundHost, expected: boolean): Finding[] {
  const { harness } = host;
  const findings = [checkVersion(host)];
  const add = (finding: Finding): void => void findings.push(finding);
  const file = harness.registeredIn();
  if (file || expected) findings.push(...harness.check(host.version));
  if (!file) {
    const fix = `Run \`magic-context setup --harness ${harness.name}\`.`;
    add({ check: "registration", level: expected ? "error" : "note", text: "The plugin is not registered.", fix });
    return findings;
  }
  if (!findings.some(({ check }) => check === "registration")) add({ check: "registration", level: "ok", text: file });
  const conflict = conflictWarning(harness.plugins());
  const fix = `Look for it among ${harness.title}'s plugins.`;
  if (conflict) add({ check: "conflicts", level: "warning", text: conflict, fix });
  else add({ check: "conflicts", level: "ok", text: "No other context manager found." });
  return findings;
}

/** The host is started only if the settings name a model. */
export async function checkModels(harness: Harness): Promise<Finding[]> {
  const check = "models";
  const { settings } = loadSettings({ host: harness.name, projectDir: process.cwd() });
  const choose = `with \`magic-context setup\`, or in ${hostSettingsPath(harness)}`;
  const notes: Finding[] = [];
  if (!settings.dreamer.disable && !settings.dreamer.model) {
    const text = "The dreamer has no model of its own, so it runs only with /ctx-dream.";
    notes.push({ check, level: "note", text, fix: `Set "dreamer.model" ${choose}` });
  }
  const named = AGENTS.filter((agent) => !settings[agent].disable).flatMap((agent) =>
    [settings[agent].model ?? [], settings[agent].fallback_models].flat().map((id) => ({ agent, id })),
  );
  if (named.length === 0) return [{ check, level: "ok", text: "Background work uses the session's model." }, ...notes];

  const catalog = await harness.catalog().catch((error) => messageOf(error));
  if (typeof catalog === "string") {
    const fix = `See that ${harness.title} starts from this terminal.`;
    return [{ check, level: "warning", text: `The models could not be checked: ${catalog}`, fix }, ...notes];
  }
  const problems = named.flatMap(({ agent, id }) => {
    const model = catalog.models.find((model) => model.id === id);
    if (model) return trapsOf(agent, model, settings[agent].thinking_level);
    const knowsProvider = catalog.models.some((model) => providerOf(model.id) === providerOf(id));
    const fix = `${knowsProvider ? "Choose" : `Log in to ${providerOf(id)}, or choose`} another ${choose}`;
    return { text: `${harness.title} does not offer ${id}, which the ${agent} is set to use.`, fix };
  });
  const allResolve: Finding = { check, level: "ok", text: named.map(({ agent, id }) => `${agent}: ${id}`).join(", ") };
  const warnings = problems.map((problem): Finding => ({ check, level: "warning", ...problem }));
  return [...(warnings.length > 0 ? warnings : [allResolve]), ...notes];
}
