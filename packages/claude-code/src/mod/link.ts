// The mod's way to the engine. Whatever goes wrong there, the answer is undefined, and the host goes on without us.

import { RUNTIME_FILE } from "../names.ts";
import type { Answer, Method, Offer, Request } from "../protocol.ts";
import { EngineProcess } from "./child.ts";
import { Deadlines, LATE } from "./deadlines.ts";
import type { Host } from "./host.ts";

/** The host gives a hook ten seconds. */
const PATIENCE_MS = 8000;
/** After this long a hook that has nothing else to do reads the answer itself, which stops the host's clock. */
const OWN_READS_AFTER_MS = 3000;
const MOST_STARTS = 4;
const USUAL_RUNTIMES = ["node", "bun"];

const NO_RUNTIME = "its engine did not start. It needs Node 22.19 or Bun: run `magic-context doctor`";

/** Setup names the one that it found. A version manager may have removed that since. */
async function runtimesOf(host: Host): Promise<string[]> {
  const chosen = await host
    .readFile(`${host.pluginFolder}/${RUNTIME_FILE}`)
    .then((text) => String(JSON.parse(text).path))
    .catch(() => undefined);
  return chosen ? [chosen, ...USUAL_RUNTIMES] : USUAL_RUNTIMES;
}

export class Link {
  /** That of `session.start`, whose calls outlive the hook. */
  #host: Host;
  #opening: Request<"open">;
  #onOffer: (offer: Offer | null) => Promise<void>;
  #process: EngineProcess | undefined;
  #deadlines: Deadlines;
  #starts = 0;
  /** An answer is overdue. Until it comes, nothing else waits for the engine. */
  #isLate = false;
  #hasTold = false;

  constructor(host: Host, opening: Request<"open">, onOffer: (offer: Offer | null) => Promise<void>) {
    this.#host = host;
    this.#deadlines = new Deadlines(host);
    this.#opening = opening;
    this.#onOffer = onOffer;
  }

  get isUp(): boolean {
    return this.#process?.isRunning === true;
  }

  /** Starts the engine unless it runs, is turned off, or has ended too often. */
  async start(): Promise<void> {
    if (this.isUp || this.#isLate || this.#starts >= MOST_STARTS) return;
    if (this.#process) this.#tell("its engine has stopped");
    this.#starts++;
    await this.#inTime(this.#open());
  }

  /** An engine serves one folder, on that folder's settings. The next catches up from the transcript. */
  async moveTo(directory: string): Promise<void> {
    this.#opening = { ...this.#opening, directory };
    this.#process?.end();
    this.#process = undefined;
    this.#starts = 0;
    await this.start();
  }

  /** For what the host's turn waits for. */
  async ask<Name extends Method>(name: Name, request: Request<Name>): Promise<Answer<Name> | undefined> {
    if (!this.#process || this.#isLate) return undefined;
    return this.#inTime(this.#request(this.#process, name, request));
  }

  /** For a tool or a command, which may take minutes. `host` is that of the hook that waits. */
  async run<Name extends Method>(host: Host, name: Name, request: Request<Name>): Promise<Answer<Name> | undefined> {
    const process = this.#process;
    if (!process || this.#isLate) return undefined;
    let isAnswered = false;
    const answer = this.#request(process, name, request).finally(() => {
      isAnswered = true;
    });
    await this.#deadlines.within(OWN_READS_AFTER_MS, answer);
    while (!isAnswered) await Promise.race([answer, process.readOnce(host)]);
    return answer;
  }

  async #open(): Promise<void> {
    for (const runtime of await runtimesOf(this.#host)) {
      const process = await EngineProcess.start(this.#host, runtime).catch(() => undefined);
      const offer: Answer<"open"> | undefined = await process?.peer
        .request("open", this.#opening)
        .then(undefined, () => undefined);
      if (offer) {
        await this.#onOffer(offer);
        this.#process = process;
        return;
      }
      process?.end();
      if (offer === null) {
        this.#starts = MOST_STARTS;
        return this.#onOffer(null);
      }
    }
    this.#starts = MOST_STARTS;
    this.#tell(NO_RUNTIME);
  }

  async #request<Name extends Method>(
    process: EngineProcess,
    name: Name,
    request: Request<Name>,
  ): Promise<Answer<Name> | undefined> {
    try {
      if (process.isRunning) return await process.peer.request(name, request);
    } catch {
      // The engine logs its own errors.
    }
    this.#tell(process.isRunning ? "its engine has logged an error" : "its engine has stopped");
    return undefined;
  }

  async #inTime<T>(work: Promise<T>): Promise<T | undefined> {
    const answer = await this.#deadlines.within(PATIENCE_MS, work);
    if (answer !== LATE) return answer;
    this.#isLate = true;
    this.#tell("its engine does not answer");
    void work.finally(() => {
      this.#isLate = false;
    });
    return undefined;
  }

  #tell(problem: string): void {
    if (this.#hasTold) return;
    this.#hasTold = true;
    this.#host.showStatus(undefined);
    this.#host.tell(`Claude Code goes on without Magic Context for now: ${problem}.`);
  }
}
