// The parts of an engine, for a program that brings its own store, clock, files or features, as a replay does.

export type { Log } from "../basics/log.ts";
export { createLog } from "../basics/log.ts";
export type { EngineOptions } from "../engine/engine.ts";
export { Engine } from "../engine/engine.ts";
export { actionsOf } from "../exchanges/actions.ts";
export { FEATURES } from "../features/all.ts";
export type { Files, FileText, Found } from "../files/port.ts";
export { fileText, nameOf } from "../files/port.ts";
export { within } from "../files/project-file.ts";
export { ratesOf } from "../providers/rates.ts";
