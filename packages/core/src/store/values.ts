import type { Database } from "./driver.ts";

/** Small named values that belong to no session, such as what we have learnt of a model. Their table is `facts`. */
export function readValue<T>(db: Database, name: string): T | undefined {
  const row = db.get<{ value: string }>("SELECT value FROM facts WHERE name = ?", name);
  return row && JSON.parse(row.value);
}

export function writeValue(db: Database, name: string, value: unknown): void {
  db.run("INSERT OR REPLACE INTO facts (name, value) VALUES (?, ?)", name, JSON.stringify(value));
}

export function deleteValue(db: Database, name: string): void {
  db.run("DELETE FROM facts WHERE name = ?", name);
}

/** The name of what the historian notes of a session's unfinished calls. It is deleted with the session. */
export const cutShortName = (sessionId: string): string => `cut short ${sessionId}`;
