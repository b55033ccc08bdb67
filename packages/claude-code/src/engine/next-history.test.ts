import { expect, it } from "vitest";
import { entriesOf } from "../rows/entries.ts";
import { nextHistory } from "./next-history.ts";

const row = (uuid, text, more) => ({ uuid, type: "user", time: 1, content: [{ type: "text", text }], ...more });
const reply = (uuid, block) => row(uuid, "", { type: "assistant", content: [block] });
const mention = row("m", "The text of a.ts", { type: "attachment", name: "file" });

/** `edits` are by the entry's place in the tail, which begins at entry `from`. */
function spelt(rows, edits = {}, from = 0) {
  const tail = entriesOf(rows)
    .slice(from)
    .map((message, index) => ({ message, edit: edits[index] }));
  return nextHistory(tail, rows).messages.map((one) => one.handle ?? (one.toolResults?.[0].text || one.text));
}

it("keeps the host's own row for a prompt, and the right one of two with the same words", () => {
  const rows = [row("1", "Go on."), reply("a", { type: "text", text: "Yes." }), row("2", "Go on.")];
  expect(spelt(rows, { 1: { text: "§3§ Go on." } }, 1)).toEqual(["Yes.", "2"]);
});

it("shows what rides on a kept prompt once", () => {
  expect(spelt([row("1", "See @a.ts"), mention])).toEqual(["1"]);
});

it("builds a prompt anew if the plan cuts it, or what rides on it", () => {
  expect(spelt([row("1", "A long paste")], { 0: { text: "§1§ A […]" } })).toEqual(["§1§ A […]"]);
  expect(spelt([row("1", "See @a.ts"), mention], { 1: { text: "[not shown]" } })).toEqual(["See @a.ts", "[not shown]"]);
});

it("keeps a result's image until the plan drops it", () => {
  const content = [{ type: "image", source: { type: "base64", media_type: "image/png", data: "AA" } }];
  const rows = [
    reply("a", { type: "tool_use", id: "p", name: "Read", input: {} }),
    row("r", "", { content: [{ type: "tool_result", tool_use_id: "p", content }] }),
  ];
  expect(spelt(rows)).toEqual(["", "r"]);
  expect(spelt(rows, { 1: { text: "A cat.", dropAttachments: true } })).toEqual(["", "A cat."]);
});

it("sends no call that a crash has left without a result", () => {
  const rows = [reply("a", { type: "tool_use", id: "p", name: "Read", input: {} })];
  const tail = entriesOf(rows).map((message) => ({ message }));
  expect(nextHistory(tail, rows).messages).toEqual([{ role: "assistant", text: "…", toolUses: [] }]);
});
