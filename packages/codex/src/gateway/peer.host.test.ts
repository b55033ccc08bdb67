import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { socketsByLsof, socketsInProc, userCheck } from "./peer.ts";

const NOBODY = 65_534;

/** Gives a function that calls a guarded server, and resolves to whether the caller was taken for its user. */
async function guardedBy(list) {
  const server = createServer(async (request, response) => response.end(String(await isUser(request))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  const isUser = userCheck(port, list);
  return async (authorization, uid?) => {
    const become = uid ? `process.setuid(${uid});` : "";
    const get = `http.get("http://127.0.0.1:${port}", { headers: { authorization: "${authorization}" } }, (reply) => reply.pipe(process.stdout))`;
    return (await promisify(execFile)(process.execPath, ["-e", become + get])).stdout === "true";
  };
}

describe.each([
  ["/proc", socketsInProc, process.platform === "linux"],
  ["lsof", socketsByLsof, !spawnSync("lsof", ["-v"]).error],
])("by %s", (_, list, isThere) => {
  it.runIf(isThere)("knows its own user, and asks once for each login", async () => {
    let looks = 0;
    const call = await guardedBy((port) => ++looks && list(port));
    expect(await call("mine")).toBe(true);
    const before = looks;
    expect([await call("mine"), looks]).toEqual([true, before]);
  });

  it.runIf(isThere && process.geteuid?.() === 0)("turns another user away", async () => {
    const call = await guardedBy(list);
    expect([await call("mine"), await call("theirs", NOBODY)]).toEqual([true, false]);
  });
});

it("lets the address do where the system lists no sockets", async () => {
  expect(await (await guardedBy(() => Promise.reject(new Error("No such program."))))("mine")).toBe(true);
});
