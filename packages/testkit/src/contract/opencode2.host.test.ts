import { describeContract } from "./suite.ts";

describeContract("opencode2");
