import { DEFAULT_SETTINGS, listSettings, settingsSchema, valueAt } from "@magic-context/core/settings";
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
