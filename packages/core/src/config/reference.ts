import * as z from "zod/mini";
import { settingsSchema } from "./schema.ts";
import { SETTING_INFO } from "./setting.ts";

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
