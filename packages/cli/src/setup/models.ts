import { join } from "node:path";
import { autocomplete, log, spinner } from "@clack/prompts";
import type { JsoncEdit } from "@magic-context/core/config/edit";
import { loadSettings, SETTINGS_FILE } from "@magic-context/core/config/load";
import { hostConfigDir } from "@magic-context/core/config/paths";
import { messageOf } from "@magic-context/core/text/errors";
import { formatTokens } from "@magic-context/core/text/format";
import type { Harness, HostModel } from "../harnesses/harness.ts";
import { answer } from "../prompts.ts";
import { AGENTS, type Agent, needsThinkingLevel, rankModels, trapsOf } from "./advice.ts";

const UNSET = "unset";
const QUESTIONS: Record<Agent, { job: string; unset: string }> = {
  historian: { job: "summarises history in the background", unset: "The session's own model" },
  dreamer: { job: "tidies memories overnight", unset: "None: run it only with /ctx-dream" },
  sidekick: { job: "gathers context for /ctx-aug", unset: "The session's own model" },
};

/** Hosts name their models differently, so these settings go in each host's own file. */
export const hostSettingsPath = ({ name }: Harness): string => join(hostConfigDir(name), SETTINGS_FILE);

function hintOf({ inputPrice, outputPrice, windowTokens }: HostModel): string {
  const price = inputPrice + outputPrice > 0 ? `$${inputPrice} in and $${outputPrice} out a million tokens, ` : "";
  return `${price}${formatTokens(windowTokens)} window`;
}

async function listModels(harness: Harness): Promise<HostModel[]> {
  const waiting = spinner();
  waiting.start(`Asking ${harness.title} for its models`);
  try {
    const models = rankModels(await harness.catalog());
    if (models.length === 0) throw new Error("it has none that you are logged in to");
    waiting.clear();
    return models;
  } catch (error) {
    waiting.error(`No models from ${harness.title}: ${messageOf(error)}. Background work uses the session's model.`);
    return [];
  }
}

/** Asks which model each agent should use, and returns the edits that say so. */
export async function chooseModels(harness: Harness): Promise<JsoncEdit[]> {
  const models = await listModels(harness);
  const { settings } = loadSettings({ host: harness.name });
  const edits: JsoncEdit[] = [];
  let suggested = models[0]?.id;
  for (const agent of AGENTS) {
    const { model: current, thinking_level: level, disable } = settings[agent];
    if (disable || !suggested) continue;
    const lead = current ?? suggested;
    const options = [
      { value: lead, label: `${lead} (${current ? "as now" : "suggested"})` },
      { value: UNSET, label: QUESTIONS[agent].unset },
      ...models.filter(({ id }) => id !== lead).map(({ id }) => ({ value: id, label: id })),
    ].map((option) => {
      const model = models.find(({ id }) => id === option.value);
      return { ...option, hint: model && hintOf(model) };
    });
    const message = `${harness.title}: the ${agent} ${QUESTIONS[agent].job}. Which model should it use?`;
    const validate = (value: unknown): string | undefined => (value ? undefined : "No model has that name.");
    const choice = await answer(autocomplete({ message, options, validate, maxItems: 8 }));
    const model = models.find(({ id }) => id === choice);
    if (choice !== (current ?? UNSET)) edits.push({ path: [agent, "model"], value: model?.id });
    if (!model) continue;
    suggested = model.id;
    if (needsThinkingLevel(model) && !level) {
      edits.push({ path: [agent, "thinking_level"], value: "low" });
      log.warn(`Copilot's reasoning models need a thinking level, so "${agent}.thinking_level" will be "low".`);
    }
    for (const { text, fix } of trapsOf(agent, model, "low")) log.warn(`${text} ${fix}`);
  }
  return edits;
}
