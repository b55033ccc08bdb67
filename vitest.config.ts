import { defineConfig } from "vitest/config";

const HOST_TESTS = "packages/**/*.host.test.ts";

export default defineConfig({
  test: {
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
