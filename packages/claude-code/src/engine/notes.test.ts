import { FakeHost } from "@magic-context/testkit/engine/fake-host";
import { expect, it } from "vitest";
import { noteFor } from "./notes.ts";

const LONG = "a line of some length\n".repeat(600);
const run = (command, output) => ({ name: "Bash", args: { command }, output });

async function noteAfter(chat) {
  await chat.request();
  return noteFor((await chat.session()).view);
}

it("names each large result by its call, since the host may list results in any order", async () => {
  await using host = new FakeHost({ name: "claude-code" });
  const chat = host.chat().user("Build.");
  chat.step("", [run("make a", LONG), run("make b", "ok"), run("make c", LONG)]);
  expect(await noteAfter(chat)).toBe(
    "§3§ is the result of call 1 of 3: Bash make a\n§5§ is the result of call 3 of 3: Bash make c",
  );
  expect(await noteAfter(chat.step("", [run("make d", "ok")]))).toBeUndefined();
});

it("says which entry has the tag that a note on a changed file cites", async () => {
  await using host = new FakeHost({ name: "claude-code" });
  const chat = host.chat().user("Read.");
  host.folder.write("a.ts", "one\n");
  await noteAfter(chat.step("", [{ name: "Read", args: { file_path: "a.ts" }, output: "1\tone\n2\t" }]));

  host.folder.write("a.ts", "two lines\nnow\n");
  const afterCall = await noteAfter(chat.step("", [run("make", "ok")]));
  expect(afterCall).toMatch(/^§5§ is the result of the call above: Bash make\n.*a\.ts.*§5§/s);

  host.folder.write("a.ts", "three\nlines\nnow, and longer\n");
  await noteAfter(
    chat.step("", [
      { name: "Read", args: { file_path: "a.ts" }, output: "1\tthree\n2\tlines\n3\tnow, and longer\n4\t" },
    ]),
  );
  host.folder.write("a.ts", "four\n");
  const afterPrompt = await noteAfter(chat.step("Done.").user("Again."));
  expect(afterPrompt).toMatch(/^§9§ is the user's message that this note comes with\.\n.*a\.ts.*§9§/s);
});
