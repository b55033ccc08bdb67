// Plays generated sessions of each shape through real hosts, without and with the plugin: `npm run bench`.
import { formatTokens, InputError, plural, sumOf } from "@magic-context/core/display";
import { PRODUCTS, productFor } from "../hosts/products.ts";
import { generateSession, SHAPES, type Shape } from "../sessions/generate.ts";
import { KEY_VARIABLE, LiveModel } from "./lib/live-model.ts";
import { type Run, runSession, withPauses } from "./lib/run-session.ts";
import { runScript, startTable, wholeNumber } from "./lib/script.ts";

const ONE_PROMPT_STEPS = 300;

/** Each is shown for both runs. */
const PAIRED: Record<string, (run: Run) => string | number> = {
  "Cost         ": ({ bill }) => formatTokens(bill),
  "Re-reads": ({ rereads }) => rereads,
  "Facts visible": ({ facts }) => facts.visible,
  "Or found, other words": ({ facts }) => facts.seeded - facts.missed.length,
  "Or found, own words": ({ facts }) => facts.seeded - facts.lost.length,
  "Step p50, ms": ({ stepMs }) => Math.round(stepMs.p50),
  "Seconds  ": ({ seconds }) => Math.round(seconds),
};

function shapeNamed(name: string): Shape {
  const shape = SHAPES.find((shape) => shape === name);
  if (!shape) throw new InputError(`There is no shape "${name}". Choose from: ${SHAPES.join(", ")}.`);
  return shape;
}

function problemsOf({ unfinishedTurns, overflows, stalls, faults, facts }: Run): string[] {
  const counts = {
    "unfinished turn": unfinishedTurns,
    overflow: overflows,
    stall: stalls,
    "wire fault": faults.length,
  };
  return [
    ...Object.entries(counts).flatMap(([name, count]) => (count > 0 ? plural(count, name) : [])),
    ...facts.lost.map(({ statement, source, turn }) => `not found (${source}, turn ${turn}): ${statement}`),
  ];
}

await runScript(
  {
    shapes: [SHAPES.join(","), "Shapes of session"],
    hosts: [PRODUCTS.map(({ host }) => host).join(","), "Hosts"],
    seed: ["1", "Seed of the sessions"],
    tokens: ["300000", "A session ends at this size"],
    turns: ["150", `Or at this many turns; one-prompt, at ${ONE_PROMPT_STEPS} steps`],
    window: ["200000", "The model's window, in tokens"],
    pauses: ["2", "Pauses in a session that empty the cache"],
    settings: ["{}", "Our settings, as JSON"],
    endpoint: [
      "",
      `An OpenAI-compatible address for a live historian and reader; its key is read from ${KEY_VARIABLE}`,
    ],
    model: ["", "The live model's name"],
  },
  async (options) => {
    const shapes = options.shapes.split(",").map(shapeNamed);
    const products = options.hosts.split(",").map(productFor);
    const seed = wholeNumber("seed", options.seed, 0);
    const size = { tokens: wholeNumber("tokens", options.tokens), turns: wholeNumber("turns", options.turns) };
    const windowTokens = wholeNumber("window", options.window, 16_000);
    const pauses = wholeNumber("pauses", options.pauses, 0);
    const settings: object = JSON.parse(options.settings);
    const live =
      options.endpoint || options.model
        ? new LiveModel(options.endpoint, options.model, process.env[KEY_VARIABLE])
        : undefined;
    // A wrong address or key should fail now, not minutes into a run.
    await live?.ask("", "Reply with OK.");
    const paired = { ...PAIRED, ...(live && { "Answered by reader": ({ facts }: Run) => facts.answered ?? 0 }) };

    console.log(
      `Seed ${seed}, ${formatTokens(windowTokens)} window. Pairs read "without / with" the plugin. Cost is in plain input tokens, background calls included.`,
    );
    console.log(
      live
        ? `The agent is scripted; ${options.model} writes the summaries and reads the last prompt.\n`
        : "The model is scripted, and summaries are filler that holds no facts.\n",
    );
    const printRow = startTable([
      "Shape        ",
      "Host    ",
      "Steps",
      "Edits",
      "Facts",
      "Cost ratio",
      "If auto-cached",
      ...Object.keys(paired),
    ]);
    const ratios: number[] = [];
    const problems: string[] = [];
    for (const shape of shapes) {
      const session = withPauses(generateSession({ seed, shape, ...size, steps: ONE_PROMPT_STEPS }), pauses);
      for (const { host, title, plugin } of products) {
        const bare = await runSession(session, { host, windowTokens }, live);
        const ours = await runSession(session, { host, windowTokens, plugin, settings }, live);
        const shares = [ours.bill / bare.bill, ours.billAutoCache / bare.billAutoCache].map((ratio) =>
          ratio.toFixed(2),
        );
        const pairs = Object.values(paired).map((cell) => `${cell(bare)} / ${cell(ours)}`);
        printRow([
          shape,
          title,
          sumOf(session.turns, ({ steps }) => steps.length),
          ours.edits,
          ours.facts.seeded,
          ...shares,
          ...pairs,
        ]);
        ratios.push(ours.bill / bare.bill);
        problems.push(...problemsOf(ours).map((problem) => `- ${shape} in ${title}: ${problem}`));
      }
    }
    console.log(
      `\nGeometric mean of the cost ratios: ${Math.exp(sumOf(ratios, Math.log) / ratios.length).toFixed(2)}.`,
    );
    console.log(
      problems.length > 0
        ? `\nWith the plugin:\n${problems.join("\n")}`
        : "With the plugin: no fact lost, and no unfinished turn, overflow, stall or wire fault.",
    );
  },
);
