import { isUtf8 } from "node:buffer";
import { closeSync, openSync, readdirSync, readFileSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { InputError } from "@magic-context/core/display";

/** The given files, and those under the given folders whose path within them matches. */
export function filesAt(paths: readonly string[], wanted: RegExp, what: string): string[] {
  return paths.flatMap((path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) throw new InputError(`${path} does not exist. Give the path of ${what}.`);
    if (!stats.isDirectory()) return path;
    const names = readdirSync(path, { recursive: true, encoding: "utf8" }).filter((name) => wanted.test(name));
    if (names.length === 0) throw new InputError(`Found none of ${what} in ${path}.`);
    return names.sort().map((name) => join(path, name));
  });
}

const FORMATS = {
  empty: [/^\s*$/, "it is empty."],
  gzip: [/^\p{Cc}\uFFFD\p{Cc}/u, "it is compressed. Unpack it first."],
  sqlite: [/^SQLite format 3/, "it is a SQLite database. For OpenCode's, use --from opencode."],
  export: [/^\s*\{\s*"(?:info|messages)"/, "it looks like an export from OpenCode. Use --from opencode."],
  pi: [/^\s*\{\s*"type":\s*"session"/, "it is a Pi session. Use --from pi."],
  codex: [
    /^\s*\{\s*"(?:timestamp":.*"session_meta"|type":\s*"session_meta"|id":\s*"[\da-f-]{36}",\s*"timestamp")|^\(\uFFFD\/\uFFFD/u,
    "it is a Codex transcript. Use --from codex.",
  ],
} as const;

type TextEncoding = ConstructorParameters<typeof TextDecoder>[0];

/** Windows PowerShell writes UTF-16 where output is sent to a file. */
function encodingOf([first, second]: Uint8Array): TextEncoding {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

/** Unpacked, if it is compressed. */
export function readAsUtf8(file: string): { bytes: Buffer; problems: string[] } {
  const bytes = formatOf(file).format === "gzip" ? gunzipSync(readFileSync(file)) : readFileSync(file);
  const encoding = encodingOf(bytes);
  if (encoding !== "utf-8") return { bytes: Buffer.from(new TextDecoder(encoding).decode(bytes)), problems: [] };
  return { bytes, problems: isUtf8(bytes) ? [] : ["some of its characters are not in UTF-8, and were replaced"] };
}

/** What a file is by its first bytes, and what to say if that is not what was expected. */
export function formatOf(file: string): { format?: string; complaint?: string } {
  const descriptor = openSync(file, "r");
  const bytes = new Uint8Array(128);
  const length = readSync(descriptor, bytes);
  const start = new TextDecoder(encodingOf(bytes)).decode(bytes.subarray(0, length));
  closeSync(descriptor);
  const [format, found] = Object.entries(FORMATS).find(([, [signature]]) => signature.test(start)) ?? [];
  return { format, complaint: found?.[1] };
}
