import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { storePath } from "@magic-context/core/settings";
import { openDatabase } from "@magic-context/core/store";
import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { outputOf, play, settle, turnsOf, word } from "../../testkit/src/contract/stage.ts";
import { buildPlugin } from "../../testkit/src/contract/suite.ts";
import { waitFor } from "../../testkit/src/hosts/base.ts";
import { MALFORMED_CALL } from "../../testkit/src/hosts/lmstudio-protocol.ts";
import { type Rig, startRig } from "../../testkit/src/hosts/rig.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const BUSY_USER = { globalForm: { idleSeconds: 600 } };
const FAILURE = { status: 500, message: "The engine crashed." };

let rig: Rig<"lmstudio">;
let seen = { notices: 0, errors: 0, requests: 0 };

const read = (path: string, output = "Its text.") => ({ calls: [{ name: "read", args: { path }, output }] });
const notices = () => rig.host.notices.slice(seen.notices).join("\n");
const errors = () => rig.host.errors.slice(seen.errors);
const requests = (kind = "agent") => rig.provider.requests.slice(seen.requests).filter((own) => own.kind === kind);
const updates = (type: string) => rig.host.updates.filter((update) => update.type === type);
const toolNames = (request) => request.request.tools.map(({ name }) => name);

function query(sql: string) {
  const db = openDatabase(storePath(rig.host.launch().env), { readOnly: true });
  const rows = db.all(sql);
  db.close();
  return rows;
}

async function chatter(topic: string, turns: number) {
  for (let turn = 1; turn <= turns; turn++)
    await rig.say(`Tell me of ${topic} ${turn}.`, [
      `Of ${topic} ${turn}: ${"it goes on and on for a while. ".repeat(40)}`,
    ]);
}

beforeAll(async () => {
  buildPlugin("lmstudio");
  const settings = { embedding: { provider: "off" }, historian_timeout_ms: 4000 };
  rig = await startRig({ host: "lmstudio", format: "chat", windowTokens: 32_000, smallWindowTokens: 4096, settings });
});
afterAll(() => rig.close());
beforeEach(async () => {
  const { host, provider } = rig;
  Object.assign(provider.options, { respond: undefined, holdSteps: 0 });
  provider.release();
  Object.assign(host, { conditions: {}, hasFolders: true, systemPrompt: "Be brief." });
  await host.newSession();
  await host.setModel("large");
  seen = { notices: host.notices.length, errors: host.errors.length, requests: provider.requests.length };
});

describe("other plugins' tools", () => {
  it("run only as the user confirms, while ours are not asked about", async () => {
    rig.host.conditions = { confirmation: { type: "deny", denyReason: "Not that file." } };
    expect((await rig.say("Read.", [read("a"), "Done."])).results.at(-1).text).toMatch(/denied.*Not that file/);
    expect([updates("ran").length, updates("disposed").length]).toEqual([0, 1]);

    rig.host.conditions = { confirmation: { type: "allow", toolArgsOverride: { path: "changed" } } };
    await rig.say("Again.", [read("b"), "Done."]);
    expect(updates("ran")).toMatchObject([{ parameters: { path: "changed" } }]);
    expect((await rig.say("And on.")).extendsPrevious).toBe(true);

    expect(await rig.callTool("get_context_usage", {})).toMatch(/Context: [\d.]+k? tokens, \d+% of the window/);
    expect(updates("confirmToolCall")).toEqual([]);
  });

  it("have each result capped, with the rest in reach, and stop at the reply's budget", async () => {
    rig.host.conditions = { chatForm: { resultTokens: 300, replyTokens: 500 } };
    const steps = [1, 2, 3].map((part) => read(`part${part}`, outputOf("cap", part)));
    const { results } = await rig.say("Read all.", [...steps, "Done."]);
    expect(results[0].text.length).toBeLessThan(1500);
    expect(results[0].text).toContain("ctx_expand has them");
    expect(results[2].text).toMatch(/not run, since this reply's budget/);
    expect(updates("ran")).toHaveLength(2);
    expect(notices()).toContain("tools are paused");
    expect(await rig.callTool("ctx_expand", { start: 3 })).toContain(outputOf("cap", 1));
  });

  it("stop aloud at the round limit, and go on when told", async () => {
    rig.host.conditions = { chatForm: { rounds: 2 } };
    await rig.say("Read on.", [read("a"), read("b")]);
    expect(notices()).toContain("limit of 2 tool rounds");
    expect((await rig.say("continue")).results).toHaveLength(2);
    expect(errors()).toEqual([]);
  });

  it("are missed aloud when they fail to start", async () => {
    rig.host.conditions = { toolsFail: true };
    await rig.host.prompt("Hello.");
    expect(notices()).toMatch(/failed to start.*MCP server exited/);
    expect(toolNames(requests("other")[0])).toContain("ctx_expand");
  });

  it("answer a malformed call with what to fix", async () => {
    expect(await rig.callTool("reed", {})).toMatch(/no tool "reed".*read/);
    expect(await rig.callTool("read", { path: 7 })).toMatch(/path.*string/);
    expect(updates("ran")).toEqual([]);
    const again = await rig.say("Try.", [MALFORMED_CALL, read("a"), "Done."]);
    expect(again.text).toMatch(/could not be read.*Unexpected token/);
    expect(again.results.at(-1).text).toContain("Its text.");
    await rig.say("Try.", [MALFORMED_CALL, MALFORMED_CALL, MALFORMED_CALL]);
    expect(notices()).toContain("Stopped after 3 tool calls");
    expect((await rig.say("Never mind.")).text).not.toContain("could not be read");
    expect(errors()).toEqual([]);
  });
});

describe("a 4k window", () => {
  beforeEach(() => rig.host.setModel("small"));

  it("folds in mid-task, with fewer tools and no guidance on the others", async () => {
    const reads = turnsOf("task", 12).flatMap(({ steps }) => steps.slice(0, 1));
    const sent = await play(rig, [{ user: "Survey the parts.", steps: [...reads, { text: "Done." }] }]);
    expect(Math.max(...sent.map(({ tokens }) => tokens))).toBeLessThan(3072);
    expect(sent.at(-1).text).toContain("Survey the parts.");
    expect(toolNames(sent[0])).toEqual(expect.arrayContaining(["ctx_expand", "ctx_search", "get_context_usage"]));
    expect(toolNames(sent[0])).not.toContain("ctx_note");
    expect(notices()).toMatch(/Prompt █+░+ .* of 4.1k tokens/);
  });

  it("fits by the model's own count when that is far above the estimate", async () => {
    rig.host.conditions = { tokenScale: 2.6 };
    await rig.say(`Explain.\n${outputOf("dense", 1).slice(0, 4000)}`);
    await chatter("density", 5);
    expect(requests()).toHaveLength(6);
    expect(Math.max(...requests().map(({ tokens }) => tokens)) * 2.6).toBeLessThan(3072);
  });

  it("sends nothing, and says why once, when the system prompt alone is too long", async () => {
    rig.host.systemPrompt = "Follow this rule closely. ".repeat(900);
    await rig.host.prompt("Hello.");
    expect(requests()).toEqual([]);
    expect(notices().match(/Switch to a larger model/g)).toHaveLength(1);
  });

  it("goes by the estimate, aloud, when the template cannot render", async () => {
    rig.host.conditions = { templateFails: true };
    await rig.say("Hello.", ["Hello to you."]);
    expect(notices().match(/template could not render.*unknown filter/g)).toHaveLength(1);
  });

  it("says when a reply runs into the end of the window", async () => {
    await rig.say("Go on.", [{ text: "And then", cutOff: true }]);
    expect(notices()).toContain("reached the end of the window");
  });

  it("writes no summary before the user is idle, and /compact keeps what it finished when cancelled", async () => {
    rig.host.conditions = BUSY_USER;
    await chatter("patience", 24);
    expect(requests("historian")).toEqual([]);
    expect(rig.provider.last().text).toContain("patience 1.");

    let calls = 0;
    rig.provider.options.respond = async ({ kind, text }) => {
      if (kind !== "historian" || !text.includes("patience") || ++calls < 2) return undefined;
      await waitFor(() => updates("status.update").some(({ state }) => /Summarising █/.test(state.text)));
      await rig.host.abort();
      return { hang: true };
    };
    expect(await rig.host.command("compact")).toMatch(/Cancelled, keeping 1 finished chunk\. Digests stand in/);
    rig.provider.options.respond = undefined;
    const done = await rig.host.command("compress");
    expect(done).toMatch(/Compacted, with \d+ finished chunks?\. The prompt went/);
    expect(await rig.host.command("usage")).toMatch(/Compartments: [2-9]/);
    expect((await rig.say("Go on.")).text).not.toMatch(/\/compact|\/usage|Compacted/);
  });

  it("has the historian make way for the user without failing or timing out", async () => {
    rig.provider.options.respond = ({ kind }) => (kind === "historian" ? { hang: true } : undefined);
    rig.host.conditions = { readingMs: 30 };
    for (let turns = 0; requests("historian").length < 4 && turns < 40; turns++) await chatter(`yield${turns}`, 1);
    expect(requests("historian").length).toBeGreaterThanOrEqual(4);
    rig.provider.options.respond = ({ kind }) => (kind === "agent" ? sleep(4200, "Slowly.") : undefined);
    await rig.say("Take your time.");
    await waitFor(() => rig.provider.summarised.some((text) => text.includes("yield0")));
    expect(query("SELECT outcome FROM background_calls WHERE outcome NOT IN ('ok', 'cancelled')")).toEqual([]);
    await settle(rig);
  });
});

describe("a reply", () => {
  it("shows reasoning once, as reasoning, and never sends it back", async () => {
    await rig.say("Think.", [{ thinking: "A private thought.", text: "The answer." }]);
    expect(updates("contentBlock.appendText").map(({ text }) => text)).toEqual(["A private thought.", "The answer."]);
    expect(updates("contentBlock.create")[0]).toMatchObject({ includeInContext: false, style: { type: "thinking" } });
    expect(updates("contentBlock.setStyle")).toMatchObject([{ style: { ended: true } }]);
    expect((await rig.say("Next.")).raw).not.toContain("private");
  });

  it("gives no tools, nor word of any, to a model that is not trained for them", async () => {
    rig.host.conditions = { untrained: true };
    rig.provider.options.respond = () => "Hello.";
    await rig.host.prompt("One.");
    await rig.host.prompt("Two.");
    expect(requests("other")[0].raw).not.toMatch(/ctx_|"tools"/);
    expect(notices().match(/not trained for tools/g)).toHaveLength(1);
  });

  it("is tried again once after a failure, but not once a tool has run", async () => {
    await rig.say("One.", [FAILURE, "Recovered."]);
    expect([requests().length, errors()]).toEqual([2, []]);
    await rig.say("Two.", [FAILURE, FAILURE]);
    await rig.say("Three.", [read("a"), FAILURE]);
    expect([requests().length, errors().length]).toEqual([6, 2]);
  });

  it("comes from a generator plugin too, whose window is unknown", async () => {
    rig.host.conditions = { generator: true };
    expect((await rig.say("Read.", [read("a"), "Done."])).results).toHaveLength(1);
    expect(notices()).toContain("is unknown");
    expect(errors()).toEqual([]);
  });

  it("sees documents and images, and later their sheets", async () => {
    rig.host.conditions = { vision: true };
    await rig.host.setModel("small");
    rig.provider.options.respond = ({ kind, text }) =>
      kind === "other" ? `<sheet>${text.includes("lease.txt") ? "Rent: 840." : "A red dot."}</sheet>` : undefined;
    const lease = {
      mime: "text/plain",
      filename: "lease.txt",
      base64: btoa(`The rent is 840.\n${outputOf("lease", 1).slice(0, 1500)}`),
    };
    const first = await rig.say("See these.", [], [lease, { mime: "image/png", filename: "dot.png", base64: PNG }]);
    expect(first.text).toContain("The rent is 840.");
    expect(first.raw).toContain(PNG);
    await waitFor(() => requests("other").length === 2);
    await chatter("weather", 7);
    const { text, raw } = rig.provider.last();
    expect(raw).not.toContain(PNG);
    expect(text).toMatch(/Rent: 840\.[\s\S]*A red dot\./);
    expect(await rig.callTool("ctx_expand", { start: 1 })).toContain("The rent is 840.");
  });

  it("keeps a document's text once its file is gone", async () => {
    await rig.say("See this.", [], [{ mime: "text/plain", filename: "deed.txt", base64: btoa("The plot is 77.") }]);
    const folder = join(rig.host.home, ".lmstudio/user-files");
    for (const name of readdirSync(folder)) rmSync(join(folder, name));
    await rig.host.stop();
    await rig.host.start();
    expect((await rig.say("And now?")).extendsPrevious).toBe(true);
    expect(await rig.callTool("ctx_expand", { start: 1 })).toContain("The plot is 77.");
  });

  it("is read without the reasoning that the app has joined to it", async () => {
    const text = "A private thought.__LM_STUDIO_INTERNAL_LSEP_SYNTHETIC_REASONING_END_f4e9a8d2__The answer.";
    await rig.host.seed([{ user: "Think.", steps: [{ text }] }]);
    const { raw } = await rig.say("Next.");
    expect(raw).toContain("The answer.");
    expect(raw).not.toMatch(/private|LSEP/);
  });

  it("names a file that cannot be read, and an image that the model cannot see", async () => {
    const files = [
      { mime: "text/plain", filename: "gone.txt", base64: "" },
      { mime: "image/png", filename: "b.png", base64: PNG },
    ];
    const { text, raw } = await rig.say("See these.", [], files);
    expect(notices()).toContain("gone.txt could not be read");
    expect(text).toContain("b.png is an image, which this model cannot see");
    expect(raw).not.toContain(PNG);

    const { identifier } = rig.host.chat[0].content[1];
    writeFileSync(join(rig.host.home, ".lmstudio/user-files", identifier), "The plot is 78.");
    await rig.host.regenerate();
    expect(rig.provider.last().text).toContain("The plot is 78.");
  });
});

describe("a chat", () => {
  it.each([true, false])(
    "is kept apart from one that begins with the same words (own folder: %s)",
    async (hasFolders) => {
      rig.host.hasFolders = hasFolders;
      const ids = [];
      const count = () => query("SELECT id FROM sessions").length;
      const sessions = count();
      for (const topic of ["left", "right"]) {
        ids.push(await rig.host.newSession());
        await rig.say(`Hello, ${hasFolders}.`, [`Hello from the ${topic}.`]);
        await play(rig, turnsOf(`${topic}${hasFolders}`, 2));
      }
      await rig.host.switchSession(ids[0]);
      const expanded = await rig.callTool("ctx_expand", { start: 1, end: 6 });
      expect(expanded).toContain(word(`left${hasFolders}`, "ask", 1));
      expect(rig.provider.last().text).not.toMatch(/from the right|right(true|false)/);
      expect(count()).toBe(sessions + 2);
    },
  );

  it("keeps each message's first time, and a briefing, through a restart", async () => {
    const startedAt = Date.now();
    rig.provider.options.respond = ({ kind }) =>
      kind === "other" ? "<briefing>The clock is slow.</briefing>" : undefined;
    await rig.host.command("ctx-aug", "What about the clock?");
    expect(rig.provider.last().text).toContain("The clock is slow.");
    const times = () => query(`SELECT id, time FROM entries WHERE time >= ${startedAt} ORDER BY seq LIMIT 2`);
    const before = times();
    await rig.host.stop();
    await rig.host.start();
    expect((await rig.say("And now?")).extendsPrevious).toBe(true);
    expect([before.length, times()]).toEqual([2, before]);
  });

  it("shares a project's memory only when its folder is named", async () => {
    const remember = (content) => rig.callTool("ctx_memory", { action: "write", category: "NAMING", content });
    await rig.say("My cat Miso is ill.");
    await remember("The cat is called Miso.");
    await rig.host.newSession();
    rig.host.conditions = { chatForm: { projectFolder: rig.host.project } };
    expect((await rig.say("In the project.")).text).not.toContain("Miso");
    await remember("The service is called Heron.");
    await rig.host.newSession();
    expect((await rig.say("In it again.")).text).toContain("Heron");
    await rig.host.newSession();
    rig.host.conditions = {};
    await rig.callTool("ctx_search", { query: "cat" });
    expect(rig.provider.last().text).not.toMatch(/Miso|Heron/);
    rig.host.conditions = { chatForm: { projectFolder: "nowhere" } };
    await rig.host.prompt("Lost.");
    expect(errors()).toEqual([expect.stringContaining("must be the full path of a folder")]);
  });
});

it("is built by setup, repaired by doctor and removed by uninstall", () => {
  const { host } = rig;
  const bundle = join(host.pluginFolder, "src/magic-context.cjs");
  expect(readFileSync(bundle, "utf8")).not.toMatch(/import\.meta|\/packages\/(core|lmstudio)\//);
  expect(host.cli("doctor", "--harness", "lmstudio")).toContain("lms dev --install");
  rmSync(bundle);
  writeFileSync(join(host.pluginFolder, "manifest.json"), "{");
  host.cli("doctor", "--harness", "lmstudio", "--force");
  expect(JSON.parse(readFileSync(join(host.pluginFolder, "manifest.json"), "utf8")).runner).toBe("node");
  expect(existsSync(bundle)).toBe(true);
  host.cli("uninstall", "--harness", "lmstudio");
  expect(existsSync(host.pluginFolder)).toBe(false);
});
