import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { IdleGate } from "./idle.ts";

const never = new AbortController().signal;

describe("IdleGate", () => {
  it("waits for every holder, and then runs one call at a time", async () => {
    const gate = new IdleGate();
    const releases = [gate.hold(), gate.hold()];
    const events = [] as string[];
    const calls = ["a", "b"].map((name) =>
      gate.run(never, async () => {
        events.push(`${name} starts`);
        await sleep(5);
        events.push(`${name} ends`);
      }),
    );
    releases[0]?.(0);
    await sleep(20);
    expect(events).toEqual([]);
    releases[1]?.(0);
    await Promise.all(calls);
    expect(events).toEqual(["a starts", "a ends", "b starts", "b ends"]);
  });

  it("aborts a call when the user comes back, and makes it again afterwards", async () => {
    const gate = new IdleGate();
    let attempts = 0;
    const call = gate.run(never, async (yielded) => {
      if (++attempts === 1) await once(yielded, "abort");
      yielded.throwIfAborted();
      return attempts;
    });
    gate.hold()(0);
    expect(await call).toBe(2);
  });

  it("ends a wait that is cancelled, and passes on a call's own error", async () => {
    const gate = new IdleGate();
    await expect(gate.run(never, () => Promise.reject(new Error("broken")))).rejects.toThrow("broken");
    gate.hold();
    const cancel = new AbortController();
    const call = gate.run(cancel.signal, async () => "ran");
    cancel.abort(new Error("cancelled"));
    await expect(call).rejects.toThrow("cancelled");
  });
});
