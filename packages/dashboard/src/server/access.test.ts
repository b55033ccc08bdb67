import { chmodSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it } from "vitest";
import { accessPath, claimAccess, LOOPBACK, releaseAccess } from "./access.ts";

const env = { HOME: "" };
const servers = [];
const newServer = () => servers[servers.push(createServer()) - 1];
const close = (server) => new Promise((resolve) => server.close(resolve));
const occupy = (port) => new Promise((resolve) => newServer().listen(port, LOOPBACK, resolve));

async function runOnce(port) {
  const server = newServer();
  const access = await claimAccess(server, env, port);
  await close(server);
  releaseAccess(env);
  return access;
}

beforeEach(() => {
  env.HOME = mkdtempSync(join(tmpdir(), "magic-context-"));
});
afterEach(async () => {
  await Promise.all(servers.splice(0).map(close));
  rmSync(env.HOME, { recursive: true });
});

it("keeps its port and token from run to run, in a file that only the user can read", async () => {
  const first = await runOnce();
  expect(await runOnce()).toEqual(first);
  expect(await runOnce(first.port)).toEqual(first);
  expect(statSync(accessPath(env)).mode & 0o777).toBe(0o600);
});

it("leads to the dashboard that runs already, and starts no other", async () => {
  const running = await claimAccess(newServer(), env);
  const second = newServer();
  expect(await claimAccess(second, env)).toEqual(running);
  expect(second.listening).toBe(false);
});

it("moves, with a new token, when another program has taken its port, unless the user chose that port", async () => {
  const first = await runOnce();
  await occupy(first.port);
  await expect(runOnce(first.port)).rejects.toThrow(/in use/);
  const moved = await runOnce();
  expect(moved.port).not.toBe(first.port);
  expect(moved.token).not.toBe(first.token);
});

it.each([
  ["others could read", () => chmodSync(accessPath(env), 0o644)],
  ["is damaged", () => writeFileSync(accessPath(env), '{"port": 1, "token": ""}')],
])("gives up a token whose file %s", async (_, spoil) => {
  const first = await runOnce();
  spoil();
  expect((await runOnce()).token).not.toBe(first.token);
  expect(statSync(accessPath(env)).mode & 0o777).toBe(0o600);
});
