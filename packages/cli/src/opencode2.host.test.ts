import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { storePath } from "@magic-context/core/settings";
import { openDatabase } from "@magic-context/core/store";
import { idleRig } from "@magic-context/testkit/contract/on-screen";
import { Stage } from "@magic-context/testkit/contract/stage";
import { writeFile } from "@magic-context/testkit/hosts/base";
import { REPOSITORY } from "@magic-context/testkit/hosts/products";
import { Terminal } from "@magic-context/testkit/hosts/terminal";
import { expect, it } from "vitest";

it("sets OpenCode 2 up, sidebar included, checks its models, replays a session, and leaves nothing behind", {
  tags: ["tmux"],
}, async () => {
  execFileSync("bun", [join(REPOSITORY, "scripts/build.ts"), "plugin", "cli"]);
  const settings = { historian: { model: "scripted/claude-scripted-small" }, dreamer: { model: "scripted/missing" } };
  await using rig = await idleRig(new Stage("opencode2"), { plugin: undefined, settings });
  const launch = rig.host.launch("tui");
  const bin = join(rig.host.home, "bin");
  mkdirSync(bin);
  symlinkSync(launch.command, join(bin, "opencode"));
  const env = { ...launch.env, PATH: [bin, "/usr/bin", "/bin"].join(delimiter) };
  const run = async (command, ...args) => (await promisify(execFile)(command, args, { env, cwd: launch.cwd })).stdout;
  const magicContext = (...args) => run(process.execPath, join(REPOSITORY, "packages/cli/dist/index.js"), ...args);
  const cli = (...args) => magicContext(...args, "--harness", "opencode2");
  const pathOf = (name) => join(rig.host.home, ".config/opencode", name);
  const before = readFileSync(pathOf("opencode.json"), "utf8");

  await cli("setup", "--yes", "--no-embedding");
  const { findings } = JSON.parse(await cli("doctor", "--json"));
  expect(findings).toContainEqual(expect.objectContaining({ level: "ok", text: "OpenCode 2.2.5" }));
  const problems = findings.filter(({ level }) => level === "warning" || level === "error");
  expect(problems.map(({ text }) => text)).toEqual([expect.stringContaining("does not offer scripted/missing")]);

  {
    using terminal = new Terminal(launch, 150, 42);
    await terminal.shows(/claude-scripted/);
    await terminal.submit("Hello there");
    expect((await terminal.shows(/Done\..*Historian +idle/s)).match(/Magic Context/g)).toHaveLength(1);
    await terminal.submit("/ctx-status ");
    await terminal.shows(/Magic Context +esc.*Threshold: 31.2k tokens/s);
    terminal.press("Escape");
    await terminal.shows((screen) => !screen.includes("Threshold"));
    await terminal.submit("/ctx-recomp ");
    await terminal.shows(/nothing to summarise/);
  }

  const store = openDatabase(storePath(env), { readOnly: true });
  const { id } = store.get("SELECT id FROM sessions");
  store.close();
  expect(JSON.parse(await magicContext("replay", id, "--json")).with.requests).toHaveLength(1);

  await cli("uninstall", "--yes");
  expect(readFileSync(pathOf("opencode.json"), "utf8")).toBe(before);
  expect(readFileSync(pathOf("cli.json"), "utf8")).not.toContain("magic-context");

  // As `opencode plugin add` registers it.
  const added = { plugins: [{ package: join(REPOSITORY, "packages/plugin") }] };
  writeFile(pathOf("opencode.json"), added);
  await cli("setup", "--yes", "--no-embedding");
  expect(JSON.parse(readFileSync(pathOf("opencode.json"), "utf8"))).toEqual(added);
  await cli("uninstall", "--yes");
  expect(JSON.parse(readFileSync(pathOf("opencode.json"), "utf8"))).toEqual({ plugins: [] });
});
