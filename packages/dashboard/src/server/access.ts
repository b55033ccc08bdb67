// The dashboard's port and token outlive it, so that saved addresses and open pages go on working.
import { createHmac, randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { readFileSync, rmSync, statSync } from "node:fs";
import type { Server } from "node:http";
import { join } from "node:path";
import { InputError } from "@magic-context/core/display";
import { dataDir, type Env, replaceFile } from "@magic-context/core/settings";
import { isRunning } from "@magic-context/core/store";
import * as z from "zod/mini";

export const LOOPBACK = "127.0.0.1";
/** Below those that systems hand out to outgoing connections. */
const PORTS = [10_000, 30_000] as const;
const OTHERS_RIGHTS = 0o077;

/** `pid` is set while a server runs. */
const ACCESS = z.object({ port: z.int(), token: z.string().check(z.minLength(32)), pid: z.optional(z.int()) });
export type Access = z.output<typeof ACCESS>;

export const accessPath = (env: Env): string => join(dataDir(env), "dashboard.json");
export const newSecret = (): string => randomBytes(24).toString("hex");

/**
 * A page sends this in place of the token, and it holds for one run only. While the server is stopped any program may
 * listen on its port, and an open page would otherwise hand that program the token.
 */
export const passFor = (token: string, challenge: string): string =>
  createHmac("sha256", token).update(challenge).digest("hex");

/** Undefined if the file is missing or damaged, or if other users could have read it. */
function readAccess(env: Env): Access | undefined {
  try {
    const isExposed = process.platform !== "win32" && statSync(accessPath(env)).mode & OTHERS_RIGHTS;
    return isExposed ? undefined : ACCESS.parse(JSON.parse(readFileSync(accessPath(env), "utf8")));
  } catch {
    return undefined;
  }
}

function saveAccess(env: Env, access: Access): void {
  // A file that is replaced would keep its rights, and a new one is the user's alone.
  rmSync(accessPath(env), { force: true });
  replaceFile(accessPath(env), JSON.stringify(access));
}

async function tryPort(server: Server, port: number): Promise<boolean> {
  try {
    await once(server.listen(port, LOOPBACK), "listening");
    return true;
  } catch (error) {
    // Windows reserves ranges of ports, and refuses them with the second code.
    if (["EADDRINUSE", "EACCES"].includes((error as NodeJS.ErrnoException).code ?? "")) return false;
    throw error;
  }
}

/**
 * Listens on the chosen port, or else on the last run's, or else on a free one. A token belongs to one port, so
 * another port gets a new one. If the user's dashboard runs there already, `server` is left closed.
 */
export async function claimAccess(server: Server, env: Env, chosenPort?: number): Promise<Access> {
  const saved = readAccess(env);
  let port = chosenPort || saved?.port || randomInt(...PORTS);
  while (!(await tryPort(server, port))) {
    if (saved?.pid && saved.port === port && isRunning(saved.pid)) return saved;
    if (chosenPort) throw new InputError(`Port ${port} is in use or reserved. Choose another, or leave out --port.`);
    port = randomInt(...PORTS);
  }
  const access = { port, token: saved?.port === port ? saved.token : newSecret(), pid: process.pid };
  try {
    saveAccess(env, access);
  } catch (error) {
    server.close();
    throw error;
  }
  return access;
}

export function releaseAccess(env: Env): void {
  const saved = readAccess(env);
  if (saved?.pid === process.pid) saveAccess(env, { ...saved, pid: undefined });
}
