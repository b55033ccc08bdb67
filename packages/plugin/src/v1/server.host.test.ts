import { execFile } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { promisify } from "node:util";
import { storePath } from "@magic-context/core/settings";
import { blocksOf, type RecordedRequest, type Rig, startRig, textOf, waitFor, withRig } from "@magic-context/testkit";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from "vitest";

const SOURCE = join(import.meta.dirname, "../index.ts");
const FEATURES = createRequire(import.meta.url).resolve("@magic-context/core/engine");
const SETTINGS = { embedding: { provider: "off" }, attachment_memory: { enabled: false } };
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/** The plugin with a feature whose commands reach the adapter as a real one's would. */
const PROBED = `
import plugin from ${JSON.stringify(SOURCE)};
import { FEATURES } from ${JSON.stringify(FEATURES)};
const SECTION = { part: "docs", text: "A lasting fact.", tokens: 4 };
FEATURES.push((engine) => ({ baseline: (session) => () => session.history.path[0].message.text === "Remember." ? [SECTION] : [], commands: [
  { name: "say", description: "", run: (text) => ({ text }) },
  { name: "send", description: "", run: (text) => ({ prompt: text + ", please" }) },
  { name: "tags", description: "", run: (_, { session }) => ({ text: "tags: " + session.history.path.length }) },
  { name: "ask", description: "", async run(input, { session }) {
    const { timeoutMs = 20000, detached, ...given } = JSON.parse(input);
    const request = { agent: "dreamer", sessionId: detached ? undefined : session.id, system: "Be brief.", prompt: "Why?",
      model: "scripted/claude-opus-5-5", maxOutputTokens: 321, signal: AbortSignal.timeout(timeoutMs), ...given };
    return { text: JSON.stringify(await engine.models.complete(request).catch((error) => ({ error: error.message }))) };
  } },
] }));
export default plugin;`;

/** Loads after the plugin, and adds a system block for as long as the project has a file of that name. */
const SECOND_BLOCK = `
import { existsSync } from "node:fs";
export const SecondBlock = async ({ directory }) => ({
  "experimental.chat.system.transform": async (_, { system }) => {
    if (existsSync(directory + "/second-block")) system.push("Another plugin's text.");
  },
});`;

const readOf = (path: string, lines: number) => ({
  calls: [
    { name: "read", args: { path }, output: Array.from({ length: lines }, (_, n) => `${path} line ${n}`).join("\n") },
  ],
});
const systemOf = (request: RecordedRequest) => request.request.system.map(textOf);
const marksIn = (request: RecordedRequest) => blocksOf(request.request).filter(({ breakpoint }) => breakpoint);

async function run(rig: Rig<"opencode">, ...extra: string[]) {
  const { command, args, ...where } = rig.host.launch("print");
  const running = promisify(execFile)(command, [...args.slice(0, -1), ...extra], { ...where, timeout: 60_000 });
  running.child.stdin?.end();
  return (await running).stdout;
}

describe("in one OpenCode", () => {
  let rig: Rig<"opencode">;
  const ask = async (request: object) => JSON.parse(await rig.host.command("ask", JSON.stringify(request)));
  const answerOthers = (reply: Parameters<typeof rig.provider.queue>[0]) => {
    rig.provider.options.respond = ({ kind }) => (kind === "other" ? reply : undefined);
  };

  beforeAll(async () => {
    rig = await startRig({
      host: "opencode",
      modelId: "claude-opus-5-5",
      settings: SETTINGS,
      extensions: { probed: PROBED, later: SECOND_BLOCK },
    });
  });
  afterAll(() => rig?.close());
  beforeEach(async () => {
    await rig.host.newSession();
    rig.host.errors.length = 0;
    rig.provider.options.respond = undefined;
  });
  afterEach(() => {
    const log = join(rig.host.home, ".local/share/magic-context/magic-context.log");
    expect(existsSync(log) ? readFileSync(log, "utf8") : "").not.toContain("ERROR");
  });

  describe("a request", () => {
    it("has guidance in its one system block, and a title request has none", async () => {
      const request = await rig.say("Hello.");
      expect(systemOf(request)).toEqual([expect.stringContaining("ctx_expand")]);
      await waitFor(() => rig.provider.ofKind("title").length > 0);
      expect(rig.provider.last("title").raw).not.toContain("ctx_");
      expect(request.request.dropsStaleThinking).toBe(true);
    });

    it("never shows its tags to the title request, which reads the same messages", async () => {
      const seen = rig.provider.ofKind("title").length;
      for (let count = 0; count < 10; count++) {
        await rig.host.newSession();
        await rig.say("Name this.");
      }
      await waitFor(() => rig.provider.ofKind("title").length >= seen + 10);
      expect(rig.provider.ofKind("title").filter(({ raw }) => raw.includes("§"))).toHaveLength(0);
    });

    it("leaves optional arguments optional, and offers no agent of ours", async () => {
      const { tools } = (await rig.say("Hello.")).request;
      expect(tools.find(({ name }) => name === "ctx_search")?.parameters).toMatchObject({ required: ["query"] });
      expect(tools.find(({ name }) => name === "task")?.description).not.toContain("magic-context");
    });

    it("has the host's compaction off, in the running config alone", async () => {
      expect(await rig.host.request("GET", "/config")).toMatchObject({ compaction: { auto: false, prune: false } });
      expect(readFileSync(join(rig.host.home, ".config/opencode/opencode.json"), "utf8")).not.toContain("compaction");
    });

    it("has a breakpoint after the stable records, unless that would be the fifth", async () => {
      await rig.say("Remember.");
      const request = await rig.say("Go on.");
      expect(marksIn(request).map(textOf)).toContain("Noted.");
      expect(request.raw.match(/"cache_control"/g)).toHaveLength(4);

      writeFileSync(join(rig.host.project, "second-block"), "");
      const crowded = await rig.say("And on.");
      answerOthers("Because.");
      await ask({});
      rmSync(join(rig.host.project, "second-block"));
      expect(marksIn(crowded).map(textOf)).not.toContain("Noted.");
      expect(blocksOf(crowded.request).at(-1)?.breakpoint).toBe(true);
      expect(systemOf(rig.provider.last("other"))).toEqual(["Be brief."]);
    });

    it("tells the parent when a task ended without a report", async () => {
      const task = { name: "task", args: { description: "Look", prompt: "Look.", subagent_type: "general" } };
      const request = await rig.say("Delegate.", [{ calls: [task] }, { thinking: "Nothing to say." }, "Done."]);
      expect(request.results.at(-1)?.text).toContain("ended without a report");
    });
  });

  describe("after a refusal", () => {
    it("resumes the turn and leaves no trace", async () => {
      await rig.host.setModel("small");
      const { windowTokens } = rig.provider.options;
      rig.provider.options.windowTokens = 22_000;
      const steps = [..."abcdefgh"].map((name) => readOf(name, 900));
      rig.provider.queue(...steps, "All read.");
      const finished = await rig.finishTurn("Read them all.");
      rig.provider.options.windowTokens = windowTokens;
      await rig.host.setModel("large");

      expect(finished).toBe(true);
      expect(rig.host.errors.join()).toContain("ContextOverflowError");
      const messages = await rig.host.messages();
      expect(messages.map(({ info }) => info.error ?? info.role)).toEqual(["user", ...Array(9).fill("assistant")]);
      const times = messages.map(({ info }) => Object(info.time).created);
      expect(times).toEqual(times.toSorted((a, b) => a - b));
    });

    it("leaves any other error to the user", async () => {
      expect(await rig.say("Hello.", [{ status: 400, message: "No credit left." }])).toBeDefined();
      await rig.host.command("say", "waited");
      expect((await rig.host.messages())[1]?.info.error).toBeDefined();
    });
  });

  describe("a command", () => {
    it("shows its output, calls no model, and leaves the session to be titled", async () => {
      const seen = rig.provider.requests.length;
      expect(await rig.host.command("say", "for your eyes")).toBe("for your eyes");
      expect(rig.provider.requests).toHaveLength(seen);
      expect(rig.host.errors).toEqual([]);
      expect((await rig.say("Hello.")).raw).not.toContain("for your eyes");
      await waitFor(() => rig.provider.requests.slice(seen).some(({ kind }) => kind === "title"));
    });

    it("takes its arguments as text, of which the host runs nothing", async () => {
      const typed = "why does it fail!`touch ran` costs $1 or $&";
      expect(await rig.host.command("say", typed)).toBe(typed);
      expect(existsSync(join(rig.host.project, "ran"))).toBe(false);
    });

    it("sends the prompt that it returns", async () => {
      await rig.host.command("send", "Tea");
      expect(rig.provider.last().lastUserText).toContain("Tea, please");
    });

    it("leaves an undo open, and the engine follows undo and redo without a request", async () => {
      for (const text of ["One.", "Two.", "Three.", "Four."]) await rig.say(text);
      await rig.host.undo(2);
      expect(await rig.host.command("tags")).toBe("tags: 2");
      await rig.host.redo();
      expect(await rig.host.command("tags")).toBe("tags: 8");
      expect((await rig.say("Five.")).raw).not.toContain("tags: ");
      expect(JSON.stringify(await rig.host.messages())).not.toContain("tags: 2");
    });

    it("shows its output during a turn, and adds no step to it", async () => {
      let shown = "";
      const seen = rig.provider.ofKind("agent").length;
      rig.provider.options.respond = async ({ kind }) => {
        if (kind === "agent" && rig.provider.script.pending === 2) shown = await rig.host.command("say", "meanwhile");
        return undefined;
      };
      const request = await rig.say("Read.", [readOf("a", 3), readOf("b", 3), "Read."]);
      expect(shown).toBe("meanwhile");
      expect(request.raw).not.toContain("meanwhile");
      expect(rig.provider.ofKind("agent")).toHaveLength(seen + 3);
    });

    it("prints its output in `opencode run`, which then ends", async () => {
      expect(await run(rig, "--command", "say", "printed")).toBe("printed\n");
    });
  });

  describe("a background call", () => {
    it("sends our system prompt, attachments and limit, no tools, and is listed nowhere", async () => {
      answerOthers({ thinking: "Hm.", text: "§1§ Because." });
      const attachments = [{ mime: "image/png", data: PIXEL }];
      const completion = await ask({ attachments, detached: true, thinkingLevel: "high" });
      expect(completion).toMatchObject({ text: "§1§ Because.", cutOff: false, usage: { output: expect.any(Number) } });
      const { request, body } = rig.provider.last("other");
      expect(request).toMatchObject({ system: [{ text: "Be brief." }], tools: [], maxOutputTokens: 321 });
      expect(request.messages).toMatchObject([{ blocks: [{ type: "image" }, { text: "Why?" }] }]);
      expect(body).toMatchObject({ output_config: { effort: "high" } });
      expect(JSON.stringify(await rig.host.request("GET", "/session?roots=true"))).not.toContain("dreamer");
    });

    it("reports a cut-off reply, sends no empty system prompt, and keeps its session", async () => {
      answerOthers({ text: "Bec", cutOff: true });
      expect(await ask({ system: "" })).toMatchObject({ text: "Bec", cutOff: true });
      expect(rig.provider.last("other").request.system).toEqual([]);
      expect(await rig.host.request("GET", `/session/${rig.host.sessionId}/children`)).toHaveLength(1);
    });

    it.each([400, 500])("rejects with the provider's own error at a %i, without retries", async (status) => {
      answerOthers({ status, message: "Out of order." });
      const seen = rig.provider.ofKind("other").length;
      expect((await ask({})).error).toContain("Out of order.");
      expect(rig.provider.ofKind("other")).toHaveLength(seen + 1);
    });

    it("names a model that the host does not have", async () => {
      expect((await ask({ model: "scripted/misspelt" })).error).toContain("no model scripted/misspelt");
    });

    it.each([10, 40, 700])("ends when aborted after %i ms", async (timeoutMs) => {
      answerOthers({ hang: true });
      expect((await ask({ timeoutMs })).error).toMatch(/timed out/i);
      expect(await rig.host.request("GET", "/session/status")).toEqual({});
    });
  });

  it("answers /compact with our summary and no model call, and goes on from it", async () => {
    for (const name of "abcdef") await rig.say(`Read ${name}.`, [readOf(name, 900), `I read ${name}.`]);
    const seen = rig.provider.ofKind("other").length;
    await rig.host.compact();
    const summary = (await rig.host.messages()).find(({ info }) => info.summary === true);
    expect(JSON.stringify(summary?.parts)).toContain("Read a.");
    expect(rig.provider.ofKind("other")).toHaveLength(seen);
    const { text } = await rig.say("Go on.");
    expect(text.match(/Read a\./g)).toHaveLength(1);
    expect(text).toContain("I read f.");
    expect(rig.host.errors).toEqual([]);
  });
});

it("manages requests and answers commands in a host whose client has no private transport", async () => {
  const sealed = `import plugin from ${JSON.stringify(SOURCE)};
    export const Sealed = (input) => plugin.server({ ...input, client: { ...input.client, _client: undefined } });`;
  await withRig({ host: "opencode", settings: SETTINGS, extensions: { sealed } }, async (rig) => {
    await rig.say("One.");
    expect((await rig.say("Two.")).text).toContain("§3§ Two.");
    await rig.host.undo();
    expect(await rig.host.command("ctx-status")).toContain("Threshold");
  });
});

describe("at its start", () => {
  const HOUR_MS = 3_600_000;

  async function importSession(rig: Rig<"opencode">, name: string, ageMs: number, metadata?: object) {
    const { projectID, directory } = await rig.host.request<Record<string, string>>(
      "GET",
      `/session/${rig.host.sessionId}`,
    );
    const time = { created: Date.now() - ageMs, updated: Date.now() - ageMs };
    const info = { id: `ses_${name}`, slug: name, title: `magic-context ${name}`, version: "1", projectID, directory };
    const file = join(rig.host.home, `${name}.json`);
    writeFileSync(
      file,
      JSON.stringify({ info: { ...info, parentID: rig.host.sessionId, time, metadata }, messages: [] }),
    );
    const { command, args: _, ...where } = rig.host.launch("print");
    const importing = promisify(execFile)(command, ["import", file], where);
    importing.child.stdin?.end();
    await importing;
  }

  it("warns of a rival, keeps the user's default model, and sweeps only our old sessions", async () => {
    const options = {
      host: "opencode",
      settings: SETTINGS,
      plugin: SOURCE,
      extensions: { "opencode-dcp": "export const Rival = async () => ({});" },
      hostSettings: { model: undefined },
    } as const;
    await withRig(options, async (rig) => {
      await rig.say("Hello.");
      await rig.say("Again.");
      expect(rig.host.notices).toEqual([expect.stringContaining("Dynamic Context Pruning")]);
      expect(Object.keys((await rig.host.request<{ provider: object }>("GET", "/config")).provider)).toEqual([
        "scripted",
      ]);

      await importSession(rig, "old", 24 * HOUR_MS, { "magic-context": "historian" });
      await importSession(rig, "running", HOUR_MS / 3, { "magic-context": "historian" });
      await importSession(rig, "dreamt", HOUR_MS / 3, { "magic-context": "dreamer" });
      await importSession(rig, "theirs", 24 * HOUR_MS);
      await rig.host.request("POST", "/instance/dispose");
      const left = async () =>
        (await rig.host.request<{ id: string }[]>("GET", `/session/${rig.host.sessionId}/children`)).map(
          ({ id }) => id,
        );
      await waitFor(async () => (await left()).length === 2, 20_000);
      expect((await left()).sort()).toEqual(["ses_running", "ses_theirs"]);
    });
  });
});

it("prices a dearer tier as the host does, and knows where it can place no breakpoint", () => {
  const dearer = { input: 6, output: 22.5, cache_read: 0.6, cache_write: 7.5 };
  const cost = { input: 3, output: 15, cache_read: 0.3, cache_write: 3.75, context_over_200k: dearer };
  const options = { format: "responses", modelId: "gpt-5.6", windowTokens: 1_000_000, modelEntry: { cost } } as const;
  const settings = { ...SETTINGS, execute_threshold_tokens: 600_000 };
  return withRig({ host: "opencode", ...options, settings, extensions: { probed: PROBED } }, async (rig) => {
    await rig.say("Hello.");
    await rig.say("A long paste. ".repeat(55_000));
    const messages = await rig.host.request("GET", `/session/${rig.host.sessionId}/message`);
    const hostDollars = messages.reduce((sum, { info }) => sum + (info.cost ?? 0), 0);
    await rig.host.stop();
    using db = new DatabaseSync(storePath(rig.host.launch("print").env), { readOnly: true });
    expect(rig.provider.last().tokens).toBeGreaterThan(200_000);
    expect(db.prepare("SELECT total(cost * price) AS dollars FROM requests").get()?.dollars).toBeCloseTo(
      hostDollars,
      4,
    );
    const lacks = db.prepare("SELECT state ->> '$.last.model.lacksBreakpoint' AS lacks FROM sessions").get()?.lacks;
    expect(lacks).toBe(1);
  });
});
