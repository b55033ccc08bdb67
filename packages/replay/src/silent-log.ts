import type { Log } from "@magic-context/core/basics/log";

export const SILENT_LOG: Log = { info() {}, warn() {}, error() {} };
