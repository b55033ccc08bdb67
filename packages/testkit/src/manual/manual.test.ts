import { readFileSync } from "node:fs";
import { settingsJsonSchema } from "@magic-context/core/settings";
import { expect, it } from "vitest";
import { withSettingsTable } from "./settings-table.ts";

it("has a current schema and manual (npm run generate)", () => {
  const read = (path) => readFileSync(new URL(`../../../../${path}`, import.meta.url), "utf8");
  expect(read("assets/magic-context.schema.json")).toBe(settingsJsonSchema());
  expect(read("CONFIGURATION.md")).toBe(withSettingsTable(read("CONFIGURATION.md")));
});
