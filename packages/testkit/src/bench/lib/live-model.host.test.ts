import { expect, it } from "vitest";
import { productFor } from "../../hosts/products.ts";
import { standInSummary, transcriptRange } from "../../provider/historian.ts";
import { ScriptedProvider } from "../../provider/provider.ts";
import { generateSession } from "../../sessions/generate.ts";
import { LiveModel } from "./live-model.ts";
import { runSession } from "./run-session.ts";

it("uses a live endpoint as historian and as reader of the last prompt", async () => {
  const session = generateSession({ shape: "corrections", tokens: 70_000, pauses: 0 });
  const [first, second] = session.facts.filter(({ superseded }) => !superseded);
  const endpoint = await ScriptedProvider.start({
    respond({ lastUserText }) {
      const range = transcriptRange(lastUserText);
      if (range) return standInSummary(range).replaceAll("Work item", "Live item");
      return `1. ${first?.value}\n2. unknown\n3. ${second?.value}`;
    },
  });
  try {
    const { host, plugin } = productFor("pi");
    const live = new LiveModel(`${endpoint.url}/v1/`, "some-model", "some-key");
    const run = await runSession(session, { host, plugin, windowTokens: 64_000 }, live);

    expect(run).toMatchObject({ unfinishedTurns: 0, stalls: 0, facts: { answered: 1, lost: [] } });
    expect(endpoint.last("historian")).toMatchObject({
      model: "some-model",
      headers: { authorization: "Bearer some-key" },
    });
    expect(endpoint.last("other").text).toContain("Live item");
    expect(endpoint.last("other").text).toContain(`1. What is the ${first?.query}?`);
  } finally {
    await endpoint.close();
  }
});
