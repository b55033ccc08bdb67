import { describe, expect, it } from "vitest";
import { PI_TOOLS } from "../../../pi/src/host-tools.ts";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { Search } from "../features/search/search.ts";
import { copiedPlaceholder } from "../prompt/placeholders.ts";
import { REDACTED } from "../secrets/mark.ts";
import { showsSecretsFile } from "./secret-files.ts";

const prints = (command) => showsSecretsFile({ id: "", name: "bash", input: { command } });

it.each([
  "cat .env",
  "cd api && cat .env* | head",
  'tail -n 5 "deploy keys/server.pem"',
  "grep -A 3 DSN .env.production",
  "base64 < ~/.ssh/id_ed25519",
  "git show HEAD~1:config/secrets.yml",
  "ssh box 'sudo cat /srv/app/.env'",
  "docker exec app cat /run/secrets/db",
  "find . -name .env -exec cat {} +",
  "for f in .env .env.local; do cat $f; done",
  "jq . ~/.aws/credentials",
  "type C:\\app\\.env",
  "kubectl -n app get secret db -o jsonpath={.data}",
])("knows that %j prints secrets", (command) => expect(prints(command)).toBe(true));

it.each([
  "source .env && npm test | tail",
  "node --env-file=.env app.js",
  "git add .env && ls -l .env",
  "grep -rn process.env src",
  `node -e "make('a').envPrefix('APP')"; sed -n 1,9p src/a.ts`,
  "grep -A 3 secret README.md",
  "jq .key package.json",
  "cat .env.example",
  "cat src/secrets/redact.ts",
  "kubectl get secrets",
])("knows that %j prints none", (command) => expect(prints(command)).toBe(false));

it("knows a patch that moves a file to a secrets file's name", () => {
  const patchText = "*** Begin Patch\n*** Update File: draft.txt\n*** Move to: .env\n@@\n+KEY=1\n*** End Patch";
  expect(showsSecretsFile({ id: "", name: "apply_patch", input: { patchText } })).toBe(true);
});

describe("what a secrets file holds", () => {
  // No pattern would take these for secrets.
  const VALUE = "Zq7xWv93Lk";
  const FILE = `GATE_PHRASE=quokkaMarmalade\nUPLINK=${VALUE}\nREGION=us-east-1\n`;
  const LEAK = /quokka|Zq7xWv93Lk/i;
  const WAYS = {
    read: (chat) => chat.step("", [{ name: "read", args: { path: ".env" }, output: FILE }]),
    printed: (chat) => chat.step("", [{ name: "bash", args: { command: "cat .env" }, output: FILE }]),
    "printed by a command that fails": (chat) =>
      chat.step("", [{ name: "bash", args: { command: "cat .env && make" }, output: FILE, isError: true }]),
    written: (chat) => chat.step("", [{ name: "write", args: { path: ".env", content: FILE } }]),
    "written by a command": (chat) =>
      chat.step("", [{ name: "bash", args: { command: `cat > .env <<EOF\n${FILE}EOF` } }]),
    "printed by the user": (chat) => chat.user(`$ cat .env\n${FILE}`, { foreign: true }),
    "mentioned by the user": (chat) =>
      chat.user(`See @.env\nCalled the Read tool with the following input: {"filePath":"/app/.env"}\n${FILE}`),
  };

  it.each(Object.entries(WAYS))("stays in its session when it is %s", async (_, meet) => {
    await using host = new FakeHost({ model: { windowTokens: 30_000 } });
    const chat = host.chat("first");
    meet(chat.user("Set up the uplink."));
    expect(await chat.visible()).toContain(VALUE);
    await chat.step("Done.").settle();
    await host.restart();
    await chat.turn(
      "Try it.",
      [{ name: "bash", args: { command: `uplink ${VALUE}` } }],
      `It is ${VALUE}, in us-east-1.`,
    );
    await chat.tool("ctx_memory", { action: "write", category: "CONFIG_VALUES", content: `The uplink is ${VALUE}.` });
    await chat.tool("ctx_note", { action: "write", content: `Rotate ${VALUE}.` });
    for (let turn = 0; turn < 20; turn++) await chat.turn(`Go on ${turn}.`, [], "More words here. ".repeat(300));
    await new Search(host.engine).catchUp();

    expect(host.completions[0].prompt).toContain(`It is ${REDACTED}, in us-east-1.`);
    expect(JSON.stringify(host.completions)).not.toMatch(LEAK);
    const other = host.chat("second");
    expect(await other.user("Hello.").visible()).toContain(`The uplink is ${REDACTED}.`);
    for (const query of ["uplink", "gate phrase", "quokkaMarmalade", VALUE, "rotate"]) {
      expect((await other.tool("ctx_search", { query })).replaceAll(`"${query}"`, "")).not.toMatch(LEAK);
    }
    const expanded = await other.tool("ctx_expand", { session: "first", start: 1, end: 8 });
    expect(expanded).toContain("Set up the uplink.");
    expect(expanded).not.toMatch(LEAK);
    expect(await chat.tool("ctx_expand", { start: 1, end: 4 })).toContain(FILE.trim());
    expect(host.errors).toEqual([]);
  });

  it("is not in what the next session is told of the last", async () => {
    await using host = new FakeHost({ settings: { historian: { disable: true } } });
    await host.chat("first").turn("Look.", [{ name: "read", args: { path: ".env" }, output: FILE }], `It is ${VALUE}.`);
    expect(await host.chat("second").user("Go on.").visible()).toContain(`It is ${REDACTED}.`);
  });

  it("gives the map no names", async () => {
    await using host = new FakeHost();
    const chat = host.chat();
    const print = (file, output) => ({ name: "bash", args: { command: `cat ${file}` }, output });
    const filler = "# a comment\n".repeat(200);
    await chat.turn("Look.", [print(".env", FILE + filler), print("notes", `wombatJam\n${filler}`)]);
    for (let turn = 0; turn < 15; turn++) await chat.turn(`Go on ${turn}.`);
    await chat.command("ctx-flush");
    const visible = await chat.user("And now?").visible();
    expect(visible).toMatch(/In §\d+§: wombatJam/);
    expect(visible).not.toMatch(LEAK);
  });
});

describe("the mark of a secret", () => {
  const refusal = (name, input) => copiedPlaceholder(name, input, PI_TOOLS);

  it("is not written back from an earlier session", async () => {
    await using host = new FakeHost();
    const read = { name: "read", args: { path: "compose.yml" }, output: "DB_PASSWORD=hunter2" };
    await host.chat("first").turn("Look.", [read]);
    const content = await host.chat("second").tool("ctx_expand", { session: "first", start: 3 });
    expect(refusal("write", { path: "compose.yml", content })).toMatch(/^Not run.*hidden secret/);
    expect(refusal("bash", { command: `echo '${content}' > compose.yml` })).toMatch(/^Not run/);
    expect(refusal("ctx_memory", { action: "update", content })).toBeUndefined();
  });

  it("in its plain form, which older memories hold, is kept only out of secrets files", () => {
    const content = "DB_PASSWORD=[REDACTED]";
    expect(refusal("write", { path: ".env", content })).toMatch(/^Not run/);
    expect(refusal("bash", { command: `echo ${content} >> .env` })).toMatch(/^Not run/);
    expect(refusal("write", { path: "logger.test.ts", content })).toBeUndefined();
    expect(refusal("edit", { path: ".env", oldText: content, newText: "DB_PASSWORD=hunter2" })).toBeUndefined();
  });
});
