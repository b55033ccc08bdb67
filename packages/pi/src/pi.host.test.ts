/** What only Pi has. The rest is in the testkit's contract suite. */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { sumOf } from "@magic-context/core";
import { storePath } from "@magic-context/core/settings";
import { beforeAll, describe, expect, it } from "vitest";
import {
  foldedSession,
  outputOf,
  play,
  Stage,
  SUMMARY_TURNS,
  settle,
  summaryOf,
  turnsOf,
  WINDOW_TURNS,
  word,
} from "../../testkit/src/contract/stage.ts";
import { buildPlugin } from "../../testkit/src/contract/suite.ts";
import { createHost, type PiHost, type Rig, waitFor } from "../../testkit/src/index.ts";
import { costOf } from "../../testkit/src/provider/billing.ts";

const RELOAD = `export default (pi) => pi.registerCommand("again", { handler: (_input, ctx) => ctx.reload() });`;
const LATE_TOOL = `export default (pi) => pi.registerCommand("load", { handler: async (name) => pi.registerTool({
  name, label: name, description: "Loaded late.", parameters: { type: "object", properties: {} }, execute: async () => ({ content: [] }),
}) });`;
const CLOCK = `const now = Date.now;
export default (pi) => pi.registerCommand("ahead", { handler: async (days) => void (Date.now = () => now() + days * 864e5) });`;
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const piOf = (rig: Rig) => rig.host as PiHost;

function markersOf(rig: Rig) {
  const lines = readFileSync(piOf(rig).sessionFile ?? "", "utf8")
    .trim()
    .split("\n");
  return lines.map((line) => JSON.parse(line)).filter(({ type }) => type === "compaction");
}

function print(rig: Rig, prompt: string, ...flags: string[]) {
  const { command, args, ...where } = rig.host.launch("print", prompt);
  const running = promisify(execFile)(command, [...args, ...flags], { ...where, timeout: 60_000 });
  running.child.stdin?.end();
  return running;
}

function select(rig: Rig, sql: string) {
  using db = new DatabaseSync(storePath(rig.host.launch("print").env), { readOnly: true });
  return db.prepare(sql).all();
}

beforeAll(() => buildPlugin("pi"));

describe("Pi", () => {
  const stage = new Stage("pi");

  describe("in one process", () => {
    stage.share({ extensions: { reload: RELOAD } });

    it("shows the prompt's size in the status line, and knows /ultracompact", async () => {
      await play(stage.rig, turnsOf("status", 1));
      await expect
        .poll(() => piOf(stage.rig).statuses.get("magic-context"), { timeout: 10_000 })
        .toMatch(/^ctx [\d.]+k\/31.2k$/);
      expect(await stage.rig.host.command("ultracompact")).toMatch(/The prompt holds/);
    });

    it("stores no tag echo in the session's file", async () => {
      await stage.rig.say("Say it.", ["§1§ The plain answer."]);
      expect(readFileSync(piOf(stage.rig).sessionFile ?? "", "utf8")).toContain('"text":"The plain answer."');
    });

    it("sends the user's shell commands as they are, but not the hidden ones", async () => {
      await stage.rig.say("Hello.");
      await piOf(stage.rig).send({ type: "bash", command: "echo shown-$((6*7))" });
      expect((await stage.rig.say("And?")).text).toContain("shown-42");
      expect(await stage.rig.callTool("ctx_expand", { start: 3 })).toContain("shown-42");
    });

    it("extends the same bytes after a reload", async () => {
      await foldedSession(stage.rig, "reload");
      await stage.rig.host.command("again");
      expect((await stage.rig.say("Reloaded.")).extendsPrevious).toBe(true);
      expect(await stage.rig.callTool("ctx_expand", { start: 3 })).toContain(outputOf("reload", 1));
    });

    it("prints a command's output in print mode, and keeps nothing of --no-session", async () => {
      const sessions = select(stage.rig, "SELECT id FROM sessions");
      await print(stage.rig, "Off the record.", "--no-session");
      expect(select(stage.rig, "SELECT id FROM sessions")).toEqual(sessions);
      await stage.rig.say("Hello.");
      expect((await print(stage.rig, "/ctx-flush")).stderr).toContain("The prompt holds");
    });

    it("deletes at its next start what an interrupted --no-session run left", async () => {
      const { provider, host } = stage.rig;
      const sessions = () => select(stage.rig, "SELECT id FROM sessions").length;
      const before = sessions();
      provider.queue({ hang: true });
      const running = print(stage.rig, "Off the record.", "--no-session");
      await waitFor(() => provider.script.pending === 0 && sessions() > before);
      running.child.kill("SIGINT");
      await running.catch(() => {});
      expect(sessions()).toBe(before + 1);
      await host.newSession();
      await expect.poll(sessions).toBe(before);
    });

    it("records folds as compactions once the window is outgrown, so that the session opens without us", async () => {
      const { rig } = stage;
      const { host, provider } = rig;
      let markers = 0;
      for (const [index, turn] of turnsOf("marker", 2 * WINDOW_TURNS).entries()) {
        const folds = (await play(rig, [turn])).filter(({ extendsPrevious }) => !extendsPrevious);
        const added = markersOf(rig).length - markers;
        markers += added;
        expect(added).toBeLessThanOrEqual(index < 12 ? 0 : folds.length);
        if (added === 0) continue;
        await host.kill();
        await host.start();
        expect((await rig.say("After the marker.")).extendsPrevious).toBe(true);
      }
      expect(markers).toBeGreaterThan(1);
      expect(await rig.callTool("ctx_expand", { start: 3 })).toContain(outputOf("marker", 1));

      await host.stop();
      createHost("pi", { ...stage.options(), plugin: undefined, providerUrl: provider.url, home: host.home });
      await host.start();
      expect((await rig.say("Without the plugin.")).text).toContain(summaryOf("marker"));
    });
  });

  it("cancels threshold compactions and leaves a reply room, in a window of 8,000", () =>
    stage.alone({ windowTokens: 8000 }, async (rig) => {
      const requests = await play(rig, turnsOf("tiny", 10));
      await settle(rig);
      expect(Math.min(...rig.provider.requests.map(({ request }) => request.maxOutputTokens ?? 0))).toBeGreaterThan(
        500,
      );
      expect(requests.at(-1)?.text).toContain("Summary of");
      expect([rig.provider.overflows, rig.provider.faults, rig.provider.ofKind("other")]).toEqual([0, [], []]);
      expect(rig.provider.last("historian").raw).not.toContain("cache_control");
      await rig.host.compact().catch(() => {});
      await play(rig, turnsOf("tiny", 1, 11));
    }));

  it("goes on after an overflow with Pi's compaction turned off, and the model sees nothing of it", () => {
    const hostSettings = { compaction: { enabled: false } };
    return stage.alone({ hostSettings, provider: { windowTokens: 12_000 } }, async (rig) => {
      const requests = await play(rig, turnsOf("off", 6));
      expect(rig.provider.overflows).toBe(1);
      expect(requests.map(({ text }) => text).join()).not.toContain("sent again");
    });
  });

  it.each([false, true])("describes an image unless Pi blocks images (%s)", (blockImages) =>
    stage.alone({ hostSettings: { images: { blockImages } } }, async (rig) => {
      await rig.say("See this.", [], [{ mime: "image/png", base64: PNG }]);
      await settle(rig);
      const carriers = () => rig.provider.requests.filter(({ raw }) => raw.includes(PNG)).map(({ kind }) => kind);
      await expect.poll(() => [...new Set(carriers())].sort()).toEqual(blockImages ? [] : ["agent", "other"]);
    }),
  );

  it("keeps the cache when a tool is loaded in mid-session, and keeps the tool through folds", () => {
    const modelEntry = { compat: { supportsMidConvoSystemMessages: true, supportsMidConvoToolChanges: true } };
    return stage.alone({ modelEntry, extensions: { late: LATE_TOOL } }, async (rig) => {
      await foldedSession(rig, "late");
      await rig.host.command("load", "late_tool");
      const loaded = await rig.say("Use it.");
      expect([loaded.extendsPrevious, loaded.raw.includes("late_tool")]).toEqual([true, true]);

      const requests = await play(rig, turnsOf("later", WINDOW_TURNS));
      expect(markersOf(rig)).not.toEqual([]);
      expect(requests.filter(({ raw }) => !raw.includes("late_tool"))).toEqual([]);
      await rig.host.stop();
      expect(select(rig, "SELECT * FROM requests WHERE cold = 'system' OR miss = 'provider'")).toEqual([]);
    });
  });

  it("keeps the history cached through a fold on GPT-5.6, and tells Copilot that a background call is no prompt", () => {
    const modelEntry = { compat: { supportsExplicitPromptCacheMode: true } };
    const options = { format: "responses", providerId: "github-copilot", modelId: "gpt-5.6", modelEntry } as const;
    return stage.alone(options, async (rig) => {
      await foldedSession(rig, "gpt");
      const folds = (await play(rig, turnsOf("more", SUMMARY_TURNS))).filter(({ extendsPrevious }) => !extendsPrevious);
      expect(folds[0]?.usage.read).toBeGreaterThan(0);
      const initiators = rig.provider.ofKind("historian").map(({ headers }) => headers["x-initiator"]);
      expect([...new Set(initiators)]).toEqual(["agent"]);
      expect(rig.provider.ofKind("agent")[0]?.headers["x-initiator"]).toBe("user");
    });
  });

  it("prices a one-hour write and a dearer tier as Pi does", () => {
    const tier = { inputTokensAbove: 4000, input: 6, output: 22.5, cacheRead: 0.6, cacheWrite: 7.5 };
    const modelEntry = { cost: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75, tiers: [tier] } };
    return stage.alone({ modelEntry, env: { PI_CACHE_RETENTION: "long" } }, async (rig) => {
      const [first] = await play(rig, turnsOf("price", 3));
      expect(first && costOf(first.usage)).toBe(2 * (first?.tokens ?? 0));
      const { cost } = await piOf(rig).send<{ cost: number }>({ type: "get_session_stats" });
      await rig.host.stop();
      expect(select(rig, "SELECT total(cost * price) AS dollars FROM requests")[0]?.dollars).toBeCloseTo(cost, 4);
    });
  });

  it("prices a model with no cache price at its own input and output prices, and shows no absurd saving", () => {
    const modelEntry = { cost: { input: 2, output: 8, cacheRead: 0, cacheWrite: 0 } };
    return stage.alone({ format: "chat", modelEntry }, async (rig) => {
      await rig.say("Hello.");
      expect(await rig.host.command("ctx-status")).not.toMatch(/\d{4}%/);
      await play(rig, turnsOf("flat", 2));
      await rig.host.stop();
      const listed = sumOf(rig.provider.ofKind("agent"), ({ tokens, outputTokens }) => 2 * tokens + 8 * outputTokens);
      const [{ dollars }] = select(rig, "SELECT total(cost * price) AS dollars FROM requests");
      expect(dollars).toBeCloseTo(listed / 1e6, 6);
    });
  });

  it("folds before a dearer tier, in a window that has room beyond it", () => {
    const tier = { inputTokensAbove: 100_000, input: 6, output: 22.5, cacheRead: 0.6, cacheWrite: 7.5 };
    const modelEntry = { cost: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75, tiers: [tier] } };
    return stage.alone({ modelEntry, windowTokens: 1_000_000, settings: { fold: "threshold" } }, async (rig) => {
      const calls = turnsOf("tier", 72).flatMap(({ steps }) => steps[0].calls);
      const steps = Array.from({ length: 12 }, (_, step) => ({ calls: calls.slice(step * 6, step * 6 + 6) }));
      const requests = await play(rig, [{ user: "Survey.", steps: [...steps, { text: "Done." }] }]);
      const peakTokens = Math.max(...requests.map(({ tokens }) => tokens));
      expect(requests.filter(({ extendsPrevious }) => !extendsPrevious)).not.toEqual([]);
      expect(peakTokens).toBeGreaterThan(80_000);
      expect(peakTokens).toBeLessThan(100_000);
    });
  });

  it("summarises again once a clock that was a year ahead at a failure is put right", () =>
    stage.alone({ extensions: { clock: CLOCK } }, async (rig) => {
      const { host, provider } = rig;
      const refusal = { status: 429, message: "Slow down.", headers: { "retry-after": "3600" } };
      provider.options.respond = ({ kind }) => (kind === "historian" ? refusal : undefined);
      await host.command("ahead", "365");
      await play(rig, turnsOf("ahead", SUMMARY_TURNS));
      await expect.poll(() => host.notices.join()).toContain("could not write a summary");
      provider.options.respond = undefined;
      await host.command("ahead", "0");
      await rig.say("And now?");
      await waitFor(() => provider.summarised.length > 0);
    }));

  it("embeds a whole session through an endpoint that takes ten texts at most", async () => {
    const taken = [];
    let refusals = 0;
    await using endpoint = createServer(async (request, response) => {
      const { input } = await json(request);
      if (input.length > 10 && ++refusals)
        return response.writeHead(400).end("batch size should not be larger than 10");
      taken.push(...input);
      response.end(JSON.stringify({ data: input.map((text, index) => ({ index, embedding: [1, text.length] })) }));
    });
    await once(endpoint.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${endpoint.address().port}`;
    const settings = { embedding: { provider: "openai-compatible", endpoint: url, model: "ten" } };
    await stage.alone({ settings, history: turnsOf("batch", 8) }, async (rig) => {
      await rig.say("Hello.");
      await waitFor(() => [1, 4, 8].every((turn) => taken.join().includes(word("batch", "ask", turn))));
      expect(refusals).toBeGreaterThan(0);
    });
  });

  it("adds nothing when it is turned off", () =>
    stage.alone({ settings: { enabled: false } }, async (rig) => {
      expect((await rig.say("Hello.")).raw).not.toMatch(/ctx_|§/);
    }));
});

it("takes a cache that Pi has refreshed to be warm", () => {
  const stage = new Stage("pi");
  const warm = `export default (pi) => pi.on("cache_warming_decision", () => ({ action: "warm" }));`;
  const hostSettings = { cacheWarming: "idle", defaultThinkingLevel: "off" };
  return stage.alone({ hostSettings, extensions: { warm } }, async (rig) => {
    const lifetimeSeconds = 12;
    const path = join(rig.host.home, ".pi/agent/models.json");
    const catalog = JSON.parse(readFileSync(path, "utf8"));
    catalog.providers.scripted.models[0].promptCache = { short: lifetimeSeconds };
    writeFileSync(path, JSON.stringify(catalog));
    await rig.host.stop();
    await rig.host.start();
    await rig.say("Hello.");
    const idleSinceMs = performance.now();
    await waitFor(() => performance.now() - idleSinceMs > lifetimeSeconds * 1000 + 200);
    expect(rig.provider.last().request.maxOutputTokens).toBe(1);
    await rig.say("Back again.");
    await rig.host.stop();
    expect(select(rig, "SELECT cold FROM requests ORDER BY number")).toEqual([{ cold: "start" }, { cold: null }]);
  });
});
