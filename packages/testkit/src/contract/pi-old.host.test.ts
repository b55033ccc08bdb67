import { describeContract } from "./suite.ts";

describeContract("pi-old");
