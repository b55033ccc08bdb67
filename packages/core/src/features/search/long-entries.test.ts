import { expect, it, vi } from "vitest";
import { FakeHost } from "../../../../testkit/src/engine/fake-host.ts";
import { indexBacklog } from "./indexer.ts";

const han = (length) =>
  Array.from({ length }, (_, index) => String.fromCharCode(0x4e00 + ((index * index) % 2999))).join("");
const passagesIn = ({ engine }) => engine.store.db.all("SELECT ref, start, stop FROM passages ORDER BY ref, start");

async function hostWithLongEntry() {
  const host = new FakeHost();
  const output = `${han(30_000)}\nzebra DB_PASSWORD=hunter2\n${han(30_000)}`;
  await host.chat().turn("Print it.", [{ name: "bash", args: { command: "make" }, output }]);
  return host;
}

it("indexes a long entry a passage at a time, when a slice allows no more", async () => {
  await using host = await hostWithLongEntry();
  const { store } = host.engine;
  const write = store.write.bind(store);
  const gains = [];
  vi.spyOn(store, "write").mockImplementation(async (work) => {
    const before = passagesIn(host).length;
    const result = await write(work);
    gains.push(passagesIn(host).length - before);
    return result;
  });
  await indexBacklog(store, { sliceMs: 0 });
  expect(passagesIn(host).length).toBeGreaterThan(30);
  expect(Math.max(...gains)).toBe(1);
  const found = await host.chat("other").tool("ctx_search", { query: "zebra" });
  expect(found).toContain("zebra DB_PASSWORD=");
  expect(found).not.toContain("hunter2");
});

it("indexes each passage once, though one process stops halfway and two go on together", async () => {
  await using undisturbed = await hostWithLongEntry();
  await indexBacklog(undisturbed.engine.store);
  await using host = await hostWithLongEntry();
  const signal = {
    get aborted() {
      return passagesIn(host).length > 10;
    },
  };
  await indexBacklog(host.engine.store, { sliceMs: 0, signal });
  expect(passagesIn(host)).toHaveLength(11);
  await using other = new FakeHost({ home: host.home });
  await Promise.all([
    indexBacklog(host.engine.store, { sliceMs: 0 }),
    indexBacklog(other.engine.store, { sliceMs: 1 }),
  ]);
  expect(passagesIn(host)).toEqual(passagesIn(undisturbed));
});
