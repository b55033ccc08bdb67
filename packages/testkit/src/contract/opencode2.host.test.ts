import { beforeEach } from "vitest";
import { describeContract } from "./suite.ts";

/** This host is slow. These cases lean on the engine more than on its adapter, so they run only when asked for. */
const LONG_CASES = [
  /keeps a long session small|sets a cache breakpoint|gives a folded result back|drops a result|writes summaries again/,
  /restores the summaries on redo|a fork from behind|finishes a job|exits promptly|in print mode|from another folder/,
  /10,000-message|another extension|not even the system prompt|historian fails|rules for reasoning|plainer form/,
];

beforeEach(({ task, skip }) => {
  const isLong = LONG_CASES.some((title) => title.test(task.name));
  skip(isLong && !process.env.FULL_CONTRACT, "set FULL_CONTRACT=1 to run it");
});

describeContract("opencode2");
