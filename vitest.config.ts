import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const HOST_TESTS = "packages/**/*.host.test.ts";

export default defineConfig({
  test: {
    // Vitest would leave a small machine one worker, but host tests spend much of their time waiting.
    maxWorkers: Math.max(2, Math.floor(availableParallelism() / 2)),
    projects: [
      {
        test: {
          name: "unit",
          include: ["packages/**/*.test.ts"],
          exclude: [HOST_TESTS, "**/node_modules/**"],
          testTimeout: 60_000,
        },
      },
      { test: { name: "hosts", include: [HOST_TESTS], testTimeout: 180_000, hookTimeout: 180_000 } },
    ],
  },
});
