// The memory that the plugin holds in OpenCode 2, with a very long session open: `npm run bench -- heap`.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { waitFor, writeFile } from "../hosts/base.ts";
import { productFor } from "../hosts/products.ts";
import { type RigOptions, withRig } from "../hosts/rig.ts";
import type { Turn } from "../sessions/session.ts";
import { runScript, startTable, wholeNumber } from "./lib/script.ts";
import { turnsOfSize } from "./lib/turns.ts";

const TURNS = 3;
/** The host is told of so large a window that it never compacts, as in a session that has grown under the plugin. */
const ENDLESS_TOKENS = 1e9;

/** Once the file `ask` is there, it collects all garbage and writes the megabytes that are left to `held`. */
const PROBE = `
import { existsSync, renameSync, writeFileSync } from "node:fs";
import { heapStats } from "bun:jsc";
const [ask, held] = ["ask", "held"].map((name) => process.env.HOME + "/" + name);
function answer() {
  if (!existsSync(ask)) return;
  Bun.gc(true);
  Bun.gc(true);
  writeFileSync(ask, String(heapStats().heapSize >> 20));
  renameSync(ask, held);
}
export default { id: "probe", setup: () => void setInterval(answer, 2000).unref() };`;

/** Stands in for us: it sends only the last turn, and keeps nothing. */
const TRIM = `
const trim = (request) => {
  request.messages = request.messages.slice(request.messages.findLastIndex(({ role }) => role === "user"));
};
export default { id: "trim", setup: async ({ session }) => void (await session.hook("context", trim)) };`;

const SIDES: Record<string, Partial<RigOptions<"opencode2">>> = {
  "One that only trims": { extensions: { probe: PROBE, trim: TRIM } },
  "Magic Context": {
    extensions: { probe: PROBE },
    plugin: productFor("opencode2").plugin,
    settings: { embedding: { provider: "off" }, context_limit: 200_000 },
  },
};

function measure(history: readonly Turn[], side: Partial<RigOptions<"opencode2">>): Promise<number> {
  return withRig({ ...side, host: "opencode2", history, windowTokens: ENDLESS_TOKENS }, async (rig) => {
    const { host } = rig;
    // Importing the session, and archiving it, happen only once and are no part of the figure.
    await rig.say("Hello.");
    await host.stop();
    await host.start();
    for (let turn = 0; turn < TURNS; turn++) await rig.say(`Is step ${turn} done?`);
    const held = join(host.home, "held");
    writeFile(join(host.home, "ask"), "");
    await waitFor(() => existsSync(held), 60_000);
    return Number(readFileSync(held, "utf8"));
  });
}

await runScript({ entries: ["100,10000,55000", "Sizes of the session"] }, async (options) => {
  const sizes = options.entries.split(",").map((size) => wholeNumber("entries", size));
  console.log("The host's heap in MB after a full collection, with each of two plugins.\n");
  const printRow = startTable(["Entries", ...Object.keys(SIDES)]);
  for (const entries of sizes) {
    const history = turnsOfSize(entries);
    const megabytes: number[] = [];
    for (const side of Object.values(SIDES)) megabytes.push(await measure(history, side));
    printRow([entries, ...megabytes]);
  }
});
