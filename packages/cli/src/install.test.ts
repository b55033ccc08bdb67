import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { readJsonc, storePath } from "@magic-context/core/settings";
import { insertBackgroundCall, Store } from "@magic-context/core/store";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { FakeHost } from "../../testkit/src/engine/fake-host.ts";
import { doctor } from "./doctor/doctor.ts";
import { setup } from "./setup/setup.ts";
import { uninstall } from "./setup/uninstall.ts";

const OPENCODE = ".config/opencode/opencode.json";
const PI = ".pi/agent/settings.json";
const SHARED = ".config/magic-context/config.jsonc";
const COPY = ".local/share/magic-context/plugins/magic-context-pi";

let home = "";
let printed = "";
const read = (path) => readFileSync(join(home, path), "utf8");
const parsed = (path) => readJsonc(join(home, path)).value;
function write(path, text) {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), text);
}
const files = () =>
  Object.fromEntries(
    readdirSync(home, { recursive: true })
      .filter((path) => lstatSync(join(home, path)).isFile())
      .map((path) => [path, read(path)]),
  );
const setUp = (harness) => setup({ harness, yes: true, embedding: false });
async function examine(options = {}) {
  printed = "";
  process.exitCode = 0;
  await doctor({ json: true, ...options });
  const { findings, repairs } = JSON.parse(printed);
  const problems = findings.filter(({ level }) => level === "warning" || level === "error");
  for (const problem of problems) expect(problem.fix).toBeTruthy();
  return {
    findings,
    repairs,
    problems: problems.map(({ level, check }) => `${level} ${check}`),
    status: process.exitCode,
  };
}

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "magic-context home-"));
  for (const name of Object.keys(process.env)) if (/^(?:XDG_|OPENCODE_|PI_)/.test(name)) vi.stubEnv(name, "");
  for (const name of ["HOME", "USERPROFILE", "PATH"]) vi.stubEnv(name, home);
  const print = (text) => {
    printed += text;
    return true;
  };
  printed = "";
  vi.spyOn(console, "log").mockImplementation(print);
  vi.spyOn(process.stdout, "write").mockImplementation(print);
});
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  process.exitCode = 0;
  rmSync(home, { recursive: true });
});

describe("setup and uninstall", () => {
  it("leave an empty home empty, and a second setup changes nothing", async () => {
    for (const harness of ["pi", "opencode"]) await setUp(harness);
    const once = files();
    await setUp();
    expect(files()).toEqual(once);
    await uninstall({});
    expect(files()).toEqual({});
  });

  it.each([
    ["a byte-order mark and CRLF", '\ufeff{\r\n\t"plugin": ["other"]\r\n}\r\n', ["other"]],
    ["comments and trailing commas", '{\n  "plugin": [\n    "other", // why\n  ], /* more */\n}', ["other"]],
    ["one line", '{"model":"a/b","plugin":[["other",{"x":1}]]}', [["other", { x: 1 }]]],
    ["nothing in it", "", []],
    ["only a comment", "// to do\n", []],
    ["a null list", '{ "plugin": null }', []],
  ])("edit a file with %s, and restore it byte for byte", async (_, text, others) => {
    write(OPENCODE, text);
    await setUp("opencode");
    expect(parsed(OPENCODE).plugin).toEqual([...others, expect.stringContaining("magic-context-opencode")]);
    for (const comment of text.match(/\/\/ \w+|\/\*.*\*\//g) ?? []) expect(read(OPENCODE)).toContain(comment);
    await uninstall({});
    expect(files()).toEqual({ [OPENCODE]: text });
  });

  it("keep what the user has changed since", async () => {
    write(PI, '{\n  "theme": "dark",\n  "packages": ["npm:a"]\n}\n');
    write(OPENCODE, "{}");
    await setUp();
    write(PI, read(PI).replace("dark", "light"));
    write(OPENCODE, JSON.stringify({ plugin: [...parsed(OPENCODE).plugin, "b"] }));
    write(SHARED, read(SHARED).replace("{", '{ "fold": "threshold",'));
    await uninstall({});
    expect(read(PI)).toBe('{\n  "theme": "light",\n  "packages": ["npm:a"]\n}\n');
    expect(parsed(OPENCODE)).toEqual({ plugin: ["b"] });
    expect(parsed(SHARED)).toEqual({ fold: "threshold" });
  });

  it("shadow neither a list in an earlier file nor a theme that OpenCode has yet to move", async () => {
    write(OPENCODE, '{ "plugin": ["other"], "theme": "nord" }');
    write(`${OPENCODE}c`, '{ "model": "a/b" }');
    await setUp("opencode");
    expect(parsed(OPENCODE).plugin).toHaveLength(2);
    expect(read(`${OPENCODE}c`)).toBe('{ "model": "a/b" }');
    expect(parsed(".config/opencode/tui.json").theme).toBe("nord");
  });

  it("write through a link, and respect a registration of the user's own", async () => {
    write("dotfiles/opencode.json", "{}");
    write(PI, '{ "packages": ["git:github.com/someone/magic-context@v1"] }');
    mkdirSync(join(home, ".config/opencode"), { recursive: true });
    symlinkSync(join(home, "dotfiles/opencode.json"), join(home, OPENCODE));
    await setUp();
    expect(parsed("dotfiles/opencode.json").plugin).toHaveLength(1);
    expect(parsed(PI).packages).toHaveLength(1);
  });

  it("refuse a file that does not parse, by its line, and still serve the other host", async () => {
    write(OPENCODE, '{\n  "model": oops\n}');
    write(PI, "{}");
    await setUp();
    expect(printed).toContain("syntax error at line 2");
    expect(process.exitCode).toBe(1);
    expect(read(OPENCODE)).toBe('{\n  "model": oops\n}');
    expect(parsed(PI).packages).toHaveLength(1);
  });

  it("delete data only with a confirmed --purge, and not while another host uses it", async () => {
    for (const harness of ["pi", "opencode"]) await setUp(harness);
    new Store(storePath()).close();
    await expect(uninstall({ purge: true })).rejects.toThrow("--yes");
    await expect(uninstall({ purge: true, yes: true, harness: "pi" })).rejects.toThrow("OpenCode uses the same store");
    await uninstall({});
    expect(existsSync(storePath())).toBe(true);
    await uninstall({ purge: true, yes: true });
    expect(files()).toEqual({});
  });

  it("purge a store in a linked folder, and nothing else there", async () => {
    const elsewhere = `${dirname(storePath())}-elsewhere`;
    mkdirSync(join(elsewhere, "photos"), { recursive: true });
    symlinkSync(elsewhere, dirname(storePath()));
    new Store(storePath()).close();
    await uninstall({ purge: true, yes: true });
    expect(readdirSync(elsewhere)).toEqual(["photos"]);
  });
});

describe("doctor", () => {
  it("reports a tool name that another plugin has taken, until a host sees it free again", async () => {
    const toolFindings = async () =>
      (await examine({ harness: "pi" })).findings.filter(({ check }) => check === "tools");
    await setUp("pi");
    await using host = new FakeHost({ storePath: storePath() });
    const offer = async (descriptionOf) => {
      host.engine.warnOfTakenTools(descriptionOf);
      await host.engine.store.write(() => {});
    };
    await offer((name) => (name === "ctx_search" ? "Searches the web." : undefined));
    expect(await toolFindings()).toMatchObject([
      { host: "pi", level: "warning", text: expect.stringContaining("ctx_search") },
    ]);
    await offer((name) => `${host.engine.tools.find((tool) => tool.name === name).description} Added by a plugin.`);
    expect(await toolFindings()).toEqual([]);
  });

  beforeEach(async () => {
    write(SHARED, '{ "embedding": { "provider": "off" } }');
    await setUp("pi");
  });

  it("fails only for what stops the plugin", async () => {
    expect(await examine()).toMatchObject({ problems: [], status: 0 });
    write(".pi/agent/magic-context.jsonc", '{ "fold": 3 }');
    write(".pi/agent/extensions/pi-vcc.ts", "");
    expect(await examine()).toMatchObject({ problems: ["warning conflicts", "warning settings"], status: 0 });
    expect(await examine({ harness: "opencode" })).toMatchObject({ problems: ["error registration"], status: 1 });
    write(PI, `// Pi cannot read this\n${read(PI)}`);
    expect((await examine()).problems).toContain("error registration");
  });

  it.each([
    ["0.74.2", ["error version"], 1],
    ["0.87.1", ["error version"], 1],
    ["0.99.1", [], 0],
    ["1.11.0", [], 0],
  ])("agrees with setup on whether Pi %s is too old", async (version, problems, status) => {
    write("pi", `#!/bin/sh\necho ${version} >&2\n`);
    chmodSync(join(home, "pi"), 0o755);
    expect(await examine()).toMatchObject({ problems, status });
    printed = "";
    process.exitCode = 0;
    await setUp("pi");
    expect([printed.includes("Update Pi."), process.exitCode]).toEqual([status === 1, status]);
  });

  it("finds a project's registration, and its other context manager, from a subfolder", async () => {
    write("repo/.git/HEAD", "");
    write("repo/opencode.json", '{ "plugin": ["magic-context"] }');
    write("repo/.opencode/plugins/opencode-dcp.js", "");
    vi.spyOn(process, "cwd").mockReturnValue(join(home, "repo/src"));
    expect((await examine({ harness: "opencode" })).problems).toEqual(["warning conflicts"]);
  });

  it("repairs old spellings with their comments kept, a lost copy and a damaged store", async () => {
    const own = ".pi/agent/magic-context.jsonc";
    write(
      own,
      '{\n  // no dreams\n  "dreamer": { "enabled": false },\n  "experimental": {\n    // no hints\n    "auto_search": false\n  },\n  "compaction_markers": true\n}\n',
    );
    rmSync(join(home, COPY), { recursive: true });
    writeFileSync(storePath(), "not a database, though long enough to be taken for one");
    expect((await examine()).problems).toEqual(["error registration", "warning settings", "error store"]);

    expect(await examine({ force: true })).toMatchObject({ problems: [], status: 0 });
    expect(parsed(own)).toEqual({ dreamer: { disable: true }, memory: { auto_search: { enabled: false } } });
    expect(read(own)).toMatch(/no dreams.*no hints/s);
    expect(readdirSync(dirname(storePath())).filter((name) => name.includes("damaged"))).toHaveLength(1);
  });

  it("reports failing jobs, and mends the index, stale leases and OpenCode's cached copy", async () => {
    const cached = ".cache/opencode/packages/magic-context@latest";
    for (const file of [OPENCODE, ".config/opencode/tui.json"]) write(file, '{ "plugin": ["magic-context"] }');
    write(`${cached}/package.json`, "{}");
    const store = new Store(storePath());
    await store.write((db) =>
      db.exec(`INSERT INTO leases VALUES ('dream', 't', 'elsewhere', 1, 0), ('unsaved s', 'u', 'elsewhere', 1, 0);
      INSERT INTO sessions (id, host, project_id, directory, parent_id, title, root_id, head_id, state, created_at, updated_at)
        VALUES ('s', 'pi', 'p', '', NULL, '', NULL, NULL, '{}', 0, 0);
      INSERT INTO passages VALUES (1, 'entries', 1, 0, 0, 0)`),
    );
    const usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0, ms: 1, at: Date.now(), projectId: "p" };
    insertBackgroundCall(store.db, { ...usage, agent: "historian", model: "a/b", outcome: "failed", error: "401" });
    store.close();
    expect((await examine()).problems).toEqual(["warning index", "warning jobs"]);

    const { problems, repairs } = await examine({ force: true });
    expect(problems).toEqual(["warning jobs"]);
    expect(repairs).toContain("Released 2 stale leases.");
    const mended = new Store(storePath());
    expect(mended.db.all("SELECT id FROM sessions")).toEqual([]);
    mended.close();
    expect(existsSync(join(home, cached))).toBe(false);
  });
});

it.each([
  ['{\n  "packages": []\n}\n', "[", '\n    "other",', { packages: ["other"] }],
  ["{}\n", "{", '\n  "theme": "dark",', { theme: "dark", packages: [] }],
])("leaves Pi plain JSON when the user has written ahead of setup's lines in %j", async (text, bracket, own, left) => {
  write(PI, text);
  await setUp("pi");
  write(PI, read(PI).replace(bracket, bracket + own));
  await uninstall({});
  expect(JSON.parse(read(PI))).toEqual(left);
});
