import { beforeEach } from "vitest";
import { describeContract } from "./suite.ts";

/** These cases lean most on the gateway. The others run only when asked for. */
const USUAL_CASES = /gives a folded result back|command's output|ctx-aug|copied placeholder|aborts|user deletes/;

beforeEach(({ task, skip }) => {
  skip(!USUAL_CASES.test(task.name) && !process.env.FULL_CONTRACT, "set FULL_CONTRACT=1 to run it");
});

describeContract("codex");
