import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import {
  type Completion,
  type CompletionRequest,
  type Engine,
  type Host,
  type Notice,
  startEngine,
} from "@magic-context/core";
import { textOf } from "./dialect.ts";
import { ask, describeModel, findModel } from "./models.ts";

/** A session that Pi has open. Once it has closed, any use of `pi` or `ctx` throws. */
export interface Seat {
  id: string;
  pi: ExtensionAPI;
  ctx: ExtensionContext;
}

/** Without an interface Pi drops notifications, and keeps standard output for the model's reply. */
export function show(ctx: ExtensionContext, { text, level }: Notice): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else process.stderr.write(`${text}\n`);
}

/** What outlives a switch of session: the engines, whose jobs go on through whichever session is open. */
class Runtime {
  #seats: Seat[] = [];
  #seated = Promise.withResolvers<Seat>();
  #engines = new Map<string, Engine | undefined>();
  #unsaved = new Map<string, Engine>();
  #host: Host = {
    name: "pi",
    models: {
      find: async (id) => {
        const model = findModel((await this.#seatFor()).ctx.modelRegistry, id);
        return model && describeModel(model);
      },
      complete: (request) => this.#complete(request),
    },
    notify: (notice) => {
      this.#seatFor(notice.sessionId)
        .then(({ ctx }) => show(ctx, { ...notice, text: `Magic Context: ${notice.text}` }))
        .catch(() => {});
    },
  };

  /** Undefined where the settings turn us off. */
  enter(seat: Seat): Engine | undefined {
    const { cwd, sessionManager } = seat.ctx;
    this.#seats.push(seat);
    this.#seated.resolve(seat);
    this.#seated = Promise.withResolvers();
    if (!this.#engines.has(cwd)) this.#engines.set(cwd, startEngine(this.#host, cwd));
    const engine = this.#engines.get(cwd);
    if (engine && !sessionManager.getSessionFile()) this.#unsaved.set(seat.id, engine);
    return engine;
  }

  /** With `closing`, the last to leave ends all work. */
  async leave(pi: ExtensionAPI, closing: boolean): Promise<void> {
    this.#seats = this.#seats.filter((seat) => seat.pi !== pi);
    if (!closing || this.#seats.length > 0) return;
    const [engines, unsaved] = [this.#engines, this.#unsaved];
    this.#engines = new Map();
    this.#unsaved = new Map();
    // What Pi was told not to keep (--no-session), we do not keep either.
    const deleted = Promise.allSettled([...unsaved].map(([id, engine]) => engine.deleteSession(id)));
    await Promise.allSettled([deleted, ...[...engines.values()].map((engine) => engine?.close())]);
  }

  /** In the middle of a switch there is none, for a moment. */
  async #seatFor(sessionId?: string): Promise<Seat> {
    return this.#seats.find(({ id }) => id === sessionId) ?? this.#seats[0] ?? this.#seated.promise;
  }

  async #complete(request: CompletionRequest): Promise<Completion> {
    const reply = await ask((await this.#seatFor(request.sessionId)).ctx.modelRegistry, request);
    const { provider, model, usage, stopReason } = reply;
    if (stopReason === "error" || stopReason === "aborted") throw new Error(reply.errorMessage ?? stopReason);
    const payer = this.#seats.find(({ id }) => id === request.sessionId);
    payer?.pi.appendUsage?.({ kind: "magic-context", note: request.agent, provider, model, usage });
    const { input, cacheRead, cacheWrite, output } = usage;
    return {
      text: textOf(reply.content),
      cutOff: stopReason === "length",
      usage: { input, cacheRead, cacheWrite, output },
    };
  }
}

const KEY = Symbol.for("magic-context.pi");
const globals = globalThis as { [KEY]?: Runtime };

/** Global, since Pi may evaluate this module anew for each session. */
export function sharedRuntime(): Runtime {
  globals[KEY] ??= new Runtime();
  return globals[KEY];
}
