/** What every adapter must do, tried on the real host. A host's test file calls `describeContract` and no more. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, describe } from "vitest";
import type { HostName } from "../hosts/driver.ts";
import { branchCases } from "./branches.ts";
import { adoptionCases, compactionCases } from "./compaction.ts";
import { extensionCases } from "./extensions.ts";
import { foldingCases } from "./folding.ts";
import { formatCases } from "./formats.ts";
import { faultCases, guardCases } from "./guards.ts";
import { providerCases } from "./providers.ts";
import { folderCases, sessionCases } from "./sessions.ts";
import { packageOf, Stage } from "./stage.ts";

export function buildPlugin(name: HostName): void {
  execFileSync("bun", [join(import.meta.dirname, "../../../../scripts/build.ts"), packageOf(name)]);
}

export function describeContract(name: HostName): void {
  const stage = new Stage(name);
  beforeAll(() => buildPlugin(name));

  describe(`${name}, in one process`, () => {
    stage.share();
    for (const cases of [foldingCases, guardCases, branchCases, compactionCases, sessionCases]) cases(stage);
  });

  describe(`${name}, set up for each case`, () => {
    for (const cases of [adoptionCases, folderCases, extensionCases, faultCases, formatCases, providerCases])
      cases(stage);
  });
}
