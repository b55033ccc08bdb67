import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { StatusFeed } from "./feed.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function feedOf(state) {
  const shown = [];
  const errors = [];
  const feed = new StatusFeed({
    read: async () => ({ historian: { state: state() } }),
    show: (status) => shown.push(status.historian.state),
    onError: (error) => errors.push(error),
  });
  return { feed, shown, errors };
}

async function pass(ms) {
  for (let passed = 0; passed < ms; passed += 100) {
    vi.advanceTimersByTime(100);
    for (let turn = 0; turn < 5; turn++) await Promise.resolve();
  }
}

it("reads twice for a burst of events, and then holds no timer", async () => {
  const { feed, shown } = feedOf(() => "idle");
  for (let event = 0; event < 500; event++) feed.touch();
  expect(shown).toEqual([]);
  await pass(5000);
  expect(shown).toEqual(["idle", "idle"]);
  expect(vi.getTimerCount()).toBe(0);
});

it("follows the historian to its end without an event", async () => {
  const states = ["running", "running", "running", "idle"];
  const { feed, shown } = feedOf(() => states.shift());
  feed.touch();
  await pass(20_000);
  expect(shown).toEqual(["running", "running", "running", "idle"]);
  expect(vi.getTimerCount()).toBe(0);
});

it("leaves the view alone when a read fails, and once closed", async () => {
  const { feed, shown, errors } = feedOf(() => JSON.parse("{"));
  feed.touch();
  await pass(5000);
  expect([shown.length, errors.length]).toEqual([0, 2]);
  feed.touch();
  feed.close();
  feed.touch();
  expect(vi.getTimerCount()).toBe(0);
});
