// The gateway needs a Node with SQLite. Bun will not do: it puts a client of its own in the place of undici.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "@magic-context/core/display";
import { dataDir, isOlder } from "@magic-context/core/settings";
import { canOpenStore, OLDEST_NODE } from "../node-version.mjs";
import { fetchedRuntime, madeLasting, outputOf } from "./programs.ts";

const FETCHED_NODE = "node@24";

export const runsGateway = canOpenStore && !process.versions.bun;

export const nodeFolder = (): string => join(dataDir(), "plugins", "node");

/** For a process that cannot run the gateway itself: the user's Node if it is new enough, or else a copy from npm. */
export function nodeForGateway(): string {
  const version = outputOf("node", ["-p", "process.versions.bun ? 0 : process.versions.node"]);
  if (version && !isOlder(version, OLDEST_NODE)) return "node";
  const copy = join(nodeFolder(), process.platform === "win32" ? "node.exe" : "node");
  if (existsSync(copy)) return copy;
  console.error(`Fetching ${FETCHED_NODE} from npm, for Codex's gateway alone.`);
  const fetched = fetchedRuntime(FETCHED_NODE);
  if (!fetched) throw new InputError(`Codex needs Node ${OLDEST_NODE} or later, and npm could not fetch one.`);
  return madeLasting(fetched, nodeFolder());
}
