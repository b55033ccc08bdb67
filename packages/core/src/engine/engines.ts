import { createLog } from "../basics/log.ts";
import { loadSettings } from "../config/load.ts";
import type { Env, HostName } from "../config/paths.ts";
import { logPath, storePath } from "../config/paths.ts";
import type { Settings } from "../config/schema.ts";
import type { Notice, ServiceOptions } from "../services.ts";
import type { FeatureMaker } from "../session/feature.ts";
import { Store } from "../store/store.ts";
import { Engine } from "./engine.ts";
import type { SessionList } from "./missing.ts";

/** What an adapter gives the engines. */
export interface Host extends Pick<ServiceOptions, "models" | "hostTools" | "notify"> {
  name: HostName;
  sessionList?: SessionList;
  /** Turns off what the host cannot do, such as background calls without a model. */
  limitSettings?(settings: Settings): Settings;
}

/** The whole product in one process, on the user's settings and store: an engine for each folder, and one store. */
export class Engines {
  #host: Host;
  #env: Env;
  #features: readonly FeatureMaker[];
  #engines = new Map<string, Engine | undefined>();
  #store: Store | undefined;
  #problems = new Set<string>();

  constructor(host: Host, features: readonly FeatureMaker[], env: Env) {
    this.#host = host;
    this.#features = features;
    this.#env = env;
  }

  /** Undefined where the folder's settings turn us off. */
  for(directory: string): Engine | undefined {
    if (!this.#engines.has(directory)) this.#engines.set(directory, this.#start(directory));
    return this.#engines.get(directory);
  }

  /** Ends all work, and writes what is queued. Never rejects. Asking for an engine afterwards reads the settings anew. */
  async close(): Promise<void> {
    const engines = [...this.#engines.values()].filter((engine) => engine !== undefined);
    const store = this.#store;
    this.#engines.clear();
    this.#store = undefined;
    await Promise.allSettled(engines.map((engine) => engine.close()));
    engines[0]?.guarded("closing the store", () => store?.close());
  }

  #start(directory: string): Engine | undefined {
    const { name, models, hostTools, sessionList } = this.#host;
    const { settings, warnings } = loadSettings({ host: name, projectDir: directory, env: this.#env });
    if (!settings.enabled) return undefined;
    const log = createLog(logPath(this.#env));
    const notify = (notice: Notice): void => this.#host.notify(notice);
    const onProblem = (text: string): void => {
      if (this.#problems.has(text)) return;
      this.#problems.add(text);
      log.warn(text);
      notify({ level: "warning", text });
    };
    this.#store ??= new Store(storePath(this.#env), { sqlite: settings.sqlite, onProblem });
    const features = this.#features;
    const engine = new Engine({
      host: name,
      directory,
      store: this.#store,
      settings: this.#host.limitSettings?.(settings) ?? settings,
      models,
      hostTools,
      notify,
      log,
      features,
      sessionList,
    });
    if (warnings.length > 0) engine.notify({ level: "warning", text: warnings.join("\n") });
    return engine;
  }
}
