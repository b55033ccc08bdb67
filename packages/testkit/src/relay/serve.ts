/** Runs a host with its real tools on the relay, and takes the players' commands on a socket in the relay's folder. */
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { InputError, messageOf } from "@magic-context/core/display";
import { writeScript } from "../hosts/base.ts";
import { type RigOptions, withRig } from "../hosts/rig.ts";
import { Commands } from "./commands.ts";
import { type Historian, Relay } from "./relay.ts";
import { isServing, socketIn } from "./socket.ts";

export interface RelayOptions extends RigOptions {
  /** Holds the saved requests, and the players' command. */
  folder: string;
  historian: Historian;
  /** Is given the path of that command once the host takes prompts. */
  onReady(command: string): void;
}

const HEARTBEAT_MS = 10_000;
const DAY_MS = 86_400_000;

/** A slow reader is neither a pause that empties the cache nor a call that hangs. Embeddings would download a model. */
const SETTINGS = {
  cache_ttl: "24h",
  historian_timeout_ms: DAY_MS,
  sidekick: { timeout_ms: DAY_MS },
  embedding: { provider: "off" },
};

/** Nobody is there to answer OpenCode's dialogs. */
const OPENCODE_SETTINGS = { permission: { "*": "allow", question: "deny" } };

/** The throwaway home has no git settings, and a commit needs a name. */
const GIT_IDENTITY = {
  GIT_AUTHOR_NAME: "Relay",
  GIT_AUTHOR_EMAIL: "relay@localhost",
  GIT_COMMITTER_NAME: "Relay",
  GIT_COMMITTER_EMAIL: "relay@localhost",
};

/** Resolves when a player has sent `stop`. */
export async function serveRelay({ folder, historian, onReady, ...options }: RelayOptions): Promise<void> {
  if (await isServing(folder)) throw new InputError(`A relay is already running in ${folder}.`);
  const relay = new Relay(join(folder, "requests"), historian);
  const rigOptions: RigOptions = {
    ...options,
    realTools: true,
    settings: { ...SETTINGS, ...options.settings },
    hostSettings: { ...(options.host.startsWith("opencode") && OPENCODE_SETTINGS), ...options.hostSettings },
    env: { ...GIT_IDENTITY, ...options.env },
    provider: { keepBodies: 50, heartbeatMs: HEARTBEAT_MS, ...options.provider, respond: relay.respond },
  };
  await withRig(rigOptions, async ({ host }) => {
    const server = serverOf(new Commands(relay, host));
    // A relay that was killed leaves its socket behind.
    rmSync(socketIn(folder), { force: true });
    await once(server.listen(socketIn(folder)), "listening");
    onReady(writeCommand(folder));
    await once(server, "close");
  });
}

function serverOf(commands: Commands): Server {
  const server = createServer(async (request, response) => {
    try {
      response.end(await commands.run(decodeURIComponent(request.url?.slice(1) ?? ""), await text(request)));
    } catch (error) {
      response.writeHead(400).end(messageOf(error));
    }
    if (commands.isStopped) server.close();
  });
  return server;
}

/** A script that runs the client on this relay, so that a player needs neither npm nor the folder's name. */
function writeCommand(folder: string): string {
  return writeScript(join(folder, "relay"), [process.execPath, join(import.meta.dirname, "client.ts"), folder]);
}
