import { readFileSync, writeFileSync } from "node:fs";
import { settingsJsonSchema } from "@magic-context/core/settings";
import { withSettingsTable } from "./settings-table.ts";

const manual = new URL("../../../../CONFIGURATION.md", import.meta.url);
writeFileSync(manual, withSettingsTable(readFileSync(manual, "utf8")));
writeFileSync(new URL("../../../../assets/magic-context.schema.json", import.meta.url), settingsJsonSchema());
