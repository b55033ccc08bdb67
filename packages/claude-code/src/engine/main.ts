// The engine's process. It talks to the mod over its standard input and output, and ends when its input does.

import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient, type TypedJSONRPCServerAndClient } from "json-rpc-2.0";
import { type EngineMethods, lineSplitter, type ModMethods } from "../protocol.ts";
import { modelsThrough } from "./models.ts";
import { createServer } from "./server.ts";

const peer = new JSONRPCServerAndClient(
  new JSONRPCServer(),
  new JSONRPCClient((message) => void process.stdout.write(`${JSON.stringify(message)}\n`)),
);
const mod: TypedJSONRPCServerAndClient<EngineMethods, ModMethods> = peer;

const { close, ...methods } = createServer({
  models: modelsThrough({
    complete: (call) => mod.request("complete", call),
    cancel: (id) => peer.notify("cancel", { id }),
  }),
  notify: (text) => peer.notify("notify", { text }),
  showStatus: (text) => peer.notify("showStatus", { text }),
});
for (const [name, method] of Object.entries(methods)) peer.addMethod(name, method);

async function end(): Promise<void> {
  await close();
  process.exit(0);
}

process.stdin.setEncoding("utf8").on("end", end);
process.stdin.on(
  "data",
  lineSplitter((line) => void peer.receiveAndSend(JSON.parse(line))),
);
process.stdout.on("error", end);
process.once("SIGTERM", end).once("SIGHUP", end);
// Ctrl-C in the terminal only interrupts the host's turn.
process.on("SIGINT", () => {});
