import * as z from "zod/mini";
import { valueAt } from "./old-spellings.ts";
import { DEFAULT_SETTINGS, settingsSchema } from "./schema.ts";
import { listSettings, SETTING_INFO } from "./setting.ts";

/** The text of the JSON Schema that editors use to complete and check a settings file. */
export function settingsJsonSchema(): string {
  const schema = z.toJSONSchema(z.extend(settingsSchema, { $schema: z.optional(z.string()) }), {
    io: "input",
    target: "draft-7",
    override({ zodSchema, jsonSchema }) {
      const setting = SETTING_INFO.get(zodSchema);
      if (!setting) return;
      jsonSchema.description = setting.description;
      if (jsonSchema.pattern) jsonSchema.pattern += "|\\{(?:env|file):";
    },
  });
  return `${JSON.stringify({ title: "Magic Context settings", ...schema, allowTrailingCommas: true }, null, 2)}\n`;
}

/** The manual, with the table between its two markers written anew. */
export function withSettingsTable(manual: string): string {
  const rows = listSettings(settingsSchema.shape).map(([key, { description, takes, perModel, projectLimit }]) => {
    const fallback = valueAt(DEFAULT_SETTINGS, key.split("."));
    const cells = [
      `\`${key}\`${perModel ? " †" : ""}`,
      fallback === undefined ? "unset" : `\`${JSON.stringify(fallback).replaceAll(",", ", ")}\``,
      takes,
      projectLimit ? `${description} *A project's file ${projectLimit.rule}.*` : description,
    ];
    return `| ${cells.join(" | ")} |`;
  });
  const table = ["| Key | Default | Takes | Meaning |", "|---|---|---|---|", ...rows].join("\n");
  return manual.replace(/(?<=<!-- settings -->)[\s\S]*(?=<!-- \/settings -->)/, () => `\n${table}\n`);
}
