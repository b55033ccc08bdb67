import { beforeEach } from "vitest";
import { describeContract } from "./suite.ts";

/** The rest take over a minute, and lean on the engine more than on its adapter. They run only when asked for. */
const USUAL_CASES = [
  /keeps a long session small|extends the same bytes|gives a folded result back|bad arguments|a command's output/,
  /prompt of \/ctx-aug|300 KB paste|model echoes|copied placeholder|user aborts|a fork inherit/,
  /the host's own compaction|manages a subagent|prefix-bound/,
];

beforeEach(({ task, skip }) => {
  const isUsual = USUAL_CASES.some((title) => title.test(task.name));
  skip(!isUsual && !process.env.FULL_CONTRACT, "set FULL_CONTRACT=1 to run it");
});

describeContract("claude-code");
