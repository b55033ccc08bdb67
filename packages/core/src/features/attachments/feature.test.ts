import { describe, expect, it, vi } from "vitest";
import { FakeHost } from "../../../../testkit/src/engine/fake-host.ts";
import { work } from "../../../../testkit/src/engine/work.ts";

const image = { mime: "image/png", name: "error.png", data: "AAAA" };
const sheets = (host) => host.engine.store.db.all("SELECT text FROM attachment_sheets");
const calls = (host) => host.completions.filter(({ agent }) => agent === "attachments");

async function afterItLeaves(host, attachment, id) {
  const chat = host.chat(id);
  await chat.user("See this.", { attachments: [attachment] }).request();
  await work(chat.step("I see."), 4);
  await chat.command("ctx-flush");
  return chat.user("Go on.").visible();
}

describe("attachment memory", () => {
  it("describes an image once, stands in for it, and goes with its last session", async () => {
    await using host = new FakeHost({ model: { reads: ["image/"] } });
    host.answer = () => ({ text: "<sheet>A dialog: error 0x51.</sheet>", cutOff: false });
    expect(await afterItLeaves(host, image, "one")).toContain("error 0x51");
    expect(await afterItLeaves(host, image, "two")).toContain("error 0x51");
    expect(calls(host)).toMatchObject([{ attachments: [{ data: "AAAA" }] }]);
    await host.engine.deleteSession("one");
    expect(sheets(host)).toHaveLength(1);
    await host.engine.deleteSession("two");
    expect(sheets(host)).toEqual([]);
  });

  it("gives a text document to any model as text", async () => {
    await using host = new FakeHost();
    await host
      .chat()
      .user("Read.", { attachments: [{ mime: "text/plain", data: btoa("Rent is 1,250 a month.") }] })
      .request();
    await vi.waitUntil(() => calls(host).length > 0);
    expect(calls(host)[0].prompt).toContain("Rent is 1,250 a month.");
  });

  it.each([
    ["no model reads it", [], "<sheet>Made up.</sheet>"],
    ["the model says that it cannot", ["image/"], "<sheet>I cannot see any image here.</sheet>"],
    ["the reply is no sheet", ["image/"], "UNREADABLE"],
  ])("says that the content was not kept, and caches nothing, when %s", async (_, reads, text) => {
    await using host = new FakeHost({ model: { reads } });
    host.answer = () => ({ text, cutOff: false });
    expect(await afterItLeaves(host, image)).toContain("Its content was not kept.");
    expect(sheets(host)).toEqual([]);
  });

  it("holds up no fold", async () => {
    await using host = new FakeHost({ model: { reads: ["image/"] } });
    host.answer = () => new Promise(() => {});
    expect(await afterItLeaves(host, image)).toContain("Its content was not kept.");
  });
});
