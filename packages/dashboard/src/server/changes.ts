import { existsSync, type FSWatcher, realpathSync, watch } from "node:fs";
import { basename, dirname } from "node:path";

const GATHER_MS = 1000;

export type Source = "store" | "log";

/** A line naming the source after each burst of writes to it, by any process. While nothing is written, nothing runs. */
export function changesTo(storePath: string, logPath: string): ReadableStream<Uint8Array> {
  const watchers: FSWatcher[] = [];
  const timers = new Map<Source, NodeJS.Timeout>();
  return new ReadableStream({
    start(controller) {
      const announceSoon = (source: Source): void => {
        const announce = (): void => {
          timers.delete(source);
          controller.enqueue(Buffer.from(`${source}\n`));
        };
        if (!timers.has(source)) timers.set(source, setTimeout(announce, GATHER_MS));
      };
      // Every commit goes to the write-ahead log, which stays while we have the store open. On a network there is none.
      const file = realpathSync(storePath);
      watchers.push(watch(existsSync(`${file}-wal`) ? `${file}-wal` : file, () => announceSoon("store")));
      // The log may not exist yet, and is replaced when it is full.
      watchers.push(watch(dirname(logPath), (_, name) => name === basename(logPath) && announceSoon("log")));
    },
    cancel() {
      for (const watcher of watchers) watcher.close();
      for (const timer of timers.values()) clearTimeout(timer);
    },
  });
}
