import { widthOf } from "@magic-context/core/status/spans";
import { readStatus } from "@magic-context/core/status/status";
import { expect, it } from "vitest";
import { FakeHost } from "../../testkit/src/engine/fake-host.ts";
import { paint, widgetLines } from "./widget-lines.ts";

it("is never wider than the terminal", async () => {
  await using host = new FakeHost();
  const chat = host.chat();
  await chat.turn("Hello", []);
  await chat.settle();
  const status = readStatus(host.engine.store.db, chat.info.id, host.engine.settings);
  for (let width = 1; width < 200; width++) {
    for (const collapsed of [false, true])
      expect(Math.max(...widgetLines(status, width, collapsed).map(widthOf))).toBe(width);
  }
});

it("paints a part in the nearest colour that the terminal has", () => {
  const painted = (mode) => paint({ text: "x", color: "#5f87ff" }, { getColorMode: () => mode });
  expect(painted("truecolor")).toBe("\x1b[38;2;95;135;255mx\x1b[39m");
  expect(painted("256color")).toBe("\x1b[38;5;69mx\x1b[39m");
});
