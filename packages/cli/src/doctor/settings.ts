import { editJsoncFile } from "@magic-context/core/config/edit";
import { type LoadedSettings, readJsonc, upgradeSpellings } from "@magic-context/core/config/load";
import type { Settings } from "@magic-context/core/config/schema";
import { checkEmbedding } from "@magic-context/core/embedding/embedder";
import { discardModels, findRuntime, installRuntime } from "@magic-context/core/embedding/runtime";
import type { Finding } from "./finding.ts";

function checkSpellings(path: string): Finding[] {
  const file = readJsonc(path);
  const { edits } = upgradeSpellings(file?.value ?? {});
  if (file?.error || edits.length === 0) return [];
  const keys = edits.filter(({ value }) => value === undefined).map((edit) => edit.path.join("."));
  const repair = (): string => {
    editJsoncFile(path, edits);
    return `Rewrote the old spellings in ${path}`;
  };
  return [{ check: "settings", level: "warning", text: `${path} has old spellings: ${keys.join(", ")}.`, repair }];
}

/** Takes what each host would load. The files that they share are reported once. */
export function checkSettings(loaded: readonly LoadedSettings[]): Finding[] {
  const check = "settings";
  const files = [...new Set(loaded.flatMap((own) => own.files))];
  // The loader's warnings of old spellings point at this command.
  const warnings = new Set(loaded.flatMap((own) => own.warnings).filter((text) => !text.includes("doctor --force")));
  const fix = "Correct the file. CONFIGURATION.md lists every setting.";
  const findings = [...warnings].map((text): Finding => ({ check, level: "warning", text, fix }));
  findings.push(...files.flatMap(checkSpellings));
  if (loaded.some(({ settings }) => !settings.enabled)) {
    const level = loaded.some(({ settings }) => settings.enabled) ? "warning" : "error";
    const text = '"enabled" is false, so the plugin does nothing.';
    findings.push({ check, level, text, fix: `Remove that key from one of ${files.join(", ")}` });
  }
  return findings.length > 0 ? findings : [{ check, level: "ok", text: files.join(", ") || "The defaults." }];
}

export async function checkEmbedder(embedding: Settings["embedding"]): Promise<Finding[]> {
  const check = "embedding";
  const isLocal = embedding.provider === "local";
  if (isLocal && !findRuntime()) {
    const text = "The embedding runtime is not installed, so search goes by keywords.";
    return [{ check, level: "note", text, fix: "Run `magic-context setup` to install it." }];
  }
  const { ok, text } = await checkEmbedding(embedding);
  if (ok) return [{ check, level: "ok", text }];
  const repair = async (): Promise<string> => {
    await discardModels();
    if ((await checkEmbedding(embedding)).ok) return "Fetched the embedding model again.";
    await installRuntime(() => {});
    return "Installed the embedding runtime again.";
  };
  const fix = "Until then, search goes by keywords.";
  return [{ check, level: "warning", text, fix, repair: isLocal ? repair : undefined }];
}
