import { expect, it } from "vitest";
import { FakeHost } from "../../../../testkit/src/engine/fake-host.ts";
import { edit, read, run, sourceText } from "../../../../testkit/src/engine/work.ts";

async function chatWith(host, ...calls) {
  const chat = host.chat();
  await chat.turn("Go.", calls, "All done.");
  return chat;
}

it("gives a result with its call, in this session and from another", async () => {
  await using host = new FakeHost();
  const chat = await chatWith(host, edit("a", "limit = 30", "limit = 60"));
  const page = /^\[call edit\]\n[\s\S]*newText: limit = 60\n\n\[§3§ edit result, [\d-]+(, session=\w+)?\]\nEdited\.$/;
  expect(await chat.tool("ctx_expand", { start: 3 })).toMatch(page);
  expect(await host.chat("other").tool("ctx_expand", { start: 3, session: "session" })).toMatch(page);
  expect((await chat.tool("ctx_expand", { start: 2, end: 3 })).match(/\[call edit\]/g)).toHaveLength(1);
});

it("names another session beside each of its tags, and in each pointer to more", async () => {
  await using host = new FakeHost();
  const write = { name: "write", args: { path: "a.txt", content: "a\n".repeat(20_000) }, output: "Written." };
  const chat = await chatWith(host, read("big", 900), write);
  const other = host.chat("other");
  await other.turn("Something else.", [run("make", "Built.")], "Done.");
  for (const range of [{ start: 1, end: 6 }, { start: 3 }, { start: 5 }]) {
    const page = await other.tool("ctx_expand", { ...range, session: "session" });
    const pointers = page.match(/^\[(§\d+§|More).*/gm);
    expect(pointers.length).toBeGreaterThan(1);
    expect(pointers.filter((line) => !line.includes("session=session"))).toEqual([]);
    expect(pointers.filter((line) => line.includes("not shown") && !/ start=\d/.test(line))).toEqual([]);
    expect(await chat.tool("ctx_expand", range)).not.toContain("session=");
  }
  expect(await other.tool("ctx_expand", { session: "session", offset: 241 })).toMatch(/^Error: "offset" needs "start"/);

  const firstPage = await other.tool("ctx_expand", { start: 3, session: "session" });
  const named = firstPage.match(/More: call again with (.*)\.\]/)[1].split(" ");
  const nextPage = await other.tool("ctx_expand", Object.fromEntries(named.map((pair) => pair.split("="))));
  expect(nextPage).toMatch(/^\[§3§ read result.*from offset \d+/);
});

it("leaves room for the result beside a huge call", async () => {
  await using host = new FakeHost();
  const content = "a\n".repeat(20_000);
  const chat = await chatWith(host, { name: "write", args: { path: "a.txt", content }, output: "Written." });
  expect(await chat.tool("ctx_expand", { start: 3 })).toMatch(/\[§2§ not shown: \d+ characters[\s\S]*Written\.$/);
});

it("says that file text is old, and says so of nothing else", async () => {
  await using host = new FakeHost();
  const chat = await chatWith(host, read("a", 3), run("sed -n 1,3p a.ts"), run("make"));
  const page = await chat.tool("ctx_expand", { start: 1, end: 8 });
  expect(page.match(/§\d+§(?=.*file text as it was then)/g)).toEqual(["§3§", "§5§"]);
});

it("keeps one large read from filling the page of a range, and pages it whole when asked for alone", async () => {
  await using host = new FakeHost();
  const chat = await chatWith(host, read("big", 900), run("make", "Built."));
  const range = await chat.tool("ctx_expand", { start: 1, end: 6 });
  expect(range).toContain(sourceText("big", 5));
  expect(range).toMatch(
    /\[§3§ not shown: \d+ characters. ctx_expand has them from offset \d+[\s\S]*Built\.[\s\S]*All done\.$/,
  );

  let text = "";
  for (let offset = 0; !Number.isNaN(offset); ) {
    const page = await chat.tool("ctx_expand", { start: 3, offset });
    const [, body, next] = /\[§3§ .*\]\n([\s\S]*?)(?:\n\[More: .* offset=(\d+)\.\])?$/.exec(page);
    text += body;
    offset = Number(next);
  }
  expect(text).toBe(sourceText("big", 900));
});

it("cuts nothing from a range that fits", async () => {
  await using host = new FakeHost();
  const chat = await chatWith(host, read("a", 200));
  expect(await chat.tool("ctx_expand", { start: 1, end: 4 })).toContain(sourceText("a", 200));
});
