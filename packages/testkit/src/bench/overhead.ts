// What the plugin adds to a real host, in tokens, time and memory: `npm run bench -- overhead`.
import { playSession, quantile } from "../hosts/play.ts";
import { PRODUCTS, productFor } from "../hosts/products.ts";
import { type RigOptions, withRig } from "../hosts/rig.ts";
import { generateSession } from "../sessions/generate.ts";
import type { Session } from "../sessions/session.ts";
import { runScript, startTable, wholeNumber } from "./lib/script.ts";

const LABELS = {
  firstTokens: "First request, tokens",
  startMs: "Launch to first request, ms",
  startMb: "Peak memory after the first reply, MB",
  stepMs: "Step p50, ms",
  sessionMb: "Peak memory after the session, MB",
};
type Sample = Record<keyof typeof LABELS, number>;

function sample(session: Session, options: RigOptions): Promise<Sample> {
  return withRig({ ...options, provider: { holdSteps: 4, keepBodies: 50 } }, async (rig) => {
    const { host } = rig;
    // A host's first start in a new home fills caches and creates databases, which a user pays for once.
    await rig.say("Hello.");
    await host.newSession();
    await host.stop();
    const launchedAtMs = performance.now();
    await host.start();
    await host.newSession();
    // A host may load plugins as late as the first prompt.
    const first = await rig.say("Hello.");
    const startMb = host.peakMemoryMb();
    const { stepMs, peakMemoryMb } = await playSession(rig, session);
    return {
      firstTokens: first.tokens,
      startMs: first.atMs - launchedAtMs,
      startMb,
      stepMs: stepMs.p50,
      sessionMb: peakMemoryMb,
    };
  });
}

await runScript(
  {
    hosts: [PRODUCTS.map(({ host }) => host).join(","), "Hosts"],
    repeats: ["5", "Runs with and without the plugin, taken in turns"],
    turns: ["15", "Turns of the session in each run"],
    settings: ['{"embedding":{"provider":"off"}}', "Our settings, as JSON"],
  },
  async (options) => {
    const products = options.hosts.split(",").map(productFor);
    const repeats = wholeNumber("repeats", options.repeats);
    const session = generateSession({ turns: wholeNumber("turns", options.turns), pauses: 0 });
    const settings: object = JSON.parse(options.settings);
    console.log(`Medians of ${repeats} interleaved runs, with their range. Memory is measured on Linux only.\n`);
    const printRow = startTable([
      "Host    ",
      "Figure".padEnd(37),
      "Without".padEnd(20),
      "With".padEnd(20),
      "Added",
      "Ratio",
    ]);

    for (const { host, title, plugin } of products) {
      const bare = { options: { host }, samples: [] as Sample[] };
      const ours = { options: { host, plugin, settings }, samples: [] as Sample[] };
      for (let repeat = 0; repeat < repeats; repeat++) {
        // The order alternates, so that a drift in the machine's load favours neither.
        for (const side of repeat % 2 ? [ours, bare] : [bare, ours])
          side.samples.push(await sample(session, side.options));
      }
      for (const [figure, label] of Object.entries(LABELS) as [keyof Sample, string][]) {
        const at = ({ samples }: typeof bare, share: number): number =>
          Math.round(
            quantile(
              samples.map((own) => own[figure]),
              share,
            ),
          );
        const spreads = [bare, ours].map((side) => `${at(side, 0.5)} (${at(side, 0)}-${at(side, 1)})`);
        const [without, withUs] = [at(bare, 0.5), at(ours, 0.5)];
        printRow([title, label, ...spreads, withUs - without, without ? (withUs / without).toFixed(2) : ""]);
      }
    }
  },
);
