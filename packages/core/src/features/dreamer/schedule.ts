import type { Database } from "../../store/driver.ts";
import { lastEditId } from "../../store/memories.ts";
import { newestEntryTime } from "../../store/sessions.ts";
import { readValue, writeValue } from "../../store/values.ts";

export interface Window {
  start: number;
  end: number;
}

/** The span of a schedule such as "23:00-06:00" that `now` is in, or else the next one. Equal ends mean all day. */
export function windowAt(schedule: string, now: number): Window {
  const [fromHour = 0, fromMinute = 0, toHour = 0, toMinute = 0] = schedule.split(/[:-]/).map(Number);
  const endsNextDay = toHour * 60 + toMinute <= fromHour * 60 + fromMinute;
  const at = (days: number, hour: number, minute: number): number => {
    const date = new Date(now);
    return new Date(date.getFullYear(), date.getMonth(), date.getDate() + days, hour, minute).getTime();
  };
  const windows = [-1, 0, 1].map((days) => ({
    start: at(days, fromHour, fromMinute),
    end: at(days + Number(endsNextDay), toHour, toMinute),
  }));
  return windows.find(({ end }) => end > now) as Window;
}

/**
 * In a transaction. True for the one process that is to dream: a project gets one dream in a window, and only after
 * new messages, edits or commits.
 */
export function claimDream(db: Database, projectId: string, window: Window, head: string): boolean {
  const key = `dream ${projectId}`;
  const last = readValue<{ at: number; input: string }>(db, key);
  const input = `${newestEntryTime(db, projectId)} ${lastEditId(db, projectId)} ${head}`;
  if (last && (last.at >= window.start || last.input === input)) return false;
  writeValue(db, key, { at: window.start, input });
  return true;
}
