import { expect, it, vi } from "vitest";
import magicContext from "./index.ts";

it("tells a Pi that is too old to update, once, and hooks nothing else", () => {
  const pi = { on: vi.fn() };
  const ctx = { hasUI: true, ui: { notify: vi.fn() }, sessionManager: { getSessionId: () => "s" } };
  magicContext(pi);
  const [, startSession] = pi.on.mock.calls[0];
  startSession({}, ctx);
  startSession({}, ctx);
  expect(ctx.ui.notify.mock.calls).toEqual([[expect.stringMatching(/off: it needs Pi [\d.]+ or later/), "warning"]]);
  expect(pi.on.mock.calls.map(([name]) => name)).toEqual(["session_start"]);
});
