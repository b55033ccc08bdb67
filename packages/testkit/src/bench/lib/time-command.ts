/** Times our built command line in a throwaway home. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { eachLine } from "../../hosts/base.ts";
import { REPOSITORY } from "../../hosts/products.ts";

const CLI = join(REPOSITORY, "packages/cli/dist/index.js");
/** Makes a command print its own processor time as it exits, with that of its other threads. */
const METER =
  "data:text/javascript,process.on('exit',()=>{const u=process.cpuUsage();console.error((u.user+u.system)/1000)})";

export interface Place {
  home: string;
  directory: string;
}

/** Processor milliseconds. Each of `requests` is a line of input, sent once the last has had a line in reply. */
export async function timeCommand(
  { home, directory }: Place,
  args: readonly string[],
  requests: readonly object[] = [],
): Promise<number> {
  const env = { PATH: process.env.PATH, HOME: home };
  const child = spawn(process.execPath, ["--import", METER, CLI, ...args], { cwd: directory, env });
  const waiting = [...requests];
  let refusal: string | undefined;
  const sendNext = (): void => {
    if (waiting.length > 0) child.stdin.write(`${JSON.stringify(waiting.shift())}\n`);
    else if (!child.stdin.writableEnded) child.stdin.end();
  };
  eachLine(child.stdout, (line) => {
    if (requests.length > 0 && /"error":|"isError":true/.test(line)) refusal = line;
    sendNext();
  });
  sendNext();
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, "close")]);
  if (code !== 0 || refusal) throw new Error(`magic-context ${args.join(" ")} failed: ${refusal ?? stderr}`);
  return Number(stderr.trim().split("\n").at(-1));
}
