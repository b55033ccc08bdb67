// `doctor --live` through a real host on a real llama.cpp server, with nothing between them: `npm run bench -- llama-doctor`.
import { sumOf } from "@magic-context/core/display";
import { runCli } from "../hosts/cli.ts";
import { productFor } from "../hosts/products.ts";
import { createHost } from "../hosts/rig.ts";
import { ALL_LAYERS, smallModel } from "../llama/model.ts";
import { FORMATS, formatsNamed, LlamaServer } from "../llama/server.ts";
import { localModel } from "../llama/session.ts";
import { runScript, wholeNumber } from "./lib/script.ts";

const WINDOW_TOKENS = 8192;

await runScript(
  {
    hosts: ["pi", "Hosts"],
    formats: [FORMATS.join(","), "Wire formats"],
    reply: ["24", "The longest reply, in tokens. So small a model repeats itself until it is cut off"],
    layers: [String(ALL_LAYERS), "Layers of the model to keep"],
  },
  async (options) => {
    const model = await smallModel(wholeNumber("layers", options.layers));
    for (const { host: name, plugin } of options.hosts.split(",").map(productFor)) {
      for (const format of formatsNamed(options.formats)) {
        await using server = await LlamaServer.start(model, WINDOW_TOKENS);
        const local = localModel(name, WINDOW_TOKENS, wholeNumber("reply", options.reply));
        const settings = { embedding: { provider: "off" } };
        const host = createHost(name, { ...local, providerUrl: server.url, format, plugin, settings, realTools: true });
        const { stdout, stderr } = await runCli(host, ["doctor", "--live", "--yes"]).finally(() => host.dispose());
        const findings = stdout.split("\n").filter((line) => / live /.test(line));
        const promptTokens = sumOf(server.counts, (counts) => counts.promptTokens);
        const outputTokens = sumOf(server.counts, (counts) => counts.outputTokens);
        const logged = `The server logged ${server.counts.length} requests: ${promptTokens} tokens in and ${outputTokens} out.`;
        console.log([`${name}, ${format}`, stderr.trim(), ...findings, logged, ""].join("\n"));
      }
    }
  },
);
