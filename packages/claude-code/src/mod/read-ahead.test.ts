import { setImmediate as tick } from "node:timers/promises";
import { expect, it } from "vitest";
import { readAhead } from "./read-ahead.ts";

async function* source(log, failure) {
  try {
    for (const piece of [1, 2, 3]) {
      log.push(piece);
      if (piece === 2 && failure) throw failure;
      yield piece;
    }
    return "whole";
  } finally {
    log.push("closed");
  }
}

it("passes on each piece and then the result", async () => {
  const stream = readAhead(source([]));
  const values = [];
  for (let count = 0; count < 4; count++) values.push((await stream.next()).value);
  expect(values).toEqual([1, 2, 3, "whole"]);
});

it("stays one piece ahead, and closes the stream when its reader leaves", async () => {
  const log = [];
  for await (const _piece of readAhead(source(log))) break;
  await tick();
  expect(log).toEqual([1, 2, "closed"]);
});

it("passes on a failure only after the pieces before it", async () => {
  const stream = readAhead(source([], new Error("cut off")));
  expect((await stream.next()).value).toBe(1);
  await tick();
  await expect(stream.next()).rejects.toThrow("cut off");
});
