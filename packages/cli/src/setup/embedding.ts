import { confirm, log, progress } from "@clack/prompts";
import { messageOf } from "@magic-context/core/display";
import { checkEmbedding, installRuntime, isRuntimeInstalled, RUNTIME } from "@magic-context/core/search";
import { loadSettings, userConfigPath } from "@magic-context/core/settings";
import { answer } from "../prompts.ts";
import { editRecorded } from "./receipt.ts";

/** About how many packages the runtime comes in. The last tenth of the bar is the model's. */
const RUNTIME_PACKAGES = 50;
const BAR_STEPS = 55;

async function install(): Promise<void> {
  // In a log file, each frame of an animation would be a line.
  const bar = process.stdout.isTTY ? progress({ max: BAR_STEPS }) : undefined;
  const heading = `Installing the embedding runtime, about ${RUNTIME.megabytes} MB`;
  if (bar) bar.start(heading);
  else log.step(heading);
  try {
    let fetched = 0;
    await installRuntime((line) => bar?.advance(Number(fetched++ < RUNTIME_PACKAGES), line.slice(0, 36)));
    bar?.advance(Math.max(0, RUNTIME_PACKAGES - fetched), "Fetching the model");
    const { ok, text } = await checkEmbedding(loadSettings().settings.embedding);
    if (!ok) throw new Error(text);
    bar?.clear();
    log.success(`Search by meaning works: ${text}`);
  } catch (error) {
    bar?.clear();
    log.warn(`${messageOf(error)}\nUntil that is mended, search goes by keywords.`);
  }
}

/** A failure here leaves keyword search, and so fails nothing else. */
export async function offerEmbedding(asks: boolean): Promise<void> {
  const { provider } = loadSettings().settings.embedding;
  const isOn = provider === "local";
  if (provider === "openai-compatible" || (isOn && isRuntimeInstalled())) return;
  const message = `Search by meaning too? It runs on this machine, and takes about ${RUNTIME.megabytes} MB.`;
  const wanted = asks ? await answer(confirm({ message, initialValue: isOn })) : isOn;
  if (wanted !== isOn) {
    editRecorded("shared", userConfigPath(), [{ path: ["embedding", "provider"], value: wanted ? "local" : "off" }]);
    log.success(`Turned embeddings ${wanted ? "on" : "off"} in ${userConfigPath()}`);
  }
  if (wanted && !isRuntimeInstalled()) await install();
}
