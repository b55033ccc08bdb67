import { join } from "node:path";
import { messageOf } from "@magic-context/core/display";
import { hostConfigDir, OWN_TOOLS, readJsonc, withoutBom } from "@magic-context/core/settings";
import { OLDEST_PI } from "../../../pi/src/version.ts";
import { type Finding, failure } from "../doctor/finding.ts";
import { copyFolder, removeCopy } from "../setup/copy.ts";
import { run, versionOf, type Where } from "./command.ts";
import type { Harness, HostModel, TrialPlace, TrialSession } from "./harness.ts";
import {
  addTo,
  checkLists,
  installUnlessOwn,
  loadable,
  oursIn,
  type PluginList,
  pluginsIn,
  removeFrom,
} from "./plugin-list.ts";

const userFile = (): string => join(hostConfigDir("pi"), "settings.json");
const folders = (): string[] => [hostConfigDir("pi"), join(process.cwd(), ".pi")];
const listsIn = (folder: string): PluginList[] =>
  ["packages", "extensions"].map((key) => ({ file: join(folder, "settings.json"), key }));
const userLists = (): PluginList[] => listsIn(hostConfigDir("pi"));
const allLists = (): PluginList[] => folders().flatMap(listsIn);

/** `--list-models` would leave out the prices. */
async function models(_version?: string, where?: Where): Promise<HostModel[]> {
  const { stdout } = await run("pi", ["--mode", "rpc", "--no-session"], '{"type":"get_available_models"}\n', where);
  const reply = stdout.split("\n").find((line) => line.includes('"command":"get_available_models"'));
  type Listed = { provider: string; id: string; reasoning: boolean; contextWindow: number; cost: HostModel["price"] };
  const listed: Listed[] | undefined = JSON.parse(reply ?? "{}").data?.models;
  if (!listed) throw new Error("Pi did not list its models");
  return listed.map(({ provider, id, reasoning, contextWindow, cost }) => ({
    id: `${provider}/${id}`,
    windowTokens: contextWindow,
    reasons: reasoning,
    mildThinking: reasoning ? "low" : undefined,
    price: cost,
  }));
}

function usualModel(): string | undefined {
  const { defaultProvider, defaultModel } = readJsonc(userFile())?.value ?? {};
  return defaultProvider && defaultModel ? `${defaultProvider}/${defaultModel}` : undefined;
}

function trial(place: TrialPlace): TrialSession {
  const { model, scratch } = place;
  const args = [
    ...["--print", "--continue", "--session-dir", scratch],
    // A list that names no MCP tool would leave them all on.
    ...["--tools", ["read", ...Object.values(OWN_TOOLS), "mcp__none"].join()],
    ...(model ? ["--model", model.id] : []),
    ...(model?.mildThinking ? ["--thinking", model.mildThinking] : []),
  ];
  return { say: (prompt) => run("pi", args, prompt, place) };
}

function checkPlainJson(): Finding[] {
  const { text, error } = readJsonc(userFile()) ?? {};
  try {
    if (text && !error) JSON.parse(withoutBom(text));
    return [];
  } catch (error) {
    const text = `Pi ignores all of ${userFile()}, which is not plain JSON: ${messageOf(error).replace(/\s+/g, " ")}`;
    return [failure("registration", text, "Save it without comments or trailing commas.")];
  }
}

export const pi: Harness = {
  name: "pi",
  title: "Pi",
  oldestVersions: [OLDEST_PI],
  staysOffInOlder: true,
  findVersion: () => versionOf("pi"),
  models,
  usualProvider: () => readJsonc(userFile())?.value.defaultProvider,
  usualModel,
  trial,
  plugins() {
    const extensions = folders().map((folder) => join(folder, "extensions"));
    return pluginsIn(allLists(), extensions);
  },
  registeredIn: () => oursIn(allLists())[0]?.file,
  check: () => [...checkLists("pi", allLists()), ...checkPlainJson()],
  register() {
    const lines = installUnlessOwn("pi", userLists());
    if (!loadable(userLists())) lines.push(addTo("pi", { file: userFile(), key: "packages" }, copyFolder("pi")));
    return lines;
  },
  unregister: () => [...userLists().flatMap(removeFrom), ...removeCopy("pi")],
};
