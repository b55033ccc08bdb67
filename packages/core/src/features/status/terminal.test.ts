import { expect, it } from "vitest";
import { FakeHost } from "../../../../testkit/src/engine/fake-host.ts";
import { widthOf } from "./spans.ts";
import { readStatus } from "./status.ts";
import { stripLines } from "./terminal.ts";

it("keeps a strip no wider than the terminal", async () => {
  await using host = new FakeHost();
  const chat = host.chat();
  await chat.turn("Hello", []);
  await chat.settle();
  const status = readStatus(host.engine.store.db, chat.info.id, host.engine);
  for (let width = 1; width < 200; width++) {
    for (const collapsed of [false, true])
      expect(Math.max(...stripLines(status, width, collapsed).map(widthOf))).toBe(width);
  }
});
