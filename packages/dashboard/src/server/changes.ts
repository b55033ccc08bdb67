import { existsSync, type FSWatcher, realpathSync, watch } from "node:fs";

const GATHER_MS = 1000;

/** A line after each burst of writes to the store, by any process. While nothing is written, nothing runs. */
export function changesTo(storePath: string): ReadableStream<Uint8Array> {
  let watcher: FSWatcher;
  let timer: NodeJS.Timeout | undefined;
  return new ReadableStream({
    start(controller) {
      const announce = (): void => {
        timer = undefined;
        controller.enqueue(Buffer.from("changed\n"));
      };
      // Every commit goes to the log, which stays for as long as we have the store open. On a network there is none.
      const file = realpathSync(storePath);
      watcher = watch(existsSync(`${file}-wal`) ? `${file}-wal` : file, () => {
        timer ??= setTimeout(announce, GATHER_MS);
      });
    },
    cancel() {
      watcher.close();
      clearTimeout(timer);
    },
  });
}
