import { describe, expect, it } from "vitest";
import { FakeHost, standInCompletion } from "../../../testkit/src/engine/fake-host.ts";
import { work } from "../../../testkit/src/engine/work.ts";
import { DAY_MS } from "../config/duration.ts";
import { ProviderError } from "../providers/call-errors.ts";

function hostWithClock(settings = {}) {
  const time = { now: Date.now() };
  const host = new FakeHost({ clock: () => time.now, settings });
  return { host, time, chat: host.chat() };
}
const failing = (error) => () => Promise.reject(error);

describe("a host that exits before the historian's call ends", () => {
  async function printRuns({ host, time, chat }, count, stepMs) {
    host.answer = () => new Promise(() => {});
    for (let run = 0; run < count; run++) {
      await chat.user("Go on.").request();
      time.now += stepMs;
      await chat.step("Looking.").request();
      await new Promise((resolve) => setTimeout(resolve, 20));
      await host.restart();
    }
  }
  async function withWorkDue() {
    const setup = hostWithClock();
    setup.host.answer = failing(new Error("503"));
    await work(setup.chat, 12);
    setup.time.now += DAY_MS;
    await setup.host.restart();
    setup.host.completions.length = 0;
    return setup;
  }

  it.each([2000, 60_000])("pays for it once in twelve runs of %i ms, and catches up in a longer one", async (ms) => {
    const setup = await withWorkDue();
    await using host = setup.host;
    await printRuns(setup, 12, ms);
    expect(host.completions).toHaveLength(1);

    host.answer = standInCompletion;
    await setup.chat.user("Take your time.").request();
    setup.time.now += 3 * 60_000;
    await setup.chat.step("Still here.").request();
    await setup.chat.settle();
    expect((await setup.chat.view()).history.chain).not.toEqual([]);
  });

  it("holds up the next host for one turn at most", async () => {
    const setup = await withWorkDue();
    await using host = setup.host;
    await printRuns(setup, 1, 2000);
    host.answer = standInCompletion;
    await work(setup.chat, 2);
    expect((await setup.chat.view()).history.chain).not.toEqual([]);
  });
});

it("leaves a model alone for as long as its provider asks, across a restart, and uses the next meanwhile", async () => {
  const { host, time, chat } = hostWithClock({ historian: { model: "a/busy", fallback_models: ["b/free"] } });
  await using _ = host;
  const busyCalls = () => host.completions.filter(({ model }) => model === "a/busy").length;
  host.answer = (request) =>
    request.model === "a/busy" ? Promise.reject(new ProviderError("429", 3_600_000)) : standInCompletion(request);
  await work(chat, 12);
  await host.restart();
  time.now += 59 * 60_000;
  await work(chat, 12);
  expect([busyCalls(), host.completions.length > 2]).toEqual([1, true]);
  time.now += 2 * 60_000;
  await work(chat, 12);
  expect(busyCalls()).toBe(2);
});

it.each([new Error("503"), new ProviderError("429", 60_000)])(
  "forgets a wait set by a clock a year ahead (%s)",
  async (error) => {
    const { host, time, chat } = hostWithClock();
    await using _ = host;
    time.now += 365 * DAY_MS;
    host.answer = failing(error);
    await work(chat, 12);
    time.now -= 365 * DAY_MS;
    host.answer = standInCompletion;
    await work(chat, 1);
    expect((await chat.view()).history.chain).not.toEqual([]);
  },
);

it("says once that a login refuses background calls, across restarts, and seldom asks again", async () => {
  const { host, time, chat } = hostWithClock();
  await using _ = host;
  host.answer = failing(new Error("403 OpenCode's free tier can only be used from within OpenCode"));
  await work(chat, 12);
  for (let round = 0; round < 4; round++) {
    await host.restart();
    time.now += 10 * 60_000;
    await work(chat, 1);
  }
  expect(host.completions).toHaveLength(2);
  expect(host.notices.map(({ text }) => text)).toEqual([expect.stringMatching(/free tier.*Set historian\.model/)]);
});

it("does not count calls dated a year ahead toward today's cap", async () => {
  const { host, time, chat } = hostWithClock({ background_tokens_per_day: 100_000 });
  await using _ = host;
  const usage = { input: 100_000, cacheRead: 0, cacheWrite: 0, output: 100 };
  host.answer = (request) => ({ ...standInCompletion(request), usage });
  time.now += 365 * DAY_MS;
  await work(chat, 12);
  time.now -= 365 * DAY_MS;
  await work(chat, 12);
  expect(host.completions).toHaveLength(2);
});
