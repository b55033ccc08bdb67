import type { Log } from "@magic-context/core/engine";

export const SILENT_LOG: Log = { info() {}, warn() {}, error() {} };
