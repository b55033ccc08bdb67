// A session several windows long on a real llama.cpp server, without and with the plugin: `npm run bench -- llama`.
import { sumOf } from "@magic-context/core/display";
import { quantile } from "../hosts/play.ts";
import { productFor } from "../hosts/products.ts";
import type { RigOptions } from "../hosts/rig.ts";
import { ALL_LAYERS, smallModel } from "../llama/model.ts";
import { FORMATS, formatsNamed, LlamaServer } from "../llama/server.ts";
import { localModel, type Outcome, playOn, sessionFor } from "../llama/session.ts";
import { costOf as priceOf } from "../provider/billing.ts";
import type { RecordedRequest } from "../provider/record.ts";
import { runScript, startTable, wholeNumber } from "./lib/script.ts";

const prefillOf = (requests: readonly RecordedRequest[]): number => sumOf(requests, ({ usage }) => usage.uncached);
/** At the rates that we assume of a model without prices. */
const costOf = ({ usage, outputTokens }: RecordedRequest): number => priceOf(usage, outputTokens);

const COLUMNS: Record<string, (outcome: Outcome) => string | number> = {
  Steps: ({ steps }) => steps.length,
  "Mean prompt": ({ steps }) => Math.round(sumOf(steps, ({ tokens }) => tokens) / steps.length),
  Prefill: ({ steps, background }) => prefillOf([...steps, ...background]),
  "Of it, background": ({ background }) => prefillOf(background),
  Seconds: ({ seconds }) => Math.round(seconds),
  Refused: ({ refused }) => refused.length,
  Unfinished: ({ unfinishedTurns }) => unfinishedTurns,
  "Usage differs": ({ ours }) => ours?.disagreeing ?? "",
  "Estimate off, median / most": ({ ours }) =>
    ours
      ? [0.5, 1]
          .map(
            (share) =>
              `${quantile(
                ours.errors.map((error) => error * 100),
                share,
              )}%`,
          )
          .join(" / ")
      : "",
  Session: ({ ours }) => ours?.sessionTokens ?? "",
  "Cost by its counts": ({ steps, background }) => Math.round(sumOf([...steps, ...background], costOf)),
  "Cost shown, with / without": ({ ours }) => (ours ? `${ours.cost.toFixed()} / ${ours.bareCost.toFixed()}` : ""),
};

await runScript(
  {
    hosts: ["pi", "Hosts"],
    formats: [FORMATS.join(","), "Wire formats"],
    runs: ["without,with", "Without the plugin, with it, or both"],
    window: ["8192", "The server's window, in tokens"],
    stated: ["", "The window that the host is told, if another"],
    tokens: ["12000", "The session ends at this size"],
    seed: ["1", "Seed of the session"],
    layers: [String(ALL_LAYERS), "Layers of the model to keep. With 1 it is fast, and its counts are as real"],
    settings: ["{}", "Our settings, as JSON"],
  },
  async (options) => {
    const products = options.hosts.split(",").map(productFor);
    const formats = formatsNamed(options.formats);
    const windowTokens = wholeNumber("window", options.window, 4096);
    const statedTokens = wholeNumber("stated", options.stated || options.window, 4096);
    const turns = sessionFor(windowTokens, wholeNumber("tokens", options.tokens), wholeNumber("seed", options.seed, 0));
    const settings = { embedding: { provider: "off" }, ...JSON.parse(options.settings) };
    const model = await smallModel(wholeNumber("layers", options.layers));

    const printRow = startTable(["Host     ", "Format   ", "Plugin ", ...Object.keys(COLUMNS)]);
    for (const { host, plugin } of products) {
      for (const format of formats) {
        for (const run of options.runs.split(",")) {
          await using server = await LlamaServer.start(model, windowTokens);
          const rig: RigOptions = { host, format, ...localModel(host, statedTokens) };
          const outcome = await playOn(server, turns, run === "with" ? { ...rig, plugin, settings } : rig);
          printRow([host, format, run, ...Object.values(COLUMNS).map((cell) => cell(outcome))]);
        }
      }
    }
  },
);
