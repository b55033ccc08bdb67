import {
  deleteUnsavedAfter,
  deleteUnsavedLeftovers,
  type Engine,
  type Host,
  ifInTime,
  startEngines,
} from "@magic-context/core";
import { PI_TOOLS } from "./host-tools.ts";
import { complete, describeModel, findModel } from "./models.ts";
import { blocksImages, type Seat, show } from "./seat.ts";
import { filesBeside } from "./session-files.ts";

const DELETION_WAIT_MS = 500;

/** What outlives a switch of session: the engines, whose jobs go on through whichever session is open. */
class Runtime {
  #seats: Seat[] = [];
  #seated = Promise.withResolvers<Seat>();
  #closing = Promise.withResolvers<void>();
  #deletions: Promise<void>[] = [];
  #host: Host = {
    name: "pi",
    hostTools: PI_TOOLS,
    sessionList: { read: () => filesBeside(this.#seats) },
    models: {
      find: async (id) => {
        const model = findModel((await this.#seatFor()).ctx.modelRegistry, id);
        return model && { ...describeModel(model), ...(this.#seats.some(blocksImages) && { reads: [] }) };
      },
      complete: async (request) => {
        const { ctx } = await this.#seatFor(request.sessionId);
        // Pi before 1.8 cannot add our spend to its session's totals.
        return complete(ctx.modelRegistry, request, (usage) =>
          this.#seatOf(request.sessionId)?.pi.appendUsage?.(usage),
        );
      },
    },
    notify: (notice) => {
      this.#seatFor(notice.sessionId)
        .then(({ ctx }) => show(ctx, { ...notice, text: `Magic Context: ${notice.text}` }))
        .catch(() => {});
    },
  };

  #engines = startEngines(this.#host);

  /** Undefined where the settings turn us off. */
  enter(seat: Seat): Engine | undefined {
    const { cwd, sessionManager } = seat.ctx;
    this.#seats.push(seat);
    this.#seated.resolve(seat);
    this.#seated = Promise.withResolvers();
    const engine = this.#engines.for(cwd);
    if (!engine) return undefined;
    engine.guarded("deleting unsaved sessions", () => deleteUnsavedLeftovers(engine));
    // Under --no-session Pi has no file.
    if (!sessionManager.getSessionFile())
      this.#deletions.push(deleteUnsavedAfter(engine, seat.id, this.#closing.promise));
    return engine;
  }

  /** With `closing`, the last to leave ends all work. */
  async leave(seat: Seat, closing: boolean): Promise<void> {
    this.#seats = this.#seats.filter((other) => other !== seat);
    if (!closing || this.#seats.length > 0) return;
    const engines = this.#engines;
    this.#engines = startEngines(this.#host);
    this.#closing.resolve();
    this.#closing = Promise.withResolvers();
    await ifInTime(DELETION_WAIT_MS, Promise.all(this.#deletions.splice(0)));
    await engines.close();
  }

  #seatOf(sessionId: string | undefined): Seat | undefined {
    return this.#seats.find(({ id }) => id === sessionId);
  }

  /** In the middle of a switch there is none, for a moment. */
  async #seatFor(sessionId?: string): Promise<Seat> {
    return this.#seatOf(sessionId) ?? this.#seats[0] ?? this.#seated.promise;
  }
}

const KEY = Symbol.for("magic-context.pi");
const globals = globalThis as { [KEY]?: Runtime };

/** Global, since Pi may evaluate this module anew for each session. */
export function sharedRuntime(): Runtime {
  globals[KEY] ??= new Runtime();
  return globals[KEY];
}
