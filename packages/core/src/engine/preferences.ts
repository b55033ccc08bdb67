// The user's choices on screen, for a host that has nowhere to keep them. Begin each name with the host's.
import type { Services } from "../services.ts";
import { readValue, writeValue } from "../store/values.ts";

export const readPreference = <T>({ store }: Services, name: string): T | undefined =>
  store.read((db) => readValue<T>(db, name));

export const savePreference = ({ store }: Services, name: string, value: unknown): Promise<void> =>
  store.write((db) => writeValue(db, name, value));
