import { lintSource } from "@secretlint/core";
import { secretLintProfiler } from "@secretlint/profiler";
import { rules as presetRules } from "@secretlint/secretlint-rule-preset-recommend";

// The profiler keeps every mark for ever.
secretLintProfiler.setEnabled(false);

const rules = presetRules
  // That rule would let a "secretlint-disable" comment in the text switch redaction off.
  .filter((rule) => !rule.meta.id.endsWith("filter-comments"))
  .map((rule) => ({ id: rule.meta.id, rule, options: { enableIDScanRule: true } }));

export async function maskSecrets(content: string, mask: string): Promise<string> {
  const { messages } = await lintSource({
    source: { content, filePath: "text.txt", ext: ".txt", contentType: "text" },
    options: { config: { rules }, noPhysicFilePath: true },
  });
  let masked = "";
  let keptFrom = 0;
  for (const [start, end] of messages.map(({ range }) => range).sort((a, b) => a[0] - b[0])) {
    if (start >= keptFrom) masked += content.slice(keptFrom, start) + mask;
    keptFrom = Math.max(keptFrom, end);
  }
  return masked + content.slice(keptFrom);
}
