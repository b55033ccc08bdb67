import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { dataDir } from "@magic-context/core/settings";
import { runCli } from "@magic-context/testkit/hosts/cli";
import { productFor, REPOSITORY } from "@magic-context/testkit/hosts/products";
import { createHost, Rig } from "@magic-context/testkit/hosts/rig";
import { ScriptedProvider } from "@magic-context/testkit/provider/provider";
import { beforeAll, expect, it } from "vitest";

beforeAll(() => void execFileSync("bun", [join(REPOSITORY, "scripts/build.ts"), "pi", "plugin", "cli"]));

const LIVE = ["doctor", "--live", "--yes", "--json"];
/** Cut off at its limit, as a small model's often is. Pi then exits with an error. */
const REPLY = { text: "370, since", cutOff: true };
/** OpenCode starts anew for each of the four prompts. */
const long = it.skipIf(!process.env.FULL_CONTRACT);

/** A host that is set up and not running, with a model that thinks and reads each file that it is asked to. */
async function userOf(name) {
  const provider = await ScriptedProvider.start({ realTools: true });
  const { plugin } = productFor(name);
  const settings = { embedding: { provider: "off" } };
  const host = createHost(name, { providerUrl: provider.url, realTools: true, plugin, settings });
  const read = (parcel) => ({
    name: "read",
    args: { [name === "opencode" ? "filePath" : "path"]: `parcel-${parcel}.txt` },
  });
  provider.queue(...[1, 2, 3].flatMap((parcel) => [{ thinking: `Parcel ${parcel}.`, calls: [read(parcel)] }, REPLY]));
  return new Rig(provider, host);
}

const liveIn = ({ stdout }) =>
  JSON.parse(stdout)
    .findings.filter(({ check }) => check.startsWith("live "))
    .map(({ level, check, text }) => `${level} ${check}: ${text}`);

function expectNothingLeft({ host }) {
  expect(existsSync(dataDir(host.launch("print").env))).toBe(false);
  expect(readdirSync(join(host.home, "tmp")).filter((name) => name.startsWith("magic-context"))).toEqual([]);
  if (host.name === "pi") return expect(existsSync(join(host.home, ".pi/agent/sessions"))).toBe(false);
  using db = new DatabaseSync(join(host.home, ".local/share/opencode/opencode.db"), { readOnly: true });
  const tables = db.prepare("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'session%'").all();
  expect(tables.length).toBeGreaterThan(0);
  expect(tables.flatMap(({ name }) => db.prepare(`SELECT * FROM ${name}`).all())).toEqual([]);
}

async function provesTheHost(name) {
  await using rig = await userOf(name);
  const run = await runCli(rig.host, [...LIVE, "--issue"]);
  expect(liveIn(run)).toEqual([
    expect.stringMatching(/^note live session: 7 requests to scripted\/claude-scripted and 1 background call/),
    "ok live fold: A folded prompt with thinking and tool calls was accepted.",
    expect.stringMatching(/^ok live cache: Before the fold: 3 of 3/),
    expect.stringMatching(/^ok live cache: After the fold: 2 of 2/),
    expect.stringMatching(/^ok live usage/),
    expect.stringMatching(/^ok live historian/),
  ]);
  expect(run.code).toBe(0);

  const { requests } = rig.provider;
  const { raw, results, request } = rig.provider.last();
  expect(raw).toContain("Parcel 2.");
  expect(raw).not.toContain("Parcel 1.");
  expect(results.map(({ text }) => text.includes("Item 20 weighs"))).toEqual([true, true]);
  expect(request.tools.filter(({ name }) => !/^(read|skill|ctx_\w+)$/.test(name))).toEqual([]);
  const statedTokens = Number(/up to ([\d.]+)k tokens in/.exec(run.stderr)[1]) * 1000;
  expect(requests.reduce((sum, { tokens }) => sum + tokens, 0)).toBeLessThan(statedTokens);
  expect(readFileSync(JSON.parse(run.stdout).report, "utf8")).toMatch(/live fold +A folded.*Log of the live session/s);
  expectNothingLeft(rig);
}

async function reportsThePlainForm(name) {
  await using rig = await userOf(name);
  rig.provider.options.respond = ({ raw }) =>
    raw.includes("A record of what came before") && raw.includes("Parcel 2.")
      ? { status: 400, message: "No old thoughts here." }
      : undefined;
  const findings = liveIn(await runCli(rig.host, LIVE));
  expect(findings).toContainEqual(expect.stringMatching(/^warning live fold: .*plain form accepted.*No old thoughts/));
  expectNothingLeft(rig);
}

async function cleansUpAfterCtrlC(name) {
  await using rig = await userOf(name);
  const interrupt = new AbortController();
  rig.provider.options.respond = () => {
    interrupt.abort();
    return { hang: true };
  };
  const run = await runCli(rig.host, LIVE, interrupt.signal);
  expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining("Cancelled.") });
  expect(rig.provider.requests).toHaveLength(1);
  expectNothingLeft(rig);
}

it.each(["pi", "opencode"])("proves %s within the stated cost, and leaves nothing behind", provesTheHost);
long("proves OpenCode 2 too", () => provesTheHost("opencode2"));

it("reports a fold that Pi's provider takes only in the plain form", () => reportsThePlainForm("pi"));
long.each(["opencode", "opencode2"])("reports the plain form in %s too", reportsThePlainForm);

it("cleans up after Ctrl-C in Pi", () => cleansUpAfterCtrlC("pi"));
long.each(["opencode", "opencode2"])("cleans up after Ctrl-C in %s too", cleansUpAfterCtrlC);

it("stops a model that keeps calling tools", async () => {
  await using rig = await userOf("pi");
  const again = { calls: [{ name: "read", args: { path: "parcel-1.txt" } }] };
  rig.provider.options.respond = () => (rig.provider.requests.length < 15 ? again : { hang: true });
  const [ending] = liveIn(await runCli(rig.host, LIVE));
  expect(ending).toMatch(/^error live session: .*kept calling tools/);
  expectNothingLeft(rig);
});

it("sends nothing unasked or to a model that the host lacks, and stops at a refused login", async () => {
  await using rig = await userOf("pi");
  const unasked = await runCli(rig.host, ["doctor", "--live"]);
  expect(unasked.stderr).toMatch(/4 prompts through Pi to scripted\/claude-scripted.*about \$0\.\d\d.*Add --yes/s);
  expect(liveIn(await runCli(rig.host, [...LIVE, "--model", "scripted/missing"]))).toEqual([
    "error live session: Not run: Pi does not offer scripted/missing.",
  ]);
  expect([unasked.code, rig.provider.requests]).toEqual([1, []]);

  rig.provider.options.respond = () => ({ status: 401, message: "invalid x-api-key" });
  const refused = await runCli(rig.host, [...LIVE, "--model", rig.host.models.small]);
  expect(liveIn(refused)[0]).toBe("error live session: It ended early. invalid x-api-key");
  expect(liveIn(refused).filter((line) => line.startsWith("ok"))).toEqual([]);
  expect([refused.code, rig.provider.requests.map(({ model }) => model)]).toEqual([1, ["claude-scripted-small"]]);
  expectNothingLeft(rig);
});
