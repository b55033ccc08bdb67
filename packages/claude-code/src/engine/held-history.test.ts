import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeFile } from "@magic-context/testkit/hosts/base";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { HeldHistory } from "./held-history.ts";

let home = "";
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "magic-context-"));
  vi.stubEnv("CLAUDE_CONFIG_DIR", home);
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true });
});

const typeOf = (uuid) => (/\d/.test(uuid) ? "user" : "assistant");
/** A digit is a prompt, and a letter a reply. Each says its own id. */
const rowsOf = (uuids) =>
  [...uuids].map((uuid) => ({ uuid, type: typeOf(uuid), time: 1, content: [{ type: "text", text: uuid }] }));
const listing = (uuids, isWhole = false) => ({ uuids: [...uuids], commands: [], isWhole });

function store(sessionId, uuids, more = []) {
  const lines = [...uuids].map((uuid, index) => ({
    parentUuid: uuids[index - 1] ?? null,
    type: typeOf(uuid),
    uuid,
    message: { content: uuid },
  }));
  const text = [...lines, ...more].map((line) => JSON.stringify(line)).join("\n");
  writeFile(join(home, "projects/any", `${sessionId}.jsonl`), text);
}

const open = () => new HeldHistory({ directory: home, sessionId: "own" });
const textOf = async (held) =>
  (await held.entries({ firstKey: "1", originalsOf: () => [] }))?.messages.map(({ text }) => text).join("");

it("reads a resumed session from its transcript, even if all that is listed has just arrived", async () => {
  store("own", "1a2b");
  const held = open();
  await held.takeIn(rowsOf("b3"), listing("b3"));
  expect(await textOf(held)).toBe("1a2b3");
});

it("reads a fork that has no file yet from its origin's, as far as the fork goes", async () => {
  store("origin", "1a2b");
  const held = open();
  await held.takeIn(rowsOf("3"), listing("1a3", true));
  expect(await textOf(held)).toBe("1a3");
});

it.each([
  [listing("a3"), "1a3"],
  [listing("3", true), "3"],
])("follows a rewind (%#)", async (listed, expected) => {
  const held = open();
  await held.takeIn(rowsOf("1a2b"), listing("1a2b", true));
  await held.takeIn(rowsOf("3"), listed);
  expect(await textOf(held)).toBe(expected);
});

it("tells nothing while the host holds messages that are nowhere to be found", async () => {
  const held = open();
  await held.takeIn(rowsOf("3"), listing("1a3", true));
  expect(await textOf(held)).toBeUndefined();
});

it("takes the host's own summary for no first message, before its transcript has it", async () => {
  store("own", "1a2b");
  const held = open();
  await held.takeIn([], listing("1a2b", true));
  const boundary = { uuid: "x", type: "system", name: "compact_boundary", time: 1, content: [] };
  await held.takeIn([boundary, ...rowsOf("93")], listing("92b3", true));
  expect(await textOf(held)).toBeUndefined();

  store("own", "1a2b", [
    { type: "system", subtype: "compact_boundary", uuid: "x", parentUuid: null, logicalParentUuid: "b" },
    { type: "user", uuid: "9", parentUuid: "x", isCompactSummary: true, message: { content: "9" } },
    { type: "user", uuid: "3", parentUuid: "9", message: { content: "3" } },
  ]);
  await held.takeIn(rowsOf("c4"), listing("3c4"));
  expect(await held.entries({ firstKey: "1", originalsOf: () => [] })).toMatchObject({ compaction: { summary: "9" } });
});
