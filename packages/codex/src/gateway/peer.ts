// Whether a caller is the user who runs the gateway. The secret in an address proves too little: others see it in `ps`.
import { execFile } from "node:child_process";
import { createHmac, randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";

/** The system's list is no snapshot, so one look may miss a socket while others come and go. */
const MOST_LOOKS = 3;
/** The two ends, the state "established" or "listening", and the owner. */
const PROC_ROW = / 0100007F:(\w+) (?:0100007F|0{8}):(\w+) 0[1A](?: +\S+){3} +(\d+)/g;
const LSOF_ROW = /^n127\.0\.0\.1:(\d+)(?:->127\.0\.0\.1:(\d+))?/gm;

/** This user's loopback sockets, at least those with `port`. Each is "own port>other port", or ">0" if it listens. */
type OwnSockets = (port: number) => Promise<string[]>;

export async function socketsInProc(): Promise<string[]> {
  return [...(await readFile("/proc/net/tcp", "utf8")).matchAll(PROC_ROW)]
    .filter(([, , , uid]) => Number(uid) === process.geteuid?.())
    .map(([, own = "", other = ""]) => `${Number.parseInt(own, 16)}>${Number.parseInt(other, 16)}`);
}

export async function socketsByLsof(port: number): Promise<string[]> {
  const args = ["-nPw", "-a", "-u", String(process.geteuid?.()), `-iTCP:${port}`, "-Fn"];
  const { stdout } = await promisify(execFile)("lsof", args, { timeout: 5000 });
  return [...stdout.matchAll(LSOF_ROW)].map(([, own, other = 0]) => `${own}>${other}`);
}

/**
 * For a server that listens on `port`. Where the system does not list even that socket, the address alone has to do.
 * So it is on Windows, which shows nobody another user's command line.
 */
export function userCheck(
  port: number,
  list: OwnSockets = process.platform === "linux" ? socketsInProc : socketsByLsof,
): (request: IncomingMessage) => Promise<boolean> {
  async function isOwn(socket: string): Promise<boolean> {
    for (let look = 0; look < MOST_LOOKS; look++) {
      if ((await list(port).catch((): string[] => [])).includes(socket)) return true;
    }
    return false;
  }
  const canTell = isOwn(`${port}>0`);
  // Asking the system is slow, so a login that has come from this user is known again, by a keyed hash.
  const [salt, known] = [randomBytes(32), new Set<string>()];
  return async ({ headers: { authorization }, socket }) => {
    const login = authorization && createHmac("sha256", salt).update(authorization).digest("hex");
    if (!(await canTell) || (login && known.has(login))) return true;
    const isUser = await isOwn(`${socket.remotePort}>${port}`);
    if (isUser && login) known.add(login);
    return isUser;
  };
}
