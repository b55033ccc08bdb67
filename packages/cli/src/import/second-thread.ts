import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, Worker, workerData } from "node:worker_threads";
import { indexBacklog } from "@magic-context/core/search";
import { Store } from "@magic-context/core/store";

/** Work that ends sooner would not repay the thread's start. */
const START_AFTER_MS = 300;
const POLL_MS = 50;

/**
 * Indexing takes as long as archiving, so a second thread does it while `work` writes to the store. It may leave
 * some, or fail: the caller then indexes the rest, and meets any fault itself.
 */
export async function whileIndexing<T>({ path }: Store, work: () => Promise<T>): Promise<T> {
  let thread: Worker | undefined;
  let ended: Promise<unknown> | undefined;
  const timer = setTimeout(() => {
    thread = new Worker(new URL(import.meta.url), { workerData: { storeToIndex: path }, stderr: true });
    ended = once(thread, "exit").catch(() => {});
  }, START_AFTER_MS);
  try {
    return await work();
  } finally {
    clearTimeout(timer);
    thread?.postMessage("stop");
    await ended;
  }
}

async function runThread(path: string): Promise<void> {
  const store = new Store(path);
  const stop = new AbortController();
  parentPort?.once("message", () => stop.abort());
  for (; !stop.signal.aborted; await sleep(POLL_MS)) await indexBacklog(store, { signal: stop.signal });
  store.close();
}

if (workerData?.storeToIndex) void runThread(workerData.storeToIndex);
