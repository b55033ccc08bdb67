import { messageOf } from "@magic-context/core/display";
import { AGENTS, conflictWarning, isOlder, loadSettings } from "@magic-context/core/settings";
import { majorOf } from "../harnesses/command.ts";
import type { FoundHost } from "../harnesses/harness.ts";
import { providerOf, trapsOf } from "../setup/advice.ts";
import { hostSettingsPath } from "../setup/models.ts";
import { type Finding, failure, note, ok, warning } from "./finding.ts";

function checkVersion({ title, oldestVersions, staysOffInOlder, version }: FoundHost, isUsed: boolean): Finding {
  const oldest = oldestVersions.findLast((first) => majorOf(first) <= majorOf(version)) ?? oldestVersions[0];
  if (!oldest) return note("version", `The plugin is tested on ${title}'s SDK, not in the app.`);
  if (!version) return note("version", `${title}'s command is not on the PATH, or fails, so its version is unknown.`);
  if (!isOlder(version, oldest)) return ok("version", `${title} ${version}`);
  const report = staysOffInOlder && isUsed ? failure : warning;
  const consequence = staysOffInOlder ? "so the plugin stays off in it" : "the oldest that the plugin is tested in";
  return report("version", `${title} ${version} is older than ${oldest}, ${consequence}.`, `Update ${title}.`);
}

/** What can be told from files. A host without the plugin is an error only if the user is `expected` to use it there. */
export function checkHost(host: FoundHost, expected: boolean): Finding[] {
  const file = host.registeredIn();
  const isUsed = file !== undefined || expected;
  const findings = [checkVersion(host, isUsed), ...(isUsed ? host.check(host.version) : [])];
  if (!file) {
    const fix = `Run \`magic-context setup --harness ${host.name}\`.`;
    return [...findings, (expected ? failure : note)("registration", "The plugin is not registered.", fix)];
  }
  if (!findings.some(({ check }) => check === "registration")) findings.push(ok("registration", file));
  const conflict = conflictWarning(host.plugins());
  if (conflict) return [...findings, warning("conflicts", conflict, `Look for it among ${host.title}'s plugins.`)];
  return [...findings, ok("conflicts", "No other context manager found.")];
}

/** The host is started only if the settings name a model. */
export async function checkModels(host: FoundHost): Promise<Finding[]> {
  if (host.callsNoModel?.()) return [];
  const { settings } = loadSettings({ host: host.name, projectDir: process.cwd() });
  const choose = `with \`magic-context setup\`, or in ${hostSettingsPath(host)}`;
  const idle = "The dreamer has no model of its own, so it runs only with /ctx-dream.";
  const notes =
    settings.dreamer.disable || settings.dreamer.model ? [] : [note("models", idle, `Set "dreamer.model" ${choose}`)];
  const named = AGENTS.filter((agent) => !settings[agent].disable).flatMap((agent) =>
    [settings[agent].model ?? [], settings[agent].fallback_models].flat().map((id) => ({ agent, id })),
  );
  if (named.length === 0) return [ok("models", "Background work uses the session's model."), ...notes];

  const models = await host.models(host.version).catch(messageOf);
  if (typeof models === "string") {
    const fix = `See that ${host.title} starts from this terminal.`;
    return [warning("models", `The models could not be checked: ${models}`, fix), ...notes];
  }
  const problems = named.flatMap(({ agent, id }) => {
    const model = models.find((model) => model.id === id);
    if (model) return trapsOf(agent, model, settings[agent].thinking_level);
    const knowsProvider = models.some((model) => providerOf(model.id) === providerOf(id));
    const fix = `${knowsProvider ? "Choose" : `Log in to ${providerOf(id)}, or choose`} another ${choose}`;
    return warning("models", `${host.title} does not offer ${id}, which the ${agent} is set to use.`, fix);
  });
  if (problems.length > 0) return [...problems, ...notes];
  return [ok("models", named.map(({ agent, id }) => `${agent}: ${id}`).join(", ")), ...notes];
}
