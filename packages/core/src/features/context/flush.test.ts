import { expect, it } from "vitest";
import { FakeHost } from "../../../../testkit/src/engine/fake-host.ts";
import { run, sourceText } from "../../../../testkit/src/engine/work.ts";

/** All but a little of it is the user's own words, which stay. */
async function talk(host, turns) {
  const chat = host.chat();
  for (let turn = 0; turn < turns; turn++) {
    await chat.turn(sourceText(`ask${turn}`, 40), [run("make", sourceText(`out${turn}`, turn === 0 ? 5 : 0))]);
  }
  return chat;
}

it("declines a fold that gains next to nothing, says why, and leaves the prompt as it was", async () => {
  await using host = new FakeHost();
  const chat = await talk(host, 8);
  const before = await chat.user("Go on.").visible();
  expect((await chat.command("ctx-flush")).text).toMatch(/^Not folded: it would cost a cache miss/);
  expect(await chat.visible()).toBe(before);
  expect((await chat.command("ctx-flush", "force")).text).toMatch(/^Folded/);
  expect(await chat.visible()).not.toBe(before);
});

it("applies a queued drop, however small", async () => {
  await using host = new FakeHost();
  const chat = await talk(host, 8);
  await chat.tool("ctx_reduce", { drop: "3" });
  await chat.command("ctx-flush");
  expect(await chat.user("Go on.").visible()).not.toContain("out0_4");
});
