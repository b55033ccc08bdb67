// Plays one generated session through a real host twice, with and without the plugin: `npm run demo`.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { styleText } from "node:util";
import { formatCost, formatTag, formatTokens, plural, savingOf } from "@magic-context/core/display";
import { userConfigPath } from "@magic-context/core/settings";
import type { CostUnit } from "@magic-context/core/store";
import type { Point } from "@magic-context/replay";
import { runScript, wholeNumber } from "../bench/lib/script.ts";
import { writeFile } from "../hosts/base.ts";
import { type Figures, playSession } from "../hosts/play.ts";
import { PRODUCTS, productFor } from "../hosts/products.ts";
import { type Rig, type RigOptions, withRig } from "../hosts/rig.ts";
import { generateSession } from "../sessions/generate.ts";
import { chargesOf, chartOf, dashboardCost } from "./bill.ts";
import { DEMO_FOLDER, DEMO_HOME } from "./folder.ts";
import { Progress } from "./progress.ts";
import { type Recalled, recallEarlyResult } from "./recall.ts";

const WINDOW_TOKENS = 200_000;
const SESSION_TOKENS = 3 * WINDOW_TOKENS;
const QUOTED_LINES = 6;

const heading = (text: string): void => console.log(`\n${styleText("bold", text)}`);

type Run = Figures & { charges: Point[] };

function printOutcome(title: string, bare: Run, ours: Run, unit: CostUnit): void {
  const kept = ({ userMessagesKept, turns }: Figures): string => `${Math.round(userMessagesKept * turns)} of ${turns}`;
  console.log(`\n${chartOf(bare.charges, ours.charges, unit)}`);
  console.log(
    `That includes output, ${plural(ours.backgroundCalls, "background call")} and ${plural(ours.rereads, "file")} read again before an edit.`,
  );
  console.log(`Your messages still in the prompt, word for word: ${kept(ours)}. ${title} alone: ${kept(bare)}.`);
}

function printRecalled({ call, turn, tag, reply, isVerbatim }: Recalled): void {
  const lines = reply.split("\n");
  const width = (process.stdout.columns || 80) - 5;
  heading("Nothing is lost");
  console.log(`The result of ${formatTag(tag)}, a ${call.name} call in turn ${turn}, has left the prompt.`);
  console.log(`The agent calls ${styleText("cyan", `ctx_expand(start=${tag})`)} and gets:\n`);
  for (const line of lines.slice(0, QUOTED_LINES)) console.log(styleText("gray", `  │ ${line.slice(0, width)}`));
  if (lines.length > QUOTED_LINES)
    console.log(styleText("gray", `  │ … ${plural(lines.length - QUOTED_LINES, "more line")}`));
  if (!isVerbatim) throw new Error("That is not the original result. Please report this as a bug.");
  console.log(
    `\n${styleText("green", "✓")} All ${call.output?.length.toLocaleString("en")} characters match the original.`,
  );
}

await runScript(
  {
    host: ["opencode", `One of ${PRODUCTS.map(({ host }) => host).join(", ")}`],
    seed: ["1", "Another number generates another session"],
  },
  async (options) => {
    const { host, title, plugin, usualModel } = productFor(options.host);
    const model = usualModel ?? { windowTokens: WINDOW_TOKENS };
    const session = generateSession({ seed: wholeNumber("seed", options.seed, 0), tokens: SESSION_TOKENS, pauses: 0 });
    heading(`Magic Context in ${title}`);
    console.log(`A generated coding session of ${formatTokens(session.tokens)} tokens plays through real ${title} twice,
in a ${formatTokens(model.windowTokens)} window. The model is scripted: it follows the session, its summaries
are filler of typical size, and it bills as a provider with a prompt cache does.
No key is needed, and your own settings are not touched.\n`);

    rmSync(DEMO_FOLDER, { recursive: true, force: true });
    // Embeddings would download a model.
    writeFile(userConfigPath({ XDG_CONFIG_HOME: join(DEMO_HOME, ".config") }), { embedding: { provider: "off" } });
    const progress = new Progress(["Without", "With"], session.turns.length);
    const setUp = (home: string): RigOptions => ({
      host,
      home,
      project: join(home, "demo-service"),
      ...model,
      provider: { holdSteps: 4, keepBodies: 50 },
    });
    const play = async (label: string, rig: Rig): Promise<Figures> => {
      const onTurn = (done: number): void => progress.update(label, done, rig.provider.last().tokens);
      const figures = await playSession(rig, session, { onTurn });
      if (figures.unfinishedTurns > 0)
        throw new Error(`${plural(figures.unfinishedTurns, "turn")} ended early: ${rig.host.errors.at(-1)}`);
      return figures;
    };
    const [bare, { ours, recalled }] = await Promise.all([
      withRig(setUp(join(DEMO_FOLDER, "without")), async (rig) => ({
        ...(await play("Without", rig)),
        charges: chargesOf(rig),
      })),
      withRig({ ...setUp(DEMO_HOME), plugin }, async (rig) => {
        const figures = await play("With", rig);
        const recalled = await recallEarlyResult(rig, session.turns);
        await rig.host.stop();
        return { ours: { ...figures, charges: chargesOf(rig) }, recalled };
      }),
    ]);

    const cost = dashboardCost(DEMO_HOME);
    printOutcome(title, bare, ours, cost.unit);
    printRecalled(recalled);
    heading("See what the model saw");
    console.log(
      `The session is kept in .demo/. To open the dashboard on it:\n\n  ${styleText("cyan", "npm run demo:dashboard")}\n`,
    );
    console.log(`It shows a cost of ${formatCost(cost.ours, cost.unit)}. It knows nothing of the run without the plugin, so it
estimates that at ${formatCost(cost.bare, cost.unit)}, and the saving at ${savingOf({ cost })}.\n`);
  },
);
