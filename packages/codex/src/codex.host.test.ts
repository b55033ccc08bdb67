import { execFile } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { userConfigPath } from "@magic-context/core/settings";
import { play, Stage, turnsOf, word } from "@magic-context/testkit/contract/stage";
import { waitFor, writeFile } from "@magic-context/testkit/hosts/base";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { beforeAll, describe, expect, it } from "vitest";

const stage = new Stage("codex");
const COMMAND = join(import.meta.dirname, "../../cli/dist/index.js");
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const reads = (topic, count) => turnsOf(topic, count).flatMap(({ steps }) => steps.slice(0, 1));
const script = (input) => ({ calls: [{ name: "exec", args: { input } }] });

function run({ command, args, ...where }) {
  const running = promisify(execFile)(command, args, where);
  running.child.stdin.end();
  return running;
}
const cli = ({ host }, ...args) =>
  run({ ...host.launch("print"), command: process.execPath, args: [COMMAND, ...args] });

it("lets plain codex go on with a thread several windows long, and takes it up again afterwards", () =>
  stage.alone({ windowTokens: 24_000 }, async (rig) => {
    const { host, provider } = rig;
    await play(rig, [{ user: "Survey the heron.", steps: [...reads("long", 36), { text: "Done." }] }]);
    // Codex has compacted its own copy several times, and no model was asked to.
    expect(provider.ofKind("other")).toEqual([]);
    const before = provider.last();
    expect(before.request.messages[0].blocks[0]).toMatchObject({
      text: expect.stringMatching(/^<ctx-record>/),
      breakpoint: true,
    });
    expect(JSON.parse(before.headers["x-codex-turn-metadata"]).window_number).toBeGreaterThan(2);
    await host.stop();
    await host.start();
    expect((await rig.say("After a restart.")).text.startsWith(before.text)).toBe(true);
    await host.stop();

    await host.start({ isPlain: true });
    const plain = await rig.say("Without the gateway.", ["Still here."]);
    expect([host.replies.at(-1), host.errors, provider.overflows]).toEqual(["Still here.", [], 0]);
    expect(plain.text).toContain("Survey the heron.");
    expect(plain.text).not.toContain("Context is managed for you");
    await host.stop();

    await host.start();
    expect(await rig.callTool("ctx_expand", { start: 3 })).toContain(word("long", "read", 1));
    expect(provider.last().text).toContain("Without the gateway.");
    expect(provider.last().text).not.toContain("Another language model");
  }));

it("brings back from before a compaction a skill, a call that was killed, and no image that the model would refuse", () =>
  stage.alone({ realTools: true }, async (rig) => {
    const { host, provider } = rig;
    const skill = "---\nname: heron\ndescription: Birds.\n---\nCount each heron twice.";
    const path = writeFile(join(host.project, ".agents/skills/heron/SKILL.md"), skill);
    provider.queue(script('await tools.exec_command({cmd: "touch began; sleep 5"})'));
    const input = [
      { type: "image", url: `data:image/png;base64,${PIXEL}` },
      { type: "text", text: "Use $heron." },
      { type: "skill", name: "heron", path },
    ];
    const turn = host.runTurn("turn/start", { input }).catch(() => {});
    await waitFor(() => existsSync(join(host.project, "began")));
    expect(provider.last().raw).toContain("input_image");
    await Promise.all([host.kill(), turn]);
    await host.start();
    await host.compact();
    await host.stop();

    const catalog = join(host.home, ".codex/models.json");
    const { models } = JSON.parse(readFileSync(catalog, "utf8"));
    writeFile(catalog, { models: models.map((model) => ({ ...model, input_modalities: ["text"] })) });
    await host.start();
    const { text, raw } = await rig.say("Go on.");
    expect(provider.faults).toEqual([]);
    expect(text).toMatch(/image content omitted.*Count each heron twice.*aborted/s);
    expect(raw).not.toContain("input_image");
  }));

it("works with OpenAI's own provider and a model that calls its tools directly", () =>
  stage.alone({ providerId: "openai", modelId: "gpt-5.5" }, async (rig) => {
    const { project } = rig.host;
    const { results } = await rig.say("Begin.", [
      { calls: [{ name: "write", args: { path: "a.txt", content: "one\n" } }] },
      { calls: [{ name: "bash", args: { command: "touch ran" }, output: "No.", isError: true }] },
      { calls: [{ name: "write", args: { path: "b.txt", content: "[§3§ not shown: 140 lines.]" } }] },
    ]);
    expect(results.map(({ text }) => text)).toMatchObject(
      [/^§3§ .*Success/s, /^§5§ .*code 1/s, /^§7§ Not run/].map((form) => expect.stringMatching(form)),
    );
    expect(["a.txt", "ran", "b.txt"].map((name) => existsSync(join(project, name)))).toEqual([true, false, false]);
    writeFileSync(join(project, "a.txt"), "changed\n");
    expect((await rig.say("Again.")).lastUserText).toContain(
      "Changed on disk by a command, a script or the user: a.txt",
    );
  }));

describe("with real tools", () => {
  stage.share({ realTools: true, hostSettings: { agents: { enabled: true } } });
  beforeAll(() => void writeFile(userConfigPath({ HOME: stage.rig.host.home }), { embedding: { provider: "off" } }));

  it("learns what scripts read and edit, and shows those files as they are on disk", async () => {
    const { rig } = stage;
    const path = join(rig.host.project, "port.ts");
    writeFileSync(path, 'export const port = 80;\nexport const name = "heron";\n');
    writeFile(join(rig.host.project, "sub/inner.ts"), "export const inner = 1;\n");
    const patch =
      "*** Begin Patch\n*** Update File: port.ts\n@@\n-export const port = 80;\n+export const port = 8080;\n*** End Patch";
    await rig.say("Change the port.", [
      script('text(await tools.exec_command({cmd: "cat port.ts"}))'),
      script(
        `text(await tools.apply_patch(${JSON.stringify(patch)})); text(await tools.exec_command({cmd: "echo broken; exit 1"}))`,
      ),
      script('text(await tools.exec_command({cmd: "cat inner.ts", workdir: "sub"}))'),
      script('text("Filler. ".repeat(3000))'),
      script('if (Date.now()) await tools.exec_command({cmd: "echo 1 > unseen.txt"})'),
    ]);
    expect(rig.provider.last().text).not.toContain("Changed on disk");
    for (let turn = 0; turn < 5; turn++) await rig.say(`Small talk ${turn}.`);
    await rig.host.command("ctx-flush");
    const { text } = await rig.say("And now?");
    expect(text).toContain("apply_patch port.ts → +1 -1 lines (80 became 8080)");
    expect(text).toMatch(/exec_command echo broken; exit 1 → .*failed/);
    expect(text).toMatch(/New, uncommitted: .*unseen\.txt/);
    expect(/<ctx-file path="port.ts"[^>]*>(.*?)<\/ctx-file>/s.exec(text)[1]).toContain("port = 8080");
    expect(text).toContain('<ctx-file path="sub/inner.ts"');
    expect(text).not.toContain("port = 80;");
    expect(readFileSync(path, "utf8")).toContain("8080");
  });

  it("manages a subagent as a session of its own, keeps its task through folds, and passes on its report", async () => {
    const { rig } = stage;
    const calls = [
      { name: "spawn_agent", args: { task_name: "survey", message: "Survey the weir." } },
      { name: "wait_agent", args: { timeout_ms: 120_000 } },
    ];
    const steps = Array.from({ length: 8 }, (_, step) => script(`text("Part ${step} of the weir. ".repeat(1100))`));
    const requests = await play(rig, [
      { user: "Delegate.", steps: [{ calls }, ...steps, { text: "The survey's report." }, { text: "Done." }] },
    ]);
    const [child, parent] = requests.slice(-2);
    expect(child.text).toContain("<ctx-record");
    expect(child.text.split("NEW_TASK\nTask name: /root/survey")).toHaveLength(2);
    expect(child.text).toContain("what the user asked of the agent that started you");
    expect(child.text).toContain("Survey the weir.");
    expect(parent.text).toContain("The survey's report.");
    expect(parent.text).not.toContain("of the weir");
    await rig.say("Thanks.");
    const { stdout } = await cli(rig, "search", "--json", "--from", "user", "survey report weir");
    expect(JSON.parse(stdout).hits).toEqual([]);
  });

  it("keeps nothing of an ephemeral run, and exits as Codex does", async () => {
    const { rig } = stage;
    rig.provider.queue("The kingfisher dives.");
    expect((await run(rig.host.launchWith(["exec", "--ephemeral", "--", "-kingfisher"]))).stdout).toBe(
      "The kingfisher dives.\n",
    );
    expect(rig.provider.last().lastUserText).toMatch(/^§1§ -kingfisher/);
    expect(JSON.parse((await cli(rig, "search", "--json", "kingfisher")).stdout).hits).toEqual([]);
    await expect(run(rig.host.launchWith(["exec", "--no-such-flag"]))).rejects.toMatchObject({ code: 2 });
    expect((await run(rig.host.launchWith(["--version"]))).stdout).toMatch(/^codex-cli/);
  });

  it.each(["magic-context", "magic_context"])("takes the place of the user's own MCP server %s", async (name) => {
    const { rig } = stage;
    const server = `mcp_servers.${name}={command=${JSON.stringify(process.execPath)},args=${JSON.stringify([COMMAND, "mcp"])}}`;
    await run(rig.host.launchWith(["exec", "--ephemeral", "-c", server, "Hello."]));
    const { raw } = rig.provider.last();
    expect(new Set(raw.match(/mcp__magic\w+/g))).toEqual(new Set(["mcp__magic_context"]));
    expect(raw).toContain('"name":"ctx_reduce"');
  });

  it("gives search and memory to any MCP client", async () => {
    const { rig } = stage;
    await rig.say("The otter swims at dawn.", ["Noted."]);
    const { cwd, env } = rig.host.launch("print");
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new StdioClientTransport({ command: process.execPath, args: [COMMAND, "mcp"], cwd, env }));
    const call = async (name, input) => (await client.callTool({ name, arguments: input })).content[0].text;
    try {
      const { tools } = await client.listTools();
      expect(tools.map(({ name }) => name).sort()).toEqual(["ctx_expand", "ctx_memory", "ctx_note", "ctx_search"]);
      const hits = await call("ctx_search", { query: "otter" });
      expect(hits).toContain("swims at dawn");
      expect(await call("ctx_expand", { session: /session[ =]"?(\w+)/.exec(hits)?.[1] ?? hits, start: 1 })).toContain(
        "swims at dawn",
      );
      expect(await call("ctx_memory", { action: "write", content: "Always feed the otter first." })).toContain(
        "unconfirmed",
      );
      expect(await call("ctx_note", { action: "write", content: "Count the otters." })).not.toMatch(/^Error/);
      expect(await client.callTool({ name: "ctx_search", arguments: {} })).toMatchObject({ isError: true });
    } finally {
      await client.close();
    }
    expect(await rig.host.command("ctx-memory")).toMatch(/unconfirmed.*feed the otter|feed the otter.*unconfirmed/);
  });
});

it("makes background calls through `codex exec` once the user agrees, with no tool that acts", () =>
  stage.alone({ history: turnsOf("exec", 14), settings: { codex: { exec: true } } }, async (rig) => {
    await rig.say("Hello.");
    const { request, headers, raw } = await waitFor(() => rig.provider.ofKind("historian")[0], 60_000);
    expect(headers.originator).toBe("codex_exec");
    expect(raw).not.toMatch(/### `(?:exec_command|view_image)|mcp__magic|spawn_agent|You are Codex/);
    expect(request.system[0].text).toContain("<compartment");
    await waitFor(async () => /Compartments: [1-9]/.test(await rig.host.command("ctx-status")));
  }));
