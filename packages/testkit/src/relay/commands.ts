/** What the players of the user, the agent and the background models can do. Each command returns what to print. */
import { InputError, messageOf } from "@magic-context/core/display";
import { waitFor } from "../hosts/base.ts";
import type { HostDriver } from "../hosts/driver.ts";
import type { Relay } from "./relay.ts";
import { parseReply, REPLY_FORM } from "./reply.ts";

export const USAGE = `The user:
  say TEXT           Sends a prompt, and prints the model's request.
  ask TEXT           The same when another plays the agent: prints its last words once the turn has ended.
  wait               Waits on for those words.
  command NAME ARGS  Runs a slash command.
  abort              Interrupts the turn.
  new                Opens a new session.
  restart            Restarts the host, on the same session.
  stop               Ends the host and the relay.
The agent:
  reply JSON         Sends ${REPLY_FORM}, and prints the next request.
                     A reply without calls ends the turn.
  next               Waits for a request, and prints what is new in it.
  show               Prints the waiting request whole.
  more               Prints the next page of a long request.
The historian and other background models:
  background         Waits for a background request, and prints it.
  background-more    Prints its next page.
  answer TEXT        Sends plain text as its reply, and prints the next one if one is waiting.
TEXT and JSON are read from standard input if they are left out.`;

/** No command waits longer, since some agents' shells end a command after two minutes. */
const PATIENCE_MS = 100_000;

const until = (condition: () => boolean): Promise<boolean> => waitFor(condition, PATIENCE_MS).catch(() => false);

export class Commands {
  /** Set once the user has stopped the host. */
  isStopped = false;
  #relay: Relay;
  #host: HostDriver;
  /** A prompt or a slash command is under way. */
  #isBusy = false;

  constructor(relay: Relay, host: HostDriver) {
    this.#relay = relay;
    this.#host = host;
  }

  #byName: Record<string, (input: string) => string | Promise<string>> = {
    help: () => USAGE,
    say: (text) => {
      this.#prompt(text);
      return this.#nextStep();
    },
    ask: (text) => {
      this.#prompt(text);
      return this.#endOfTurn();
    },
    wait: () => this.#endOfTurn(),
    command: (line) => {
      const [, name, args] = /^\/?(\S+)\s*(.*)$/s.exec(line.trim()) ?? [];
      if (!name) throw new InputError("Name a slash command, such as ctx-status.");
      this.#begin(() => this.#host.command(name, args).then(() => this.#host.idle()));
      return this.#nextStep();
    },
    abort: async () => {
      await this.#host.abort();
      await until(() => !this.#isBusy);
      // OpenCode closes the request's connection only later.
      this.#relay.agent.clear();
      return this.#nextStep();
    },
    new: async () => {
      this.#refuseIfBusy();
      this.#relay.startAfresh();
      return `══ New session ${await this.#host.newSession()}.`;
    },
    restart: async () => {
      this.#refuseIfBusy();
      await this.#host.stop();
      await this.#host.start();
      return "══ The host has restarted.";
    },
    stop: async () => {
      if (this.#isBusy) await this.#host.abort().catch(() => {});
      await this.#host.stop().catch((error) => this.#host.errors.push(messageOf(error)));
      this.isStopped = true;
      return "══ Stopped.";
    },
    reply: (json) => {
      const question = this.#relay.agent.current();
      question.settle(parseReply(json, question.toolNames));
      return this.#nextStep();
    },
    next: () => this.#nextStep({ waitsForUser: true }),
    show: () => this.#relay.agent.show("whole"),
    more: () => this.#relay.agent.more(),
    background: async () => {
      await until(() => this.#relay.background.length > 0 || this.isStopped);
      return this.#nextInBackground();
    },
    "background-more": () => this.#relay.background.more(),
    answer: (text) => {
      if (!text.trim()) throw new InputError("The answer is empty. Nothing was sent.");
      this.#relay.background.current().settle({ text });
      return `══ Sent.\n${this.#nextInBackground()}`;
    },
  };

  async run(name: string, input: string): Promise<string> {
    const command = Object.hasOwn(this.#byName, name) && this.#byName[name];
    if (!command) throw new InputError(`There is no command "${name}".\n${USAGE}`);
    return command(input);
  }

  #prompt(text: string): void {
    if (!text.trim()) throw new InputError("The prompt is empty.");
    this.#begin(() => this.#host.prompt(text.trim()));
  }

  #begin(action: () => Promise<void>): void {
    this.#refuseIfBusy();
    this.#isBusy = true;
    action()
      .catch((error) => this.#host.errors.push(messageOf(error)))
      .finally(() => {
        this.#isBusy = false;
      });
  }

  #refuseIfBusy(): void {
    if (this.#isBusy) throw new InputError("A turn is under way. End it with a reply without calls, or run `abort`.");
  }

  async #nextStep({ waitsForUser = false } = {}): Promise<string> {
    const { agent } = this.#relay;
    await until(() => agent.length > 0 || this.isStopped || !(this.#isBusy || waitsForUser));
    if (this.isStopped) return "══ Stopped.";
    if (agent.length > 0) return agent.show("news");
    return this.#withNotices(this.#isBusy ? "══ The host is still at work. Run `next`." : "══ It is the user's turn.");
  }

  async #endOfTurn(): Promise<string> {
    const hasEnded = await until(() => !this.#isBusy);
    return this.#withNotices(hasEnded ? this.#relay.lastWords : "══ The agent is still at work. Run `wait`.");
  }

  #nextInBackground(): string {
    const { background } = this.#relay;
    if (this.isStopped) return "══ Stopped.";
    return background.length > 0 ? background.show("whole") : "══ No background request is waiting.";
  }

  /** What the host shows only to the user is kept until the agent has no request to read. */
  #withNotices(text: string): string {
    const notices = this.#host.notices.splice(0).map((notice) => `══ Notice to the user:\n${notice}`);
    const errors = this.#host.errors.splice(0).map((error) => `══ Error of the host: ${error}`);
    const waiting = this.#relay.background.length;
    const reminder = waiting ? [`══ Background requests waiting: ${waiting}.`] : [];
    return [...notices, ...errors, ...reminder, text].join("\n");
  }
}
