import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Engine, Model, Session, SessionInfo } from "@magic-context/core";
import { branchOf, placedKeyOf, readBranch } from "./branch.ts";
import { describeModel, idOf } from "./models.ts";
import type { Seat } from "./seat.ts";
import { fileOf } from "./session-files.ts";

/** One open session of Pi, as the engine sees it. */
export class Conversation {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly engine: Engine;
  #id: string;
  #isOpen = true;

  constructor({ id, pi, ctx }: Seat, engine: Engine) {
    this.#id = id;
    this.pi = pi;
    this.ctx = ctx;
    this.engine = engine;
    pi.on("session_shutdown", () => {
      this.#isOpen = false;
    });
  }

  /** `pi.on`, guarded: Pi shows the user an error that a handler throws, and refuses a tool call for one. */
  readonly on = ((name: "input", handle: (event: unknown) => undefined) =>
    this.pi.on(name, (event) =>
      this.#isOpen ? this.engine.guardedAsync(`handling ${name}`, () => handle(event)) : undefined,
    )) as ExtensionAPI["on"];

  get isOpen(): boolean {
    return this.#isOpen;
  }

  get info(): SessionInfo {
    const createdAt = Date.parse(this.ctx.sessionManager.getHeader()?.timestamp ?? "") || undefined;
    const { model } = this.ctx;
    return { id: this.#id, keptIn: fileOf(this.ctx), createdAt, modelId: model && idOf(model) };
  }

  get model(): Model {
    const { model } = this.ctx;
    if (!model) throw new Error("Pi has no model selected.");
    // A virtual model has the window of the model that it last routed to.
    const routedWindow = model.api === "pi-virtual" && this.ctx.getContextUsage()?.contextWindow;
    return describeModel({ ...model, contextWindow: routedWindow || model.contextWindow });
  }

  session(): Promise<Session> {
    return this.engine.session(this.info);
  }

  /** Brings the history up to Pi's current branch, between requests. */
  async catchUp(): Promise<Session> {
    const session = await this.engine.session({ ...this.info, title: this.pi.getSessionName() });
    const newestKey = session.view.history.newest?.row.key ?? "";
    const news = branchOf(this.ctx, (entry) => placedKeyOf(entry) === newestKey);
    const whole = !news[0]?.parentId;
    if (!session.observe(readBranch(news), { whole })) session.observe(readBranch(branchOf(this.ctx)), { whole: true });
    return session;
  }
}
