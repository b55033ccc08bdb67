// What stands in for a model, a disk and a log when a session is played back, and the chart of the outcome.
export * from "./chart.ts";
export * from "./recorded-files.ts";
export * from "./silent-log.ts";
export * from "./stand-in.ts";
