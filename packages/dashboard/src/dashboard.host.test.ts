import { readFileSync } from "node:fs";
import { join } from "node:path";
import { storePath, userConfigPath } from "@magic-context/core/settings";
import { Store } from "@magic-context/core/store";
import { startRig } from "@magic-context/testkit";
import { addressOf, serveDashboard } from "@magic-context/testkit/browser";
import { Stage } from "@magic-context/testkit/contract/stage";
import {
  dashboard,
  env,
  newPage,
  open,
  page,
  press,
  rowOf,
  see,
  setUpDashboard,
} from "@magic-context/testkit/dashboard-fixture";
import { chargesOf, chartOf, dashboardCost } from "@magic-context/testkit/demo/bill";
import { writeSampleStore } from "@magic-context/testkit/engine/sample-store";
import { describe, expect, it } from "vitest";

setUpDashboard(() => writeSampleStore({ env, played: [18, 2] }));

async function saveText(text) {
  await page.getByLabel("Text").fill(text);
  await press("Save");
}

describe("the dashboard in Chromium", { tags: ["chromium"] }, () => {
  it("shows nothing without the token, and takes it out of the address", async () => {
    await page.goto(new URL(dashboard.url).origin);
    await see("it holds the token");
    expect(await page.content()).not.toContain("billing-service");
    await open("sessions");
    await see("billing-service");
    expect(page.url()).not.toContain("token");
  });

  it("leads from a project's session to its charts, its prompt and a summary's original", async () => {
    await open("sessions");
    await page.locator("a.session", { hasText: "OpenCode" }).click();
    await see("Fold: cheaper than carrying on");
    expect(await page.locator(".chart canvas").count()).toBe(3);
    await page.getByRole("tab", { name: "What the model sees" }).click();
    await page
      .locator("summary", { hasText: /^\s*summary§/ })
      .first()
      .click();
    await page.getByText("Original, §1§-").click();
    await page.locator(".entry[data-tag='1']").waitFor();
    await page.getByRole("tab", { name: "Compartments" }).click();
    await page
      .getByText(/P\d in use/)
      .first()
      .click();
    await see(/^P4$/);
    await page.getByRole("tab", { name: "Background calls" }).click();
    await page.getByLabel("Show cached tokens").check();
    await see(/^Cached$/);
  });

  it("shows markup in a memory as text, and names the memory that a duplicate repeats", async () => {
    const markup = `<img src=x onerror="document.title='run'"><b>bold</b></p><script>alert(1)</script>`;
    await open("memories");
    await press("Add");
    await saveText(markup);
    await see(markup);
    expect(await page.locator("main :is(img, script, .text b)").count()).toBe(0);
    await press("Add");
    await saveText(markup.replace(" ", "  "));
    await see(/Memory #\d+ already says that/);
  });

  it("merges, archives, deletes and undoes, and jumps to a memory's source", async () => {
    await open("memories");
    for (const text of ["Invoices are immutable", "Webhooks go"]) await rowOf(text).getByRole("checkbox").check();
    await press("Merge");
    await saveText("Invoices and webhooks are append-only.");
    await rowOf("Webhooks go").waitFor({ state: "detached" });
    await press("Undo");
    for (const verb of ["Archive", "Delete"]) {
      await press(verb, rowOf("Webhooks go"));
      await rowOf("Webhooks go").waitFor({ state: "detached" });
      await press("Undo");
    }
    await rowOf("Webhooks go").waitFor();

    const learnt = rowOf("from the historian").first();
    const content = await learnt.locator("p").innerText();
    await learnt.getByRole("link").click();
    expect(await page.locator(".entry.target").innerText()).toContain(content);
  });

  it("undoes a dream, dismisses a note and searches", async () => {
    await open("dreamer");
    await press("Undo this run");
    await see("2 memories put back, 1 memory changed back.");
    await open("notes");
    await press("Dismiss", rowOf("refunds"));
    await see(/^dismissed$/);
    await open("search");
    await page.getByRole("searchbox").fill("Jenkins");
    await page.keyboard.press("Enter");
    await see("Deploys go through the old Jenkins job.");
  });

  it("is usable by keyboard, down to a setting, and keeps its theme", async () => {
    await open("sessions");
    await see("billing-service");
    for (let stops = 0; stops < 10; stops++) await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await page.getByLabel("Protected entries").selectText();
    await page.keyboard.type("12\n");
    await see("protected_tags is saved");
    expect(JSON.parse(readFileSync(userConfigPath(env), "utf8"))).toEqual({
      protected_tags: 12,
      embedding: { provider: "off" },
    });
    await page.getByLabel("Theme").selectOption("dark");
    await page.reload();
    expect(await page.evaluate("getComputedStyle(document.documentElement).colorScheme")).toBe("dark");
    expect(await page.evaluate("getComputedStyle(document.body).color")).toBe("rgb(250, 250, 250)");
  });

  it("asks nothing while the store is still, and shows another process's change by itself", async () => {
    await using tab = await newPage();
    await tab.clock.install();
    await tab.goto(addressOf(dashboard, "notes"));
    await tab.getByText("retry shim").waitFor();
    // The page's clock runs fast. The server's does not, and it gathers changes for a second.
    const asked = tab.waitForEvent("request", { timeout: 1500 });
    await Promise.all([expect(asked).rejects.toThrow(/Timeout/), tab.clock.runFor("10:00")]);
    const store = new Store(storePath(env));
    await store.write((db) => db.run("UPDATE notes SET content = 'Written elsewhere.'"));
    store.close();
    await tab.getByText("Written elsewhere.").first().waitFor();
  });

  it("says what to do on every page of an empty store", async () => {
    await using empty = await serveDashboard({ HOME: join(env.HOME, "empty") });
    for (const name of ["sessions", "search", "memories", "profile", "notes", "key_files", "dreamer", "log"]) {
      await open(name, empty);
      expect(await page.locator(".empty p").innerText()).toMatch(/\w+ .*\./);
    }
  });

  it.each(["pi", "codex"])("shows the cost that the demo prints for a session of %s", async (name) => {
    await using rig = await startRig(new Stage(name).options());
    await rig.say("Hello.", ["A long answer. ".repeat(900)]);
    await rig.host.stop();
    const charges = chargesOf(rig);
    const printed = /With Magic Context .* (\S+)\n/.exec(
      chartOf(charges, charges, dashboardCost(rig.host.home).unit),
    )[1];

    await using served = await serveDashboard(rig.host.launch("print").env);
    await open("sessions", served);
    expect(await page.locator("td[data-heading=Cost]").innerText()).toBe(name === "pi" ? printed : `${printed} tokens`);
  });

  it.each(["opencode", "pi"])("gets an edit to a live session of %s with no cache miss", async (name) => {
    await using rig = await startRig(new Stage(name).options());
    await rig.callTool("ctx_memory", {
      action: "write",
      category: "CONFIG_VALUES",
      content: "Staging is on port 8443.",
    });
    await rig.host.newSession();
    const before = await rig.say("Hello.");
    expect(before.text).toContain("port 8443");

    await using live = await serveDashboard(rig.host.launch("print").env);
    await open("memories", live);
    await press("Edit");
    await saveText("Staging is on port 9555.");
    await see("Saved #1");
    const after = await rig.say("Which port?");
    expect(after.text).toContain("port 9555");
    expect(after).toMatchObject({ extendsPrevious: true, usage: { read: before.tokens } });

    const status = await rig.host.command("ctx-status");
    const shown = Number(/Context: ([\d.]+)k tokens/.exec(status)[1]) * 1000;
    expect(Math.abs(shown - after.tokens)).toBeLessThan(100);
    expect(status).toContain("Memories: 1.");
    expect(status).toMatch(/- System: .*\n- Tool definitions: /);
  });
});
