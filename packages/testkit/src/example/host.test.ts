import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { estimateTokens } from "@magic-context/core";
import { SETTINGS_FILE, userConfigPath } from "@magic-context/core/settings";
import { filler, standInSummary, transcriptRange } from "@magic-context/replay";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { summariesIn } from "../provider/historian.ts";
import { startHost } from "./host.ts";

let home: string;
let host: ReturnType<typeof startHost>;
let provider: { windowTokens: number; scale: number; refusals: number; requests: { text: string; tokens: number }[] };

async function send({ system, messages }) {
  const text = [system, ...messages.map((message) => message.text)].join("\n");
  const tokens = Math.round(estimateTokens(text) * provider.scale);
  const usage = { input: tokens, cacheRead: 0, cacheWrite: 0, output: 5 };
  const range = transcriptRange(text);
  if (range) return { text: standInSummary(range), cutOff: false, usage };
  if (tokens > provider.windowTokens) {
    provider.refusals++;
    throw new Error(`prompt is too long: ${tokens} tokens > ${provider.windowTokens} maximum`);
  }
  provider.requests.push({ text, tokens });
  return { text: `Reply ${provider.requests.length}.`, cutOff: false, usage };
}

function writeSettings(path, settings) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify(settings));
}

function folder(name, settings = {}) {
  writeSettings(join(home, name, ".pi", SETTINGS_FILE), settings);
  return join(home, name);
}

const sessionIn = (directory, id) => host.engines.for(directory).session({ id });

/** Turns of about 1,500 tokens, with time for the historian between them. */
async function talk(directory, id, turns) {
  const ask = host.openChat(directory, id);
  for (let turn = 1; turn <= turns; turn++) {
    await ask(`Question ${turn}. ${filler(1500)}`);
    const { historian } = (await sessionIn(directory, id)).controls;
    await vi.waitUntil(() => !historian.running, { interval: 1, timeout: 30_000 });
  }
}

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "magic-context-"));
  for (const name of [
    "HOME",
    "USERPROFILE",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "PI_CODING_AGENT_DIR",
  ]) {
    vi.stubEnv(name, home);
  }
  writeSettings(userConfigPath(), { embedding: { provider: "off" } });
  provider = { windowTokens: 32_000, scale: 1, refusals: 0, requests: [] };
  host = startHost(send);
});

afterEach(async () => {
  await host.engines.close();
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true, force: true });
});

it("is the code that the manual shows", () => {
  const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
  expect(read("../../../../docs/adding-a-host.md")).toContain(`\`\`\`ts\n${read("./host.ts")}\`\`\``);
});

it("folds a chat that outgrows the window, and keeps all of it", async () => {
  const directory = folder("a");
  await talk(directory, "chat", 40);
  const { text } = provider.requests.at(-1);
  expect(provider.refusals).toBe(0);
  expect(text).toContain("Question 40.");
  expect(text).not.toContain("Reply 1.");
  expect(summariesIn(text)).toContain(1);
  const { history } = (await sessionIn(directory, "chat")).view;
  expect(history.tokens).toBeGreaterThan(provider.windowTokens);
  expect(history.path).toHaveLength(80);
});

it("sends a request again when the provider's window proves smaller", async () => {
  provider.windowTokens = 12_000;
  await talk(folder("a"), "chat", 15);
  expect(provider.refusals).toBe(1);
  expect(provider.requests).toHaveLength(15);
});

it("learns the provider's count from onReply, though no message carries usage", async () => {
  provider.scale = 2;
  const directory = folder("a");
  await talk(directory, "chat", 25);
  expect((await sessionIn(directory, "chat")).view.state.meter.scale).toBeCloseTo(2, 1);
  expect(provider.refusals).toBe(0);
});

it("serves folders with different settings from one process and one store", async () => {
  const usual = folder("usual");
  const forgetful = folder("forgetful", { memory: { enabled: false } });
  await Promise.all([talk(usual, "one", 2), talk(forgetful, "two", 3)]);
  const [first, second] = [host.engines.for(usual), host.engines.for(forgetful)];
  expect(first.store).toBe(second.store);
  expect(first.tools.map(({ name }) => name)).toContain("ctx_memory");
  expect(second.tools.map(({ name }) => name)).not.toContain("ctx_memory");

  await host.engines.close();
  const [one, two] = [(await sessionIn(usual, "one")).view, (await sessionIn(forgetful, "two")).view];
  expect([one.history.path.length, two.history.path.length]).toEqual([4, 6]);
  expect(one.projectId).not.toBe(two.projectId);
});

it("sends a chat as it is in a folder that turns the engine off", async () => {
  await host.openChat(folder("off", { enabled: false }), "chat")("Hello");
  expect(provider.requests[0].text).toBe("You are a helpful assistant.\n\nHello");
});
