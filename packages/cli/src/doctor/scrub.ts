import { REDACTED, redact } from "@magic-context/core/display";

/** What must not be published, beyond all that looks like a secret. */
export interface Personal {
  /** Keys that the settings resolve to, which need not look like keys. */
  secrets: string[];
  home: string;
  /** The user's and the machine's. */
  names: string[];
}

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

export async function scrub(text: string, { secrets, home, names }: Personal): Promise<string> {
  let clean = secrets.filter(Boolean).reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
  clean = redact(clean).replace(/(\bhttps?:\/\/[^\s?"]{1,300})\?[^\s"]+/g, `$1?${REDACTED}`);
  // A gateway may take its key as a step of the path.
  clean = clean.replace(/\bhttps?:\/\/[^\s"]+/g, (url) => url.replace(/(?<=\w\/)[\w-]{24,}/g, REDACTED));
  // A path may be spelt with either slash, with doubled backslashes as in JSON, or as a URL.
  for (const path of home.length > 1 ? [home, encodeURI(home.replaceAll("\\", "/"))] : []) {
    const parts = path.split(/[/\\]/).map(literal);
    clean = clean.replace(new RegExp(`${parts.join("[/\\\\]{1,2}")}(?![\\w-])`, "gi"), "~");
  }
  clean = clean
    .replace(/([/\\](?:home|Users)[/\\]{1,2})[^/\\\s"']+/g, "$1<user>")
    .replace(/\b[\w.+-]{1,64}@[a-z][\w-]*(?:\.[a-z]{2,})+\b/gi, "<email>");
  // A name such as "pi" or "node" is an everyday word here, and tells nothing of anyone.
  for (const name of names.filter((name) => name.length > 2 && !/^(?:node|root|user|test|localhost)$/i.test(name))) {
    clean = clean.replace(new RegExp(`(?<![\\p{L}\\p{N}])${literal(name)}(?![\\p{L}\\p{N}])`, "giu"), "<user>");
  }
  return clean;
}

/** An error from a provider or a parser may quote the conversation. Names, such as those of settings, stay. */
export const withoutQuotations = (line: string): string =>
  line
    .replace(/([{[])\s*\\?".*/, "$1…")
    .replace(/"[^"]*(?:"|$)|“[^”]*”|(?<!\w)'[^']*'(?!\w)/g, (quoted) =>
      /^.[\w./@:~\\-]{0,80}.$/.test(quoted) ? quoted : '"…"',
    );
