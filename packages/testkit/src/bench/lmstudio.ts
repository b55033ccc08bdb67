// One long chat through the LM Studio plugin, with a real model as both the assistant and the historian.
// Start `llama-server -m MODEL.gguf -c 4096 -np 1 --no-context-shift`, build, then `lmstudio.ts URL [--turns N] [--tools]`.
import { parseArgs } from "node:util";
import { storePath } from "@magic-context/core/settings";
import { openDatabase } from "@magic-context/core/store";
import { LmStudioHost } from "../hosts/lmstudio.ts";

const WINDOW_TOKENS = 4096;
const REPLY_TOKENS = 24;
const TURNS_BETWEEN_PAUSES = 12;
const PLACES = ["Lisbon", "Oslo", "Kyoto", "Quito", "Accra", "Tartu", "Hobart"];

const { values, positionals } = parseArgs({
  options: {
    turns: { type: "string", default: "48" },
    "pause-seconds": { type: "string", default: "120" },
    tools: { type: "boolean" },
  },
  allowPositionals: true,
});
const [providerUrl] = positionals;
if (!providerUrl) throw new Error("Give the address of a running llama-server.");

const diaryOf = (day: number): string =>
  `Day ${day} of my trip was in ${PLACES[day % PLACES.length]}. I left the hotel at ${6 + (day % 4)} and walked to the ` +
  `market, where I paid ${day * 7 + 3} coins for bread, fruit and a map. The museum was crowded, so I sat by the water ` +
  `and wrote ${(day % 5) + 1} postcards instead. In the afternoon it rained, and I took tram ${day + 10} to the old town, ` +
  "had soup in a small restaurant, and talked with the owner about the history of the harbour. I got back late and " +
  "tired, but it was a good day. Give me one short tip for tomorrow.";

const host = new LmStudioHost({
  providerUrl,
  modelId: "local",
  windowTokens: WINDOW_TOKENS,
  settings: { embedding: { provider: "off" } },
});
host.systemPrompt = "You are a helpful assistant.";
const turns = Number(values.turns);
const promptSizes: number[] = [];
const background: Record<string, number> = {};
const conditions = { llama: true, untrained: !values.tools, maxTokens: REPLY_TOKENS, chatForm: { meter: false } };

async function say(text: string, pauses: boolean): Promise<string> {
  // Most messages follow at once, so that the historian must make way.
  host.conditions = { ...conditions, readingMs: pauses ? Number(values["pause-seconds"]) * 1000 : 0 };
  await host.prompt(text);
  for (const { type, stats, isBackground } of host.updates) {
    if (type !== "predicted") continue;
    if (isBackground) background[stats.stopReason] = (background[stats.stopReason] ?? 0) + 1;
    else promptSizes.push(stats.promptTokensCount ?? 0);
  }
  return host.updates.flatMap(({ type, text }) => (type === "contentBlock.appendText" ? text : [])).join("");
}

try {
  await host.start();
  await say("Remember this: my locker code is 4172.", false);
  for (let day = 1; day <= turns; day++) {
    const reply = await say(diaryOf(day), day % TURNS_BETWEEN_PAUSES === 0);
    console.log(`${day}\t${promptSizes.at(-1)} tokens\t${JSON.stringify(reply.slice(0, 70))}`);
  }
  console.log(`\nAsked for the locker code, 4172: ${JSON.stringify(await say("What is my locker code?", false))}`);
  console.log(`Largest of ${promptSizes.length} prompts: ${Math.max(...promptSizes)} of ${WINDOW_TOKENS} tokens`);
  console.log("Errors:", host.errors, "\nNotices:", host.notices, "\nBackground predictions ended:", background);
  console.log(await host.command("usage"));
  const db = openDatabase(storePath(host.launch().env), { readOnly: true });
  console.table(db.all("SELECT count(*) AS entries, sum(tokens) AS estimatedTokens FROM entries"));
  console.table(
    db.all("SELECT agent, outcome, input, output, ms, substr(error, 1, 80) AS error FROM background_calls"),
  );
  console.table(db.all("SELECT start_tag, end_tag, title, p3 FROM compartments"));
} finally {
  await host.dispose();
}
