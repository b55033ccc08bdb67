import type { Database } from "./driver.ts";
import { readValue, writeValue } from "./values.ts";

const nameFor = (host: string): string => `taken tools ${host}`;

/** Our tools whose names another plugin had taken when this host last made a request. */
export const readTakenTools = (db: Database, host: string): string[] => readValue<string[]>(db, nameFor(host)) ?? [];

export function saveTakenTools(db: Database, host: string, names: readonly string[]): void {
  writeValue(db, nameFor(host), names);
}
