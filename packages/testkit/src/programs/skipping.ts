/** Skips the tests that are tagged with a missing program, and says so. Under CI they run, and so fail. */
import type { Reporter } from "vitest/node";
import { findProgram, missingMessage, PROGRAMS, type Program } from "./programs.ts";

const isSkipped = (program: Program): boolean => !process.env.CI && !findProgram(program);

export const programTags = (): { name: string; skip: boolean }[] =>
  PROGRAMS.map((program) => ({ name: program.name, skip: isSkipped(program) }));

export const skippedTestsReporter: Reporter = {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [...module.children.allTests("skipped")]);
    for (const program of PROGRAMS.filter(isSkipped)) {
      const tests = skipped.filter(({ tags }) => tags.includes(program.name));
      if (tests.length === 0) continue;
      const lines = tests.map(({ module, fullName }) => `  ${module.relativeModuleId} > ${fullName}`);
      console.warn([missingMessage(program), "These tests were skipped:", ...lines, ""].join("\n"));
    }
  },
};
