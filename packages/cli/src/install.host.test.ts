import { execFile } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { binOf, writeScript } from "@magic-context/testkit/hosts/base";
import { claudeBin } from "@magic-context/testkit/hosts/claude-code";
import { startRig } from "@magic-context/testkit/hosts/rig";
import { afterAll, beforeAll, expect, it } from "vitest";

const CHECKOUT = join(import.meta.dirname, "../../..");
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "magic-context-install-")));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** As in a user's shell: nothing that `npm test` sets, and none of the checkout's tools but Node and the hosts. */
const bin = join(scratch, "bin");
mkdirSync(bin);
symlinkSync(process.execPath, join(bin, "node"));
symlinkSync(binOf("opencode-ai", "opencode"), join(bin, "opencode"));
symlinkSync(binOf("@earendil-works/pi-coding-agent", "pi"), join(bin, "pi"));
// `doctor` asks every host for its version, and must not find the machine's own Codex.
writeScript(join(bin, "codex"), ["false"]);
// It hides any Claude Code of the user's. The test that wants one puts the testkit's own ahead of it.
writeScript(join(bin, "claude"), ["false"]);
const SHELL = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(?:npm_(?!config_registry)|NODE_ENV|XDG_)/.test(name)),
  ),
  PATH: [bin, ...process.env.PATH.split(delimiter).filter((path) => !path.includes("node_modules"))].join(delimiter),
};
const run = async (cwd, command, args, env = {}) =>
  (await promisify(execFile)(command, args, { cwd, env: { ...SHELL, ...env } })).stdout.trim();

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());
const megabytesIn = (folder) => filesIn(folder).reduce((sum, path) => sum + statSync(path).size, 0) / 2 ** 20;

/** A repository of the work tree as it stands. Packing it builds it. */
const clone = join(scratch, "clone");
let tarball = "";
beforeAll(async () => {
  const files = (await run(CHECKOUT, "git", ["ls-files", "-co", "--exclude-standard"])).split("\n");
  for (const file of files) if (existsSync(join(CHECKOUT, file))) cpSync(join(CHECKOUT, file), join(clone, file));
  const author = ["-c", "user.name=Test", "-c", "user.email=test@localhost"];
  for (const args of [["init"], ["add", "."], [...author, "commit", "-qm", "Snapshot"]]) await run(clone, "git", args);
  tarball = join(scratch, await run(clone, "npm", ["pack", "--silent", "--pack-destination", scratch]));
});

it("builds without the test hosts, the browser driver or the embedding runtime", () => {
  const heavy = ["opencode-ai", "@earendil-works", "playwright-core", "@huggingface", "vitest"];
  expect(heavy.filter((name) => existsSync(join(clone, "node_modules", name)))).toEqual([]);
});

it.each(["pi", "opencode"])("loads in %s from the root of a built clone, without setup", async (host) => {
  await using rig = await startRig({ host, plugin: clone });
  expect((await rig.say("Hello.")).request.tools.map(({ name }) => name)).toContain("ctx_expand");
});

it("gives Codex the user's own environment through a clone's alias, and none of npm's", async () => {
  const folder = mkdtempSync(join(scratch, "own-"));
  writeFileSync(join(folder, "codex"), "#!/bin/sh\nenv\n", { mode: 0o755 });
  const env = { PATH: [folder, SHELL.PATH].join(delimiter), HOME: folder };
  const alias = ["--prefix", clone, "run", "-s", "cli", "--"];
  const seen = (await run(folder, "npm", [...alias, "codex", "--version"], env)).split("\n");
  expect(seen).toContain(`PATH=${env.PATH}`);
  expect(seen.filter((line) => /^(?:npm_(?!config_registry)|MAGIC_CONTEXT_CWD)/.test(line))).toEqual([]);
});

async function install(source) {
  const app = mkdtempSync(join(scratch, "app-"));
  writeFileSync(join(app, "package.json"), "{}");
  await run(app, "npm", ["install", source]);
  return app;
}

it.each([
  ["a tarball", () => tarball, []],
  ["a git URL", () => `git+file://${clone}`, ["--no-embedding"]],
])(
  "installs from %s, serves both hosts, passes doctor and leaves their settings as they were",
  async (name, source, flags) => {
    const app = await install(source());
    expect(readdirSync(join(app, "node_modules")).filter((name) => name[0] !== ".")).toEqual(["magic-context"]);
    expect(filesIn(app).filter((path) => /\.(?:node|wasm|ts)$/.test(path))).toEqual([]);

    const home = join(scratch, `home for ${name}`);
    const npm = { npm_config_cache: join(homedir(), ".npm"), npm_config_userconfig: join(homedir(), ".npmrc") };
    const cli = (...args) => run(app, "npx", ["magic-context", ...args], { HOME: home, ...npm });

    // The home is empty but for what points the hosts at the scripted provider.
    await using pi = await startRig({ host: "pi", home });
    await using opencode = await startRig({ host: "opencode", home });
    const rigs = [pi, opencode];
    await Promise.all(rigs.map(({ host }) => host.stop()));
    rmSync(join(home, ".config/opencode/tui.json"));
    const settingsFiles = () =>
      [".pi/agent", ".config", ".config/opencode"].flatMap((folder) =>
        readdirSync(join(home, folder), { withFileTypes: true })
          .filter((entry) => entry.name !== "sessions")
          .map((entry) => [entry.name, entry.isFile() && readFileSync(join(entry.parentPath, entry.name), "utf8")]),
      );
    const before = settingsFiles();

    for (const { host } of rigs) await cli("setup", "--harness", host.name, "--yes", ...flags);
    const plugins = join(home, ".local/share/magic-context/plugins");
    for (const plugin of readdirSync(plugins)) expect(megabytesIn(join(plugins, plugin))).toBeLessThan(3);

    // The hosts must not need the folder that setup was run from.
    const installed = join(app, "node_modules");
    renameSync(installed, `${installed}-away`);
    for (const rig of rigs) {
      await rig.host.start();
      await rig.say(`The heron of ${rig.host.name} nests on the weir.`, ["Noted."]);
      expect(await rig.callTool("ctx_expand", { start: 1 })).toContain("nests on the weir");
      await rig.host.stop();
      expect(rig.host.errors).toEqual([]);
      expect(rig.host.notices).toEqual([]);
    }
    renameSync(`${installed}-away`, installed);
    expect(readFileSync(join(plugins, "../magic-context.log"), "utf8")).toMatch(
      /no fold \(.* against a threshold of .*rent .*\); no historian run \(\w/,
    );

    const { ok, findings } = JSON.parse(await cli("doctor", "--json"));
    expect(findings.filter(({ level }) => level === "warning" || level === "error")).toEqual([]);
    expect(ok).toBe(true);
    const textOf = (check) => findings.filter((finding) => finding.check === check).map(({ text }) => text);
    expect(textOf("version")).toEqual(["OpenCode 1.19.5", "Pi 1.11.0"]);
    expect(textOf("store")[0]).toContain("2 sessions");
    expect(textOf("embedding")[0]).toContain(flags.length > 0 ? "not installed" : "384 dimensions");

    await cli("uninstall");
    expect(settingsFiles()).toEqual(before);
    expect(readdirSync(join(plugins, "..")).filter((name) => !/^context\.db|\.log$/.test(name))).toEqual([]);
    for (const rig of rigs) {
      await rig.host.start();
      const { text, request } = await rig.say("And without it?");
      expect(text).toContain("nests on the weir");
      expect(request.tools.map(({ name }) => name)).not.toContain("ctx_expand");
    }
  },
  400_000,
);

it("gives Codex an alias from a tarball, which works once that is gone, and takes it away again", async () => {
  const app = await install(tarball);
  await using rig = await startRig({ host: "codex" });
  await rig.host.stop();
  const { cwd, env } = rig.host.launch("print");
  const inShell = async (command, ...args) => {
    const running = promisify(execFile)(command, args, { cwd, env: { ...env, SHELL: "/bin/zsh" } });
    running.child.stdin.end();
    return (await running).stdout;
  };
  const installed = join(app, "node_modules");
  const cli = (...args) => inShell(join(installed, ".bin/magic-context"), ...args, "--harness", "codex");
  expect(await cli("setup", "--yes", "--no-embedding")).toContain("Run mcodex");

  renameSync(installed, `${installed}-away`);
  rig.provider.queue({ calls: [{ name: "ctx_expand", args: { start: 1 } }] }, "Done.");
  await inShell("/bin/sh", "-c", ". ~/.zshrc\nmcodex exec 'The heron nests on the weir.'");
  expect(rig.provider.last().results[0].text).toContain("nests on the weir");
  renameSync(`${installed}-away`, installed);

  // The gateway does not run on Bun, so the command hands over to Node.
  rig.provider.queue("Done on Bun.");
  const onBun = [join(CHECKOUT, "node_modules/.bin/bun"), join(installed, ".bin/magic-context")];
  expect(await inShell(...onBun, "codex", "exec", "The otter swims.")).toContain("Done on Bun.");
  expect(rig.provider.last().text).toContain("§1§ The otter swims.");

  const { findings } = JSON.parse(await cli("doctor", "--json"));
  expect(findings.filter(({ level }) => level === "warning" || level === "error")).toEqual([]);
  await cli("uninstall");
  expect(existsSync(join(rig.host.home, ".zshrc"))).toBe(false);
  expect(existsSync(join(rig.host.home, ".local/share/magic-context/plugins"))).toBe(false);
});

it("sets Claude Code up from a tarball, for a host that has no Node on its PATH, and leaves no trace", async () => {
  const app = await install(tarball);
  await using rig = await startRig({ host: "claude-code", realTools: true, env: { PATH: "/usr/bin:/bin" } });
  const { host } = rig;
  await host.stop();
  const settings = join(host.home, ".claude/settings.json");
  const before = readFileSync(settings, "utf8");
  const ownBin = join(host.home, "bin");
  writeScript(join(ownBin, "claude"), [claudeBin()]);
  const env = { ...host.launch("print").env, PATH: [ownBin, "/usr/bin", "/bin"].join(delimiter) };
  const command = [join(app, "node_modules/.bin/magic-context")];
  const cli = (...args) =>
    promisify(execFile)(process.execPath, [...command, ...args], { cwd: host.project, env }).catch((failed) => failed);
  const problems = async () =>
    JSON.parse((await cli("doctor", "--json")).stdout).findings.filter(({ level }) => level === "error");

  const { stdout } = await cli("setup", "--harness", "claude-code", "--yes", "--no-embedding");
  expect(stdout).toContain("spend your plan");
  await host.start();
  await rig.say("The heron nests on the weir.");
  expect(await rig.callTool("ctx_expand", { start: 1 })).toContain("nests on the weir");
  await host.stop();
  expect([host.errors, host.notices, await problems()]).toEqual([[], [], []]);

  const registered = readFileSync(settings, "utf8");
  writeFileSync(settings, JSON.stringify({ ...JSON.parse(registered), disableAllHooks: true }));
  expect(await problems()).toMatchObject([{ text: expect.stringContaining("Mods are off") }]);
  writeFileSync(settings, registered);

  await cli("uninstall");
  expect(readFileSync(settings, "utf8")).toBe(before);
  await host.start();
  // A resumed session keeps the tools' old definitions for its cache, so the host's own list is what tells.
  expect((await rig.say("And without it?")).text).toContain("nests on the weir");
  const { tools, plugins, plugin_errors } = host.events.findLast(({ subtype }) => subtype === "init");
  expect(JSON.stringify([tools, plugins])).not.toContain("magic-context");
  expect([tools.includes("Read"), plugin_errors]).toEqual([true, undefined]);
});
