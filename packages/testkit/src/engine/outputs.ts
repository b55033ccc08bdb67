/** Tool calls as bare entries, for tests of what is said about them. */

import type { Message } from "@magic-context/core";
import { Entry } from "@magic-context/core/history";
import { toolsOfHost } from "../../../cli/src/host-tools.ts";
import type { FakeCall } from "./fake-host.ts";

/** A step and its result for each call. */
export function entriesOf(calls: readonly FakeCall[], host = "pi"): Entry[] {
  const messages = calls.flatMap(({ name, args, output = "", isError = false }, index): Message[] => {
    const id = `call ${index}`;
    return [
      { key: id, role: "assistant", time: 0, text: "", calls: [{ id, name, input: args }] },
      { key: `${id} result`, role: "tool", time: 0, text: output, result: { callId: id, tool: name, isError } },
    ];
  });
  return messages.map((message, index) =>
    Entry.from(message, { id: message.key, parentId: null, tag: index + 1 }, toolsOfHost(host)),
  );
}

/** What Jest prints when five tests pass and `count` fail for one reason. */
export function failingTests(count: number): string {
  const times = (length: number, text: (index: number) => string): string[] =>
    Array.from({ length }, (_, index) => text(index));
  return [
    "FAIL ./cart.test.js",
    ...times(5, (index) => `    ✓ handles error case ${index} (1 ms)`),
    ...times(count, (index) => `    ✕ totals order ${index}`),
    ...times(
      count,
      (index) =>
        `  ● cart › totals order ${index}\n\n    ReferenceError: priceOf is not defined\n\n    > 1 | priceOf(i)\n\n      at Object.priceOf (cart.test.js:1:128)\n`,
    ),
    "Test Suites: 1 failed, 1 total",
    `Tests:       ${count} failed, 5 passed, ${count + 5} total`,
    "Time:        0.733 s",
  ].join("\n");
}
