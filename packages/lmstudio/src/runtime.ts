import type { LMStudioClient } from "@lmstudio/sdk";
import type { Settings } from "@magic-context/core";
import {
  type Engine,
  type Engines,
  type Host,
  IdleGate,
  type Notice,
  type Session,
  startEngines,
} from "@magic-context/core";
import { LMSTUDIO_TOOLS } from "./host-tools.ts";
import { identifyChat, projectFolderOf } from "./identity.ts";
import { complete, describeSource, findLoaded, modelIdOf } from "./models.ts";
import { type Controller, say } from "./screen.ts";
import { GLOBAL_FORM } from "./settings.ts";
import type { Item } from "./transcript.ts";

/** A chat that the settings leave us on for. */
export interface ManagedChat {
  engine: Engine;
  session: Session;
}

/** What outlives one reply. */
export class Runtime {
  readonly gate: IdleGate = new IdleGate();
  #engines: Engines | undefined;
  /** Each engine's settings before the app's form was laid over them. */
  #fromFiles = new WeakMap<Engine, Settings>();
  /** The replies being written. Between them there is nowhere to show a notice. */
  #screens = new Map<Controller, string>();
  #notices: Notice[] = [];

  /** Undefined where the settings turn us off. Call `leave` when the reply has ended. */
  async enter(ctl: Controller, items: readonly Item[], modelId: string): Promise<ManagedChat | undefined> {
    const engine = this.#engineFor(ctl);
    if (!engine) return undefined;
    const chat = await identifyChat(ctl, engine, items);
    this.#screens.set(ctl, chat.id);
    this.#showNotices();
    return { engine, session: await engine.session({ ...chat, modelId }) };
  }

  leave(ctl: Controller): void {
    this.#screens.delete(ctl);
  }

  #engineFor(ctl: Controller): Engine | undefined {
    this.#engines ??= startEngines(this.#hostOn(ctl.client));
    const engine = this.#engines.for(projectFolderOf(ctl));
    if (!engine) return undefined;
    const fromFiles = this.#fromFiles.get(engine) ?? structuredClone(engine.settings);
    this.#fromFiles.set(engine, fromFiles);
    const form = ctl.getGlobalPluginConfig(GLOBAL_FORM);
    const historian = form.get("historianModel").trim();
    engine.settings.historian.model = historian ? modelIdOf(historian) : fromFiles.historian.model;
    engine.settings.execute_threshold_percentage =
      form.get("thresholdPercentage") || fromFiles.execute_threshold_percentage;
    return engine;
  }

  #hostOn(client: LMStudioClient): Host {
    return {
      name: "lmstudio",
      hostTools: LMSTUDIO_TOOLS,
      models: {
        gate: this.gate,
        find: (id) => findLoaded(client, id).then((model) => model && describeSource(model)),
        complete: (request) => complete(client, request),
      },
      notify: (notice) => {
        this.#notices.push(notice);
        this.#showNotices();
      },
    };
  }

  #showNotices(): void {
    this.#notices = this.#notices.filter(({ text, level, sessionId }) => {
      const [ctl] = [...this.#screens].find(([, id]) => id === (sessionId ?? id)) ?? [];
      if (ctl) say(ctl, text, level);
      return !ctl;
    });
  }
}
