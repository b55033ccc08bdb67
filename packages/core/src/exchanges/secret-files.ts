// What a session has read from a secrets file, or written to one, stays in that session.
// One process indexes every host's sessions, so a call is read by its form here, not by its host's table of tools.

import { Entry } from "../conversation/entry.ts";
import type { HostTools } from "../conversation/host-tools.ts";
import { answeredAmong, type Message, type ToolCall } from "../conversation/message.ts";
import { isSecretsFile } from "../secrets/files.ts";
import { valuesIn, withoutValues } from "../secrets/known-values.ts";
import { REDACTED } from "../secrets/mark.ts";
import { readCallsBefore } from "../store/documents.ts";
import type { Database } from "../store/driver.ts";
import { readSecretValues } from "../store/marks.ts";
import { readStoredPath, type StoredPath } from "../store/stored-path.ts";
import { filesShownBy } from "./shell.ts";
import { filesInPatch } from "./tool-forms.ts";

export const WITHHELD = `${REDACTED} (the text of a secrets file stays in its own session)`;

const PATH_ARGUMENT = /^(?:path|file|file_?path|file_?name|include|glob)$/i;
const PATCH_ARGUMENT = /^(?:patch|patchText|input)$/;
const ONLY_LISTS = /^(?:ls|list|glob|find)/i;
const REDIRECTED_TO = /(?:>|\btee(?: -a)?) *["']?([^\s"';&|<>]+)/g;
const PRINTS_STORED_SECRET =
  /\b(?:kubectl .{0,80}?get secrets?\b.{0,200}?(?:-o|--output)|aws .{0,80}?(?:get-secret-value|--with-decryption)|gcloud secrets versions access|az keyvault secret show|vault (?:kv get|read)|op read|gh auth token|sops (?:-d|--decrypt|decrypt))/;
/** How hosts report a command that the user ran, and a file that the user mentioned. Its text follows. */
const USERS_COMMAND = /^\$ (.+)\n/;
const MENTIONED_FILE = /^Called the Read tool with the following input: \{.*?"filePath":"([^"]+)".*\n/gm;

const textsNamed = ({ input }: ToolCall, names: RegExp): string[] =>
  Object.entries(Object(input)).flatMap(([name, value]) =>
    names.test(name) && typeof value === "string" ? value : [],
  );

const groupsIn = (texts: readonly string[], pattern: RegExp): string[] =>
  texts.flatMap((text) => [...text.matchAll(pattern)].map(([, group = ""]) => group));

const commandsOf = (call: ToolCall): string[] => textsNamed(call, /^(?:command|cmd)$/);

const printsSecrets = (command: string): boolean =>
  PRINTS_STORED_SECRET.test(command) ||
  (command.split(/[\s"'<>;|&(),:=]+/).some(isSecretsFile) && filesShownBy(command).some(isSecretsFile));

/** What a script does with a file cannot be told, so any word of it counts. */
const wordsOfScript = (call: ToolCall): string[] =>
  textsNamed(call, /^script$/).flatMap((script) => script.split(/\\n|[\s"'`\\<>;|&(),:=]+/));

const namesSecretsFile = (call: ToolCall): boolean =>
  [
    ...textsNamed(call, PATH_ARGUMENT),
    ...textsNamed(call, PATCH_ARGUMENT).flatMap(filesInPatch),
    ...wordsOfScript(call),
  ].some(isSecretsFile);

export const showsSecretsFile = (call: ToolCall): boolean =>
  (namesSecretsFile(call) && !ONLY_LISTS.test(call.name)) || commandsOf(call).some(printsSecrets);

/** Its arguments may hold some of such a file's text. */
export const quotesSecretsFile = (call: ToolCall): boolean =>
  namesSecretsFile(call) || groupsIn(commandsOf(call), REDIRECTED_TO).some(isSecretsFile);

/** Where the text of a secrets file begins in a message. `call` is the one that it answers. */
function secretsStart({ role, foreign, text }: Message, call: ToolCall | undefined): number | undefined {
  if (role !== "user") return call && showsSecretsFile(call) ? 0 : undefined;
  const [lead, command = ""] = (foreign && USERS_COMMAND.exec(text)) || [];
  if (lead && printsSecrets(command)) return lead.length;
  const mention = text.matchAll(MENTIONED_FILE).find(([, path = ""]) => isSecretsFile(path));
  return mention && mention.index + mention[0].length;
}

/** A copy of a call's arguments with each text changed. */
export function mapTexts(value: unknown, change: (text: string, name: string) => string, name = ""): unknown {
  if (typeof value === "string") return change(value, name);
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change, name));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapTexts(item, change, key)]));
}

/** The values that a message brings from a secrets file, or puts into one. */
export function secretValuesIn(message: Message, call: ToolCall | undefined): string[] {
  const start = secretsStart(message, call);
  const texts = start === undefined ? [] : [message.text.slice(start)];
  for (const { input } of message.calls?.filter(quotesSecretsFile) ?? []) {
    mapTexts(input, (text, name) => {
      if (!PATH_ARGUMENT.test(name)) texts.push(text);
      return text;
    });
  }
  return texts.flatMap(valuesIn);
}

export function shareableCall(call: ToolCall, values: readonly string[]): ToolCall {
  const isWithheld = quotesSecretsFile(call);
  if (!isWithheld && values.length === 0) return call;
  const change = (text: string, name: string): string =>
    isWithheld && !PATH_ARGUMENT.test(name) ? REDACTED : withoutValues(text, values);
  return { ...call, input: mapTexts(call.input, change) };
}

/**
 * A message without the text of any secrets file, and without the `values` that its session knows from such files.
 * It must still be redacted. `call` is the one that it answers.
 */
export function shareable(message: Message, call: ToolCall | undefined, values: readonly string[]): Message {
  const start = secretsStart(message, call);
  const text = start === undefined ? message.text : message.text.slice(0, start) + WITHHELD;
  const calls = message.calls?.map((own) => shareableCall(own, values));
  return { ...message, text: withoutValues(text, values), calls };
}

/** The same for an entry in the store. */
function shareableEntry(db: Database, rootId: string, { row, message }: Entry): Message {
  const call = message.result && answeredAmong(readCallsBefore(db, row.parentId), message);
  return shareable(message, call, readSecretValues(db, rootId, row.tag));
}

/** A session's path as other sessions may read it. */
export function readShareablePath(
  db: Database,
  session: Parameters<typeof readStoredPath>[1],
  hostTools: HostTools,
): StoredPath {
  const path = readStoredPath(db, session, hostTools);
  const entries = (start: number, end: number): Entry[] => {
    const found = path
      .entries(start, end)
      .map((entry) => new Entry(entry.row, () => shareableEntry(db, session.rootId ?? "", entry), hostTools));
    for (const [index, entry] of found.entries()) entry.parent = found[index - 1];
    return found;
  };
  return { ...path, entries };
}
