import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { FakeHost } from "../../testkit/src/engine/fake-host.ts";
import { Folders } from "../../testkit/src/engine/folders.ts";

function commandIn(disk, folder) {
  const env = { ...process.env, HOME: disk.home, XDG_DATA_HOME: disk.home, XDG_CONFIG_HOME: disk.home };
  return (...args) =>
    spawnSync(process.execPath, [join(import.meta.dirname, "index.ts"), ...args], {
      env: { ...env, MAGIC_CONTEXT_CWD: disk.path(folder) },
      encoding: "utf8",
    });
}

it("lists and joins the sessions that were imported after their repository had moved", () => {
  using disk = new Folders();
  disk.repository("moved");
  const timestamp = "2026-01-01T00:00:00.000Z";
  const message = { role: "user", content: "We deploy the alpaca service.", timestamp: Date.parse(timestamp) };
  const lines = [
    { type: "session", version: 3, id: "imported", timestamp, cwd: disk.path("app") },
    { type: "message", id: "1", parentId: null, timestamp, message },
  ];
  writeFileSync(disk.path("session.jsonl"), lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  const run = commandIn(disk, "moved");
  expect(run("import", "--from", "pi", disk.path("session.jsonl")).stdout).toContain("Imported 1 entry");
  expect(run("project", "list").stdout).toContain(`app: 0 memories, 0 notes, 1 session\n  ${disk.path("app")} (gone)`);
  expect(run("project", "join", "ap")).toMatchObject({ status: 1, stderr: expect.stringContaining('no project "ap"') });
  expect(run("project", "join", "../app").stdout).toContain("Joined app");
  expect(run("search", "alpaca").stdout).toContain("alpaca service");
  expect(JSON.parse(run("project", "list", "--json").stdout)).toMatchObject([{ name: "moved", sessions: 1 }]);
  expect(run("project", "leave").stdout).toBe("moved is now a project of its own.\n");
  expect(run("project", "list").stdout).toContain("app: 0 memories, 0 notes, 1 session");
});

it("moves one session with its subagent, memory and note, and leaves the others", async () => {
  using disk = new Folders();
  const storePath = disk.path("magic-context/context.db");
  await using host = new FakeHost({ home: disk.home, storePath, directory: disk.path("wrong") });
  for (const word of ["alpaca", "bison"]) {
    const chat = host.chat(`session-${word}`);
    await chat.turn(`We deploy the ${word} service.`);
    await chat.tool("ctx_memory", { action: "write", category: "NAMING", content: `The cluster is named ${word}.` });
    await chat.tool("ctx_note", { action: "write", content: `Restart ${word} later.` });
  }
  await host.chat("subagent", { parentId: "session-alpaca" }).turn("Look around.");
  disk.make("right");
  const run = commandIn(disk, "right");
  expect(run("project", "list", "wrong").stdout).toMatch(/^n-alpaca /m);
  expect(run("project", "move", "n-alpaca", "nothing")).toMatchObject({ status: 1, stdout: "" });
  expect(run("project", "move", "n-alpaca").stdout).toBe("Moved 1 session to right.\n");
  const listed = run("project", "list").stdout;
  expect(listed).toContain("right: 1 memory, 1 note, 2 sessions");
  expect(listed).toContain("wrong: 1 memory, 1 note, 1 session");
  expect(await host.chat("new").user("Hello.").visible()).toMatch(/^(?!.*alpaca).*bison/s);
});
