import { dirname, join } from "node:path";
import { readJsonc } from "@magic-context/core/config/jsonc";
import { hostConfigDir } from "@magic-context/core/config/paths";
import { messageOf } from "@magic-context/core/text/errors";
import type { Finding } from "../doctor/finding.ts";
import { installCopy, pluginCopy, removeCopy } from "../setup/copy.ts";
import { run, versionOf } from "./command.ts";
import type { Catalog, Harness } from "./harness.ts";
import { addTo, droppedIn, listed, oursIn, type PluginList, removeFrom } from "./plugin-list.ts";
import { checkRegistration, loadable } from "./registration.ts";

interface PiModel {
  provider: string;
  id: string;
  reasoning: boolean;
  contextWindow: number;
  cost?: { input: number; output: number };
}

const userFile = (): string => join(hostConfigDir("pi"), "settings.json");
const listsIn = (file: string): PluginList[] => ["packages", "extensions"].map((key) => ({ file, key }));
const allFiles = (): string[] => [userFile(), join(process.cwd(), ".pi/settings.json")];
const allLists = (): PluginList[] => allFiles().flatMap(listsIn);

/** `--list-models` would leave out the prices. */
async function catalog(): Promise<Catalog> {
  const { stdout } = await run("pi", ["--mode", "rpc", "--no-session"], '{"type":"get_available_models"}\n');
  const reply = stdout.split("\n").find((line) => line.includes('"command":"get_available_models"'));
  const models: PiModel[] | undefined = JSON.parse(reply ?? "{}").data?.models;
  if (!models) throw new Error("Pi did not list its models");
  return {
    usualProvider: readJsonc(userFile())?.value.defaultProvider as string | undefined,
    models: models.map(({ provider, id, reasoning, contextWindow, cost }) => ({
      id: `${provider}/${id}`,
      windowTokens: contextWindow,
      reasons: reasoning,
      inputPrice: cost?.input ?? 0,
      outputPrice: cost?.output ?? 0,
    })),
  };
}

function checkPlainJson(): Finding[] {
  const file = readJsonc(userFile());
  try {
    if (file?.text && !file.error) JSON.parse(file.text);
    return [];
  } catch (error) {
    const text = `Pi ignores all of ${userFile()}, which is not plain JSON: ${messageOf(error).replace(/\s+/g, " ")}`;
    return [{ check: "registration", level: "error", text, fix: "Remove its comments and trailing commas." }];
  }
}

export const pi: Harness = {
  name: "pi",
  title: "Pi",
  oldestVersions: ["0.74.2"],
  version: () => versionOf("pi"),
  catalog,
  plugins: () => [
    ...allLists().flatMap((list) => listed(list).map(({ spec }) => spec)),
    ...allFiles().flatMap((file) => droppedIn(join(dirname(file), "extensions"))),
  ],
  registeredIn: () => oursIn(allLists())[0]?.list.file,
  check: () => [
    ...checkRegistration(
      allFiles().map((file) => ({ file, key: "packages" })),
      pluginCopy("pi"),
    ),
    ...checkPlainJson(),
  ],
  register() {
    const copy = pluginCopy("pi");
    const [present] = loadable(listsIn(userFile()));
    if (present && present.path !== copy.folder) return [];
    const lines = [installCopy(copy) ?? []].flat();
    if (loadable(listsIn(userFile())).length > 0) return lines;
    return [...lines, addTo("pi", { file: userFile(), key: "packages" }, copy.folder)];
  },
  unregister: () => [...listsIn(userFile()).flatMap(removeFrom), ...removeCopy(pluginCopy("pi"))],
};
