import { checkEmbedding, discardModels, findRuntime, installRuntime } from "@magic-context/core/search";
import type { LoadedSettings, Settings } from "@magic-context/core/settings";
import { editJsoncFile, readJsonc, upgradeSpellings } from "@magic-context/core/settings";
import { type Finding, failure, note, ok, warning } from "./finding.ts";

function checkSpellings(path: string): Finding | [] {
  const file = readJsonc(path);
  const { edits } = upgradeSpellings(file?.value ?? {});
  if (file?.error || edits.length === 0) return [];
  const keys = new Set(edits.map((edit) => edit.path[0]));
  return warning("settings", `${path} has old spellings in ${[...keys].join(", ")}.`, () => {
    editJsoncFile(path, edits);
    return `Rewrote the old spellings in ${path}`;
  });
}

/** Takes what each host would load. The files that they share are reported once. */
export function checkSettings(loaded: readonly LoadedSettings[]): Finding[] {
  const files = [...new Set(loaded.flatMap((own) => own.files))];
  const findings = [...new Set(loaded.flatMap((own) => own.warnings))]
    // The loader's warnings of old spellings point at this command.
    .filter((text) => !text.includes("doctor --force"))
    .map((text) => warning("settings", text, "Correct the file. CONFIGURATION.md lists every setting."))
    .concat(files.flatMap(checkSpellings));
  const off = loaded.filter(({ settings }) => !settings.enabled);
  if (off.length > 0) {
    const [text, fix] = [
      '"enabled" is false, so the plugin does nothing.',
      `Remove it from one of ${files.join(", ")}`,
    ];
    findings.push((off.length < loaded.length ? warning : failure)("settings", text, fix));
  }
  return findings.length > 0 ? findings : [ok("settings", files.join(", ") || "The defaults.")];
}

export async function checkEmbedder(embedding: Settings["embedding"]): Promise<Finding[]> {
  const isLocal = embedding.provider === "local";
  if (isLocal && !findRuntime()) {
    const text = "The embedding runtime is not installed, so search goes by keywords.";
    return [note("embedding", text, "Run `magic-context setup` to install it.")];
  }
  const { ok: works, text } = await checkEmbedding(embedding);
  if (works) return [ok("embedding", text)];
  const repair = async (): Promise<string> => {
    await discardModels();
    if ((await checkEmbedding(embedding)).ok) return "Fetched the embedding model again.";
    await installRuntime(() => {});
    return "Installed the embedding runtime again.";
  };
  return [warning("embedding", text, isLocal ? repair : 'Check that server, and the "embedding" settings.')];
}
