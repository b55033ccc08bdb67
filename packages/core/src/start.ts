import { type Env, trialDir } from "./config/paths.ts";
import { Engines, type Host } from "./engine/engines.ts";
import { FEATURES } from "./features/all.ts";
import { trialFeature } from "./features/trial/feature.ts";

/** The whole product, on the user's settings and store. It opens nothing until a folder's engine is asked for. */
export const startEngines = (host: Host, env: Env = process.env): Engines =>
  new Engines(host, trialDir(env) ? [...FEATURES, trialFeature] : FEATURES, env);
