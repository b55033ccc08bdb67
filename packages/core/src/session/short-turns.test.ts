import { expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { align } from "../history/align.ts";

async function tailsOfShortTurns(settings) {
  await using host = new FakeHost({ settings });
  const chat = host.chat();
  const tails = [];
  for (let turn = 1; turn <= 1200; turn++) {
    chat.step("Yes.").user(`Is ${turn} done?`);
    if (turn % 100 === 0) tails.push((await chat.request()).tail.length);
  }
  expect(await chat.visible()).toContain("Is 1 done?");
  return tails;
}

it("folds very short turns by their number, so that a request's work does not grow", async () => {
  const tails = await tailsOfShortTurns({});
  expect(Math.max(...tails)).toBeLessThan(1100);
  expect(tails.filter((length, index) => length < tails[index - 1]).length).toBeLessThanOrEqual(2);
});

it("leaves them until the threshold, if folds are to wait for that", async () => {
  expect((await tailsOfShortTurns({ fold: "threshold" })).at(-1)).toBe(2400);
});

it("matches an extension's messages that share one key without going through them again for each", () => {
  const messages = Array.from({ length: 2000 }, (_, index) =>
    index % 2 === 0 ? { key: `user ${index}`, role: "user" } : { key: "extension", role: "user", foreign: true },
  );
  let looks = 0;
  const path = messages.map((message, index) => ({
    message,
    get tag() {
      looks++;
      return index + 1;
    },
  }));
  const byKey = Map.groupBy(path, ({ message }) => message.key);
  const { matches } = align(path, (key) => byKey.get(key), messages, 1);
  expect(matches.every((entry, index) => entry === path[index])).toBe(true);
  expect(looks).toBeLessThan(20 * messages.length);
});
