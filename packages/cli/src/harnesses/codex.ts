// Codex loads nothing of ours, and none of its files is changed. Setup keeps a copy of this command, for an alias to run.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { confirm, select, text } from "@clack/prompts";
import { messageOf } from "@magic-context/core/display";
import { type JsoncEdit, loadSettings } from "@magic-context/core/settings";
import { readCatalog } from "../../../codex/src/catalog.ts";
import { readCodexConfig } from "../../../codex/src/launch/config.ts";
import { obstacleTo, providersIn } from "../../../codex/src/launch/providers.ts";
import { hasBackground, NO_BACKGROUND } from "../../../codex/src/settings.ts";
import { type Finding, failure, note, warning } from "../doctor/finding.ts";
import { answer } from "../prompts.ts";
import { builtPackage, checkCopy, copyFolder, installCopy, removeCopy } from "../setup/copy.ts";
import { ALIAS, addAlias, filesWithAlias, removeAlias, startUpFile } from "./codex-alias.ts";
import { nodeFolder, nodeForGateway, runsGateway } from "./codex-node.ts";
import { versionOf } from "./command.ts";
import type { Harness, HostModel } from "./harness.ts";
import { removeFolder } from "./programs.ts";

const program = (): string => join(copyFolder("codex"), "dist", "index.js");
const usualProvider = (): string => readCodexConfig(process.env).model_provider ?? "openai";

/** Unasked, it is added. */
let wantsAlias = true;

/** Codex lists models for no provider in particular, so a model that the settings name is taken on trust. */
async function models(): Promise<HostModel[]> {
  const config = readCodexConfig(process.env);
  const provider = usualProvider();
  const catalog = (await readCatalog(config, process.env)).filter(({ visibility }) => visibility !== "hide");
  const { historian, dreamer, sidekick } = loadSettings({ host: "codex" }).settings;
  const named = [historian, dreamer, sidekick]
    .flatMap(({ model, fallback_models }) => [model ?? [], fallback_models].flat())
    .filter((id) => providersIn(config).some((own) => !own.isBuiltIn && id.startsWith(`${own.id}/`)));
  const all: HostModel[] = [
    ...[...named, ...(config.model ? [`${provider}/${config.model}`] : [])].map((id) => ({ id })),
    ...catalog.map(({ slug, context_window }) => ({ id: `${provider}/${slug}`, windowTokens: context_window })),
  ];
  return [...new Map(all.map((model) => [model.id, model])).values()];
}

async function askForBackground(): Promise<JsoncEdit[]> {
  const { codex } = loadSettings({ host: "codex" }).settings;
  const way = await answer(
    select({
      message: "Codex: summaries and memories take calls to a model, in the background. How should they be made?",
      initialValue: codex.api_key ? "key" : codex.exec ? "exec" : "none",
      options: [
        { value: "none", label: "Not at all", hint: "digests stand in for summaries" },
        { value: "key", label: "With an API key of mine", hint: "for the historian's model, which you choose next" },
        {
          value: "exec",
          label: "By running `codex exec --ephemeral`",
          hint: "on Codex's login, and against its limits",
        },
      ],
    }),
  );
  const exec = { path: ["codex", "exec"], value: way === "exec" || undefined };
  if (way !== "key") return [exec, { path: ["codex", "api_key"], value: undefined }];
  if (codex.api_key) return [exec];
  const validate = (name = ""): string | undefined =>
    /^[A-Z_][A-Z\d_]*$/.test(name) ? undefined : "Give the variable's name, not the key.";
  const name = await answer(
    text({
      message: "Which environment variable holds the key?",
      initialValue: usualProvider() === "openai" ? "OPENAI_API_KEY" : "",
      validate,
    }),
  );
  return [exec, { path: ["codex", "api_key"], value: `{env:${name}}` }];
}

async function ask(chooseModels: () => Promise<JsoncEdit[]>): Promise<JsoncEdit[]> {
  const file = startUpFile();
  const message = `Codex: add the alias ${ALIAS} for \`magic-context codex\` to ${file}?`;
  wantsAlias = file !== undefined && (filesWithAlias().includes(file) || (await answer(confirm({ message }))));
  const edits = await askForBackground();
  const isOff = edits.length > 1 && edits.every(({ value }) => value === undefined);
  return isOff ? edits : [...edits, ...(await chooseModels())];
}

function checkProvider(): Finding[] {
  try {
    const obstacle = obstacleTo(readCodexConfig(process.env));
    return obstacle
      ? [failure("provider", `Magic Context stays off: ${obstacle}.`, "Use such an entry in config.toml.")]
      : [];
  } catch (error) {
    return [failure("provider", messageOf(error), "Mend it, or Codex will not start either.")];
  }
}

function checkBackground(): Finding[] {
  const { settings } = loadSettings({ host: "codex" });
  if (!hasBackground(settings)) return [note("background", NO_BACKGROUND)];
  if (settings.codex.exec || settings.historian.model) return [];
  return [
    warning("background", "codex.api_key is for the historian's model, and none is named.", 'Set "historian.model".'),
  ];
}

const isRegistered = (): boolean => existsSync(copyFolder("codex")) || filesWithAlias().length > 0;

export const codex: Harness = {
  name: "codex",
  title: "Codex",
  oldestVersions: ["0.177.4"],
  notice:
    "Codex's makers document proxies, but say nothing of one that rewrites requests. No live account has been tested.",
  findVersion: () => versionOf("codex"),
  models,
  usualProvider,
  ask,
  callsNoModel: () => !hasBackground(loadSettings({ host: "codex" }).settings),
  firstUse: () =>
    `Run ${filesWithAlias().length > 0 ? `${ALIAS} in a new terminal` : `\`node "${program()}" codex\``}, then type ctx-status.`,
  // None of Codex's extensions can rewrite a prompt.
  plugins: () => [],
  registeredIn: () => (isRegistered() ? (filesWithAlias()[0] ?? copyFolder("codex")) : undefined),
  check: () => [
    ...(isRegistered() ? checkCopy("codex", builtPackage("cli")) : []),
    ...checkProvider(),
    ...checkBackground(),
  ],
  register() {
    // So that the first run waits for no download.
    if (!runsGateway) nodeForGateway();
    const file = wantsAlias ? startUpFile() : undefined;
    return [...installCopy("codex", builtPackage("cli")), ...(file ? addAlias(file, program()) : [])];
  },
  unregister: () => [...removeAlias(), ...removeCopy("codex"), ...removeFolder(nodeFolder())],
};
