import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { intro, log, multiselect, outro } from "@clack/prompts";
import { InputError, messageOf } from "@magic-context/core/display";
import { RUNTIME } from "@magic-context/core/search";
import {
  dataDir,
  type JsoncEdit,
  loadSettings,
  readJsonc,
  replaceFile,
  settingsJsonSchema,
  userConfigPath,
} from "@magic-context/core/settings";
import { checkHost } from "../doctor/hosts.ts";
import { findHosts, HARNESSES } from "../harnesses/all.ts";
import type { FoundHost } from "../harnesses/harness.ts";
import { answer, canAsk } from "../prompts.ts";
import { VERSION } from "./copy.ts";
import { offerEmbedding } from "./embedding.ts";
import { chooseModels, hostSettingsPath } from "./models.ts";
import { editRecorded, type Owner } from "./receipt.ts";

export const schemaPath = (): string => join(dataDir(), "magic-context.schema.json");

/** The `$schema` key gives editors completion and checking. */
function writeSettings(owner: Owner, file: string, edits: readonly JsoncEdit[]): void {
  const schema = readJsonc(file)?.value.$schema ? [] : [{ path: ["$schema"], value: pathToFileURL(schemaPath()).href }];
  // Recorded apart, so that uninstall can take the key out of a file whose other settings have changed since.
  if ([schema, edits].map((some) => editRecorded(owner, file, some)).includes(true)) log.success(`Wrote ${file}`);
}

async function chooseHosts(name: string | undefined, asks: boolean): Promise<FoundHost[]> {
  const found = await findHosts(name);
  if (found.length === 0) {
    const titles = HARNESSES.map(({ title }) => title).join(", ");
    throw new InputError(`Found none of ${titles}. Install one, or name it with --harness.`);
  }
  if (!asks || found.length === 1) return found;
  const options = found.map(({ name, title, version = "" }) => ({ value: name, label: `${title} ${version}` }));
  const initialValues = options.map(({ value }) => value);
  const names = await answer(multiselect({ message: "Set it up in which hosts?", options, initialValues }));
  return found.filter(({ name }) => names.includes(name));
}

/** Returns whether the plugin will load there. One host's broken file does not hold up another. */
function setUpHost(host: FoundHost, edits: readonly JsoncEdit[]): boolean {
  try {
    const lines = host.register();
    log.success(lines.join("\n") || `${host.title} has the plugin already, in ${host.registeredIn()}`);
    if (edits.length > 0) writeSettings(host.name, hostSettingsPath(host), edits);
  } catch (error) {
    log.error(`${host.title}: ${messageOf(error)}`);
    return false;
  }
  if (host.notice) log.info(host.notice);
  const findings = checkHost(host, true);
  for (const { level, text, fix = "" } of findings) {
    if (level === "warning" || level === "error") log[level === "error" ? "error" : "warn"](`${text} ${fix}`);
  }
  if (!loadSettings({ host: host.name }).settings.dreamer.model) {
    log.info(`The dreamer runs only with /ctx-dream until "dreamer.model" is set in ${hostSettingsPath(host)}`);
  }
  return findings.every(({ level }) => level !== "error");
}

export async function setup(options: { harness?: string; yes?: boolean; embedding: boolean }): Promise<void> {
  const { harness, yes, embedding } = options;
  if (!yes && !canAsk()) {
    throw new InputError(
      `There is no terminal to ask questions in. Add --yes to set up every host found, and --no-embedding to go without search by meaning, which takes about ${RUNTIME.megabytes} MB.`,
    );
  }
  intro(`Magic Context ${VERSION}`);
  const hosts = await chooseHosts(harness, !yes);
  // Unasked, no model is chosen: background calls go only to a model that the user picked.
  const edits = new Map<FoundHost, JsoncEdit[]>();
  for (const host of hosts)
    edits.set(host, yes ? [] : await (host.ask?.(() => chooseModels(host)) ?? chooseModels(host)));

  const ready = hosts.filter((host) => setUpHost(host, edits.get(host) ?? []));
  if (ready.length < hosts.length) process.exitCode = 1;
  if (ready.length === 0) return outro("Mend that, then run setup again.");

  if (readJsonc(schemaPath())?.text !== settingsJsonSchema()) replaceFile(schemaPath(), settingsJsonSchema());
  if (!readJsonc(userConfigPath())?.error) writeSettings("shared", userConfigPath(), []);
  const warnings = ready.flatMap((host) => loadSettings({ host: host.name }).warnings);
  for (const warning of new Set(warnings)) log.warn(warning);
  if (embedding) await offerEmbedding(!yes);
  const titles = ready.flatMap((host) => (host.firstUse ? [] : host.title)).join(" and ");
  const steps = [titles && `Restart ${titles}, then try /ctx-status.`, ...ready.map((host) => host.firstUse?.())];
  outro(`${steps.filter(Boolean).join(" ")} If anything is amiss, run \`magic-context doctor\`.`);
}
