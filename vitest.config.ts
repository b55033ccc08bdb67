import { availableParallelism } from "node:os";
import { configDefaults, defineConfig } from "vitest/config";
import { programTags, skippedTestsReporter } from "./packages/testkit/src/programs/skipping.ts";

const HOST_TESTS = "packages/**/*.host.test.ts";

export default defineConfig({
  test: {
    // Vitest would leave a small machine one worker, but host tests spend much of their time waiting.
    maxWorkers: Math.max(2, Math.floor(availableParallelism() / 2)),
    reporters: [...configDefaults.reporters, skippedTestsReporter],
    projects: [
      {
        test: {
          name: "unit",
          include: ["packages/**/*.test.ts"],
          exclude: [HOST_TESTS, "**/node_modules/**"],
          testTimeout: 60_000,
        },
      },
      {
        test: { name: "hosts", include: [HOST_TESTS], tags: programTags(), testTimeout: 180_000, hookTimeout: 180_000 },
      },
    ],
  },
});
