/** It names where a secret is kept, and is none itself. */
const ONLY_PLACEHOLDER = /^\{(?:env|file):[^{}]+\}$/;

/** Whether a setting's value must never be shown. An address can carry a password or a key too. */
export function isSecret(key: string, value: unknown): boolean {
  if (value === undefined || (typeof value === "string" && ONLY_PLACEHOLDER.test(value))) return false;
  return key.endsWith("api_key") || (key.endsWith("endpoint") && /[@?]|[\w-]{24}/.test(JSON.stringify(value)));
}

/** As JSON, with an ellipsis for each secret. */
export const spellWithoutSecrets = (key: string, value: unknown): string | undefined =>
  JSON.stringify(value, (name, own) => (isSecret(name || key, own) ? "…" : own));
