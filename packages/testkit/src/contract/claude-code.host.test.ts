import { describeContract } from "./suite.ts";

describeContract("claude-code");
