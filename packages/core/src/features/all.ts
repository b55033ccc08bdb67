import type { EngineOptions } from "../engine/engine.ts";
import { contextFeature } from "./context.ts";
import { searchFeature } from "./search.ts";
import { statusFeature } from "./status.ts";

/** In the order of their guidance and of their claims on a budget. */
export const FEATURES: EngineOptions["features"] = [contextFeature, searchFeature, statusFeature];
