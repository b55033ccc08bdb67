import { describeContract } from "./suite.ts";

describeContract("lmstudio");
