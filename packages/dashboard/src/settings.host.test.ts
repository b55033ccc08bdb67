import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { MemoryEditor } from "@magic-context/core/memory";
import { loadSettings, storePath, userConfigPath } from "@magic-context/core/settings";
import { listProjects, Store } from "@magic-context/core/store";
import { startRig } from "@magic-context/testkit";
import { serveDashboard } from "@magic-context/testkit/browser";
import { Stage } from "@magic-context/testkit/contract/stage";
import { env, open, page, press, rowOf, see, setUpDashboard } from "@magic-context/testkit/dashboard-fixture";
import { beforeEach, describe, expect, it } from "vitest";

const file = userConfigPath(env);
const FILE = `{
  "protected_tags": 12,
  "historian": {
    "fallback_models": [
      "a/cheap", // Tried first.
      "b/slow" // The last resort.
    ]
  },
  "execute_threshold_percentage": {
    // It overflows early.
    "c/small": 50
  },
  "embedding": { "provider": "off", "api_key": "hunter2" },
  "codex": { "api_key": "hunter2" }
}
`;
const KEYS = [
  ["embedding", "Embedding API key"],
  ["codex", "API key for background calls"],
];
const text = () => readFileSync(file, "utf8");
const saved = (host) => expect.poll(() => loadSettings({ env, host }).settings, { timeout: 10_000 });
const field = (label) => page.getByLabel(label, { exact: true });

async function enter(input, typed) {
  await input.fill(typed);
  await input.press("Enter");
}

setUpDashboard(async () => mkdirSync(dirname(file), { recursive: true }));
beforeEach(() => {
  rmSync(file, { force: true });
  writeFileSync(file, FILE);
});

describe("the Settings page", { tags: ["chromium"] }, () => {
  it("edits lists, maps and choices, and keeps each comment with its item", async () => {
    await open("settings");
    await enter(rowOf("Historian's fallback models").getByLabel("Add an item"), "d/new");
    await press("Move up Historian's fallback models 2");
    await enter(field("Threshold, in percent for c/small"), "45");
    await press("Set Threshold, in percent for one model");
    await field("Model").fill("e/large");
    await enter(field("Value"), "80");
    await field("When to fold").selectOption("threshold");
    await field("verify").uncheck();
    await field("Key files").check();
    await enter(field("Schedule"), "");
    await saved().toMatchObject({
      fold: "threshold",
      dreamer: { schedule: "", tasks: ["consolidate", "archive-stale", "improve"], pin_key_files: { enabled: true } },
    });
    expect(text()).toContain('"b/slow", // The last resort.\n      "a/cheap", // Tried first.\n      "d/new"\n');
    expect(text()).toContain('// It overflows early.\n    "c/small": 45,\n    "e/large": 80\n');
  });

  it("says where a value comes from, and what overrides it", async () => {
    await open("settings?scope=pi");
    await rowOf("API key").getByText("from All hosts").waitFor();
    expect(await field("Embedding API key").getAttribute("placeholder")).toBe("Set, and hidden");
    expect(await field("Protected entries").inputValue()).toBe("12");
    await enter(field("Protected entries"), "4");
    await enter(field("Threshold, in percent"), "70");
    await saved("pi").toMatchObject({ execute_threshold_percentage: { default: 70, "c/small": 50 } });
    await page.getByRole("tab", { name: "All hosts" }).click();
    await rowOf("Protected entries").getByText("Pi: 4").waitFor();
  });

  it("refuses an ambiguous number, and a list that has changed in the file meanwhile", async () => {
    await open("settings");
    await enter(field("Room for memories"), "4.000");
    await see("must be a whole number");
    const newer = FILE.replace("a/cheap", "z/newer");
    writeFileSync(file, newer);
    await press("Remove Historian's fallback models 2");
    await see("the file has changed meanwhile");
    await expect.poll(() => field("Historian's fallback models 1").inputValue()).toBe("z/newer");
    expect(text()).toBe(newer);
  });

  it("edits the own files of Claude Code and Codex, and shows Claude Code's own default", async () => {
    await open("settings?scope=claude-code");
    expect(await field("Historian's model").inputValue()).toBe("anthropic/haiku");
    await enter(field("Protected entries"), "5");
    await see("Restart Claude Code to apply it.");
    await page.getByRole("tab", { name: "Codex" }).click();
    await field("Background calls on Codex's login").check();
    await see("Restart Codex to apply it.");
    const valuesUnder = (folder) => JSON.parse(readFileSync(join(env.HOME, folder, "magic-context.jsonc"), "utf8"));
    expect([".claude", ".codex"].map(valuesUnder)).toEqual([{ protected_tags: 5 }, { codex: { exec: true } }]);
  });

  it.each(KEYS)("keeps %s.api_key when a space is typed, and removes it only in two steps", async (section, label) => {
    await open("settings");
    await enter(field(label), " ");
    await press("Remove", rowOf(label));
    await enter(field("Embedding model"), "small");
    await saved().toHaveProperty("embedding.model", "small");
    await saved().toHaveProperty([section, "api_key"], "hunter2");
    await press("Remove for good");
    await saved().not.toHaveProperty([section, "api_key"]);
  });

  it("masks each key, and prints none when the file cannot be written", async () => {
    rmSync(file);
    symlinkSync(`${file}.d/missing`, file);
    await open("settings?filter=api_key");
    for (const [, label] of KEYS) {
      expect(await field(label).getAttribute("type")).toBe("password");
      await enter(field(label), "swordfish");
      await rowOf(label).getByText("cannot be written").waitFor();
    }
    expect(await page.locator("body").innerText()).not.toContain("swordfish");
  });

  it("gets a setting for OpenCode alone to OpenCode, which is then told the memories that are marked", async () => {
    await using rig = await startRig(new Stage("opencode").options());
    await rig.say("Hello.");
    const hostEnv = rig.host.launch("print").env;
    const store = new Store(storePath(hostEnv));
    await store.write((db) => {
      const editor = new MemoryEditor(db, listProjects(db)[0].id, { actor: "user" });
      for (let n = 0; n < 500; n++) editor.write(`Worker ${n} reads its own queue.`, "NAMING");
    });
    store.close();
    await using live = await serveDashboard(hostEnv);

    async function expectMarksToBeSent() {
      await rig.host.newSession();
      const sent = (await rig.say("Hello.")).text.match(/Worker \d+/g);
      await open("memories?show=told", live);
      await see(`A new session is told the ${sent.length} of 500`);
      const marked = (await page.locator(".memories").innerText()).match(/Worker \d+/g);
      expect(marked).toEqual(sent.slice(0, marked.length));
      return sent.length;
    }
    const before = await expectMarksToBeSent();
    await open("settings?scope=opencode&filter=room", live);
    await enter(field("Room for memories"), "300");
    await see("is saved. Restart OpenCode to apply it.");
    await rig.host.stop();
    await rig.host.start();
    expect(await expectMarksToBeSent()).toBeLessThan(before / 3);
    expect(loadSettings({ host: "pi", env: hostEnv }).settings.memory.injection_budget_tokens).toBe(4000);
  });
});
