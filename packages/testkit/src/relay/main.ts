// Lets a person or a model that sees only the prompt play the agent in a real host: `npm run relay`.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { InputError } from "@magic-context/core/display";
import { runScript, wholeNumber } from "../bench/lib/script.ts";
import { PRODUCTS, productFor } from "../hosts/products.ts";
import { USAGE } from "./commands.ts";
import { HISTORIANS } from "./relay.ts";
import { serveRelay } from "./serve.ts";

/** npm starts a script in the clone, wherever the user is. */
const absolute = (path: string): string => resolve(process.env.INIT_CWD ?? "", path);

function parseSettings(json: string): object {
  try {
    const settings = JSON.parse(json);
    if (settings?.constructor === Object) return settings;
  } catch {
    // Refused below, like JSON that is no object.
  }
  throw new InputError(`--settings takes a JSON object, not ${json}`);
}

await runScript(
  {
    host: ["pi", `One of ${PRODUCTS.map(({ host }) => host).join(", ")}`],
    project: ["", "The folder to work in. The agent's tools really run, with your rights"],
    dir: ["", "A folder for the saved requests and the players' command"],
    window: ["200000", "The model's window, in tokens"],
    settings: ["{}", "Magic Context's settings, as JSON"],
    home: ["", "The host's home, to keep its store and logs. By default it is thrown away"],
    historian: ["relay", "Who answers background calls: relay (a reader) or stand-in (filler)"],
  },
  async (options) => {
    if (!options.project || !options.dir) throw new InputError("Give both --project DIR and --dir DIR. See --help.");
    const project = absolute(options.project);
    if (!existsSync(project)) throw new InputError(`There is no folder ${project}.`);
    const historian = HISTORIANS.find((name) => name === options.historian);
    if (!historian) throw new InputError(`--historian takes ${HISTORIANS.join(" or ")}, not "${options.historian}".`);
    const { host, plugin } = productFor(options.host);
    await serveRelay({
      host,
      plugin,
      project,
      historian,
      folder: absolute(options.dir),
      home: options.home ? absolute(options.home) : undefined,
      windowTokens: wholeNumber("window", options.window, 4096),
      settings: parseSettings(options.settings),
      onReady: (command) => console.log(`Ready. Run: ${command} COMMAND\n\n${USAGE}`),
    });
  },
);
