import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { FakeHost, PLAIN_DIALECT } from "../../../testkit/src/engine/fake-host.ts";

it("prepares overlapping requests one after the other, each from its own messages", async () => {
  await using host = new FakeHost();
  const chat = host.chat();
  const session = await chat.session();
  const prepare = (count?) =>
    session.prepare({ messages: [...chat.messages], dialect: PLAIN_DIALECT, model: host.model, count });
  const counting = Promise.withResolvers();
  const counted = Promise.withResolvers();

  chat.user("First.");
  const first = prepare(() => {
    counting.resolve();
    return counted.promise;
  });
  chat.user("Second.");
  const second = prepare();
  await counting.promise;
  await setImmediate();
  expect(session.view.history.path).toHaveLength(1);

  counted.resolve(100);
  expect((await first).tail).toHaveLength(1);
  expect((await second).tail).toHaveLength(2);
  expect(session.view.state.requests).toBe(2);
  expect(host.errors).toEqual([]);
});
