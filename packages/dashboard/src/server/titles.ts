import { opening } from "@magic-context/core/display";
import { type Database, readMessage, readStoredPath, type SessionLine } from "@magic-context/core/store";

const TITLE_CHARS = 120;
const ENTRIES_SEARCHED = 40;
/** "hi" and "go on" say nothing of a session. */
const LEAST_TELLING_CHARS = 8;
/** Such as "/mode" or "/model sonnet". A path has more slashes, and a request more words. */
const BARE_COMMAND = /^\/[\w:-]*(\s+\S+)?$/;
/** What OpenCode calls a session until a model has named it. */
const PLACEHOLDER = /^(New|Child) session - \d{4}-/;

const isCommand = (text: string): boolean => BARE_COMMAND.test(text.trim());
const isTelling = (text: string): boolean => text.trim().length >= LEAST_TELLING_CHARS && !isCommand(text);

/** The user's first message that says what the session is about, or else the best there is. */
export function firstRequestOf(db: Database, line: SessionLine): string {
  const root = readMessage(db, line.rootId ?? "", line.id);
  if (root?.role === "user" && !root.foreign && isTelling(root.text)) return root.text;
  const said = readStoredPath(db, line)
    .entries(1, ENTRIES_SEARCHED)
    .filter(({ absent, message }) => !absent && message.role === "user" && !message.foreign)
    .map(({ message }) => message.text);
  return said.find(isTelling) ?? said.find((text) => !isCommand(text)) ?? said[0] ?? "";
}

/** A host may never name a session. Its first request then serves as its title. */
export function titleOf(db: Database, line: SessionLine): string {
  const isNamed = line.title && !isCommand(line.title) && !PLACEHOLDER.test(line.title);
  return isNamed ? line.title : opening(firstRequestOf(db, line), TITLE_CHARS) || "Untitled session";
}
