import { join } from "node:path";
import { autocomplete, log, spinner } from "@clack/prompts";
import { formatTokens, messageOf } from "@magic-context/core/display";
import type { JsoncEdit } from "@magic-context/core/settings";
import { AGENTS, hostConfigDir, loadSettings, SETTINGS_FILE } from "@magic-context/core/settings";
import type { FoundHost, HostModel } from "../harnesses/harness.ts";
import { answer } from "../prompts.ts";
import { needsThinkingLevel, rankModels, trapsOf } from "./advice.ts";

const UNSET = "unset";
const QUESTIONS = {
  historian: { job: "summarises history in the background", unset: "The session's own model" },
  dreamer: { job: "tidies memories overnight", unset: "None: run it only with /ctx-dream" },
  sidekick: { job: "gathers context for /ctx-aug", unset: "The session's own model" },
};

/** Hosts name their models differently, so these settings go in each host's own file. */
export const hostSettingsPath = ({ name }: FoundHost): string => join(hostConfigDir(name), SETTINGS_FILE);

function optionOf({ id, price, windowTokens }: HostModel): { value: string; label: string; hint: string } {
  const cost = price?.input ? `$${price.input} in and $${price.output} out a million tokens, ` : "";
  return { value: id, label: id, hint: cost + (windowTokens ? `${formatTokens(windowTokens)} window` : "") };
}

async function listModels(host: FoundHost): Promise<HostModel[]> {
  const waiting = spinner();
  waiting.start(`Asking ${host.title} for its models`);
  try {
    const models = rankModels(await host.models(host.version), host.usualProvider?.());
    if (models.length === 0) throw new Error("it has none that you are logged in to");
    waiting.clear();
    return models;
  } catch (error) {
    waiting.error(`No models from ${host.title}: ${messageOf(error)}. Background work uses the session's model.`);
    return [];
  }
}

/** Asks which model each agent should use, and returns the edits that say so. */
export async function chooseModels(host: FoundHost): Promise<JsoncEdit[]> {
  const models = await listModels(host);
  const { settings } = loadSettings({ host: host.name });
  const edits: JsoncEdit[] = [];
  let suggested = models[0]?.id;
  for (const agent of AGENTS) {
    const { model: current, thinking_level: level, disable } = settings[agent];
    if (disable || !suggested) continue;
    const lead = current ?? suggested;
    const first = optionOf(models.find(({ id }) => id === lead) ?? { id: lead });
    const options = [
      { ...first, label: `${lead} (${current ? "as now" : "suggested"})` },
      {
        value: UNSET,
        label: host.name === "claude-code" && agent !== "dreamer" ? "The default: Haiku" : QUESTIONS[agent].unset,
      },
      ...models.filter(({ id }) => id !== lead).map(optionOf),
    ];
    const message = `${host.title}: the ${agent} ${QUESTIONS[agent].job}. Which model should it use?`;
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
