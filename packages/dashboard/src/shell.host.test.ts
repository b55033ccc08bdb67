// What all pages share, and the pages that list: Sessions, a session's figures and the Log.
import { once } from "node:events";
import { appendFileSync, renameSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { ProviderError } from "@magic-context/core";
import { formatTokens } from "@magic-context/core/display";
import { createLog } from "@magic-context/core/engine";
import { DAY_MS, logPath, storePath } from "@magic-context/core/settings";
import { insertBackgroundCall } from "@magic-context/core/store";
import {
  dashboard,
  env,
  newPage,
  open,
  page,
  polled,
  press,
  restartDashboard,
  see,
  setUpDashboard,
} from "@magic-context/testkit/dashboard-fixture";
import { FakeHost } from "@magic-context/testkit/engine/fake-host";
import { writeSampleStore } from "@magic-context/testkit/engine/sample-store";
import { afterAll, describe, expect, it } from "vitest";

const PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
let host: FakeHost;
let daysAgo = 0;

const hostIn = (folder, options) =>
  new FakeHost({ home: env.HOME, storePath: storePath(env), directory: join(env.HOME, folder), ...options });

setUpDashboard(async () => {
  await writeSampleStore({ env, played: [8] });
  const clock = () => Date.now() - daysAgo * DAY_MS;
  const options = { clock, model: { prices: PRICES }, settings: { historian: { disable: true } } };
  host = hostIn("workshop", options);
  await using shop = hostIn("shop", options);
  daysAgo = 40;
  await charged(shop.chat("old").user("An errand of long ago"), 100_000);
  for (let index = 0; index < 40; index++) await shop.chat(`errand-${index}`).user(`Errand number ${index}`).request();
  daysAgo = 0;
  await charged(shop.chat("recent").user("An errand of today"), 50_000);
  await charged(shop.chat("small").user("A small errand"), 10);
});
afterAll(() => host.close());

/** One request, of which the provider reports that it had `input` tokens and none from its cache. */
async function charged(chat, input) {
  await chat.request();
  chat.step("Done.", [], { usage: { input, cacheRead: 0, cacheWrite: 0, output: 0 } });
  (await chat.session()).observe(chat.messages);
  await chat.settle();
}

const topOf = async (row) => Math.round((await row.boundingBox()).y);
const titles = () => page.locator("a.session b").allInnerTexts();
const cellOf = (id, heading) => page.locator(`tr:has(a[href$='/${id}']) [data-heading='${heading}']`).innerText();
const tile = (name) => page.locator(".tiles .card", { has: page.getByText(name, { exact: true }) }).locator(".figure");

describe("the shell", { tags: ["chromium"] }, () => {
  it("keeps the place in a list through Back and reload, and starts a new visit at the top", async () => {
    await open("sessions");
    await page.getByRole("button", { name: /Show more/ }).click();
    const row = page.locator("a[href$='errand-3']");
    await row.scrollIntoViewIfNeeded();
    await page.evaluate("new Promise(requestAnimationFrame)");
    const top = await topOf(row);
    expect(await page.evaluate("scrollY")).toBeGreaterThan(1000);

    await row.click();
    await see("What the model sees");
    expect(await page.evaluate("scrollY")).toBe(0);
    await page.goBack();
    await polled(() => topOf(row)).toBe(top);
    await page.reload();
    await polled(() => topOf(row)).toBe(top);
  });

  it("resumes after a restart, and gives a program that had the port meanwhile nothing that works", async () => {
    await open("sessions?filter=meanwhile");
    await see("Nothing matches");
    const { url } = dashboard;
    const [saved, heard] = [page.url(), new Set()];
    await restartDashboard(async () => {
      await see("The dashboard has stopped");
      await host.chat("late").turn("Written meanwhile");
      const other = createServer(({ url, headers }, response) => {
        if (headers.authorization) heard.add(headers.authorization);
        response.writeHead(url === "/challenge" ? 200 : 401).end("{}");
      }).listen(Number(new URL(url).port), "127.0.0.1");
      await polled(() => heard.size).toBe(2);
      other.close().closeAllConnections();
      await once(other, "close");
    });
    expect(dashboard.url).toBe(url);
    await see("Written meanwhile");
    expect(await page.getByRole("alert").count()).toBe(0);
    for (const authorization of heard)
      expect((await fetch(new URL("/api/projects", url), { headers: { authorization } })).status).toBe(401);

    await page.goto(`${saved}&token=outdated`);
    await see("Written meanwhile");
    const stranger = await newPage();
    await stranger.goto(saved);
    await stranger.getByText("it holds the token").first().waitFor();
    await stranger.close();
  });

  it("fits its menu, tabs and tables into 400 and 860 pixels, with every figure in sight", async () => {
    const size = page.viewportSize();
    const call = {
      at: 1,
      projectId: "",
      sessionId: "old",
      agent: "historian",
      model: "a-provider/a-model-with-a-long-name",
      ms: 900,
    };
    const usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0, cost: 0, price: 0 };
    const error = `401 at https://example.test/${"long".repeat(40)}`;
    await host.engine.store.write((db) => insertBackgroundCall(db, { ...call, ...usage, outcome: "failed", error }));
    for (const path of ["sessions", "sessions/played-0", "sessions/old/calls"]) {
      await open(path);
      await page.locator(".sheet td").first().waitFor();
      for (const width of [400, 860]) {
        await page.setViewportSize({ width, height: 800 });
        const overflow = () =>
          page
            .locator("html, .links, [role=tablist], .list:has(.sheet), .sheet td")
            .evaluateAll((all) => all.filter((own) => own.scrollWidth > own.clientWidth + 1).length);
        await polled(overflow).toBe(0);
      }
    }
    await page.setViewportSize(size);
  });
});

describe("Sessions", { tags: ["chromium"] }, () => {
  it("shows the cost and saving that a session's Overview shows", async () => {
    await open("sessions");
    const listed = [await cellOf("played-0", "Cost"), await cellOf("played-0", "Est. saving")];
    await page.locator("a[href$='played-0']").click();
    expect([await tile("Cost").innerText(), await tile("Estimated saving").innerText()]).toEqual(listed);
    expect(listed[0]).toMatch(/^\$\d/);
  });

  it("totals a project's last 30 days, and sorts its sessions both ways", async () => {
    await open("sessions");
    const total = page.getByRole("button", { name: /^shop/ });
    expect(await total.locator(".figure").innerText()).toBe("$0.15");
    await total.click();
    await press("Cost");
    await page.reload();
    await polled(async () => (await titles()).slice(0, 2)).toEqual(["An errand of long ago", "An errand of today"]);
    await press("Cost");
    await polled(async () => (await titles())[0]).toBe("A small errand");
  });

  it("names a session by its first request, filters on all of that, and badges a fork", async () => {
    const chat = host
      .chat("modal")
      .user("/mode")
      .user(`Rework the ${"very ".repeat(60)}old xylophone.`);
    await charged(chat, 3000);
    await charged(chat.fork("forked").user("Try another way"), 3000);
    await host.engine.store.write((db) => db.run("UPDATE sessions SET state = '{}' WHERE id = 'forked'"));
    await open("sessions?filter=xylophone");
    await polled(titles).toEqual(Array(2).fill(expect.stringMatching(/^Rework the very/)));
    expect(await page.locator("a.session:has(.badge)").getAttribute("href")).toContain("forked");
    await page.getByLabel("Filter sessions").fill("null");
    await see("Nothing matches");
  });

  it("names Claude Code and Codex, and says that Codex has no historian until it is given a model", async () => {
    for (const [name, title, historian] of [
      ["claude-code", "Claude Code", "idle"],
      ["codex", "Codex", "off"],
    ]) {
      await using own = hostIn("workshop", { name });
      await own.chat(name).turn("A request in a new host");
      await open(`sessions?filter=${title}+new+host`);
      await page.locator("a.session", { hasText: `workshop · ${title} ·` }).click();
      await see(`Historian ${historian}`);
    }
  });
});

describe("a session", { tags: ["chromium"] }, () => {
  it("has a Record and a Tail that add up to its Overview's context", async () => {
    await open("sessions/played-0");
    const [context] = (await tile("Context").innerText()).split(" / ");
    const answer = page.waitForResponse(/api\/prompt/);
    await page.getByRole("tab", { name: "What the model sees" }).click();
    const { records, tail, fixedTokens } = await (await answer).json();
    const [inRecord, inTail] = [records, tail].map((blocks) => blocks.reduce((sum, { tokens }) => sum + tokens, 0));
    expect(formatTokens(fixedTokens + inRecord + inTail)).toBe(context);
    await see(`has ${context} tokens: ${formatTokens(fixedTokens)} of system`);
    await see(`at a fold · ${formatTokens(inRecord)} tokens`);
    await see(`newest steps · ${formatTokens(inTail)} tokens`);
  });

  it("shows the newest steps in its Tail, and follows them", async () => {
    const chat = host.chat("growing");
    for (let turn = 0; turn < 10; turn++) chat.user(`Question ${turn}`).step(`Answer ${turn}`);
    await chat.turn("Question 10");
    await open("sessions/growing/prompt");
    const rows = page.locator(".card", { hasText: "the newest steps" }).locator("summary");
    await polled(() => rows.first().innerText()).toContain("Question 5");
    await chat.turn("One more", [], "The newest answer");
    await polled(() => rows.last().innerText()).toContain("The newest answer");
  });

  it("links a cache miss to its entry, but not to another that took its tag after an undo", async () => {
    const chat = host.chat("undone").user("The first question");
    await chat.request();
    chat.step("Yes.", [], { usage: { input: 0, cacheRead: 0, cacheWrite: 9000, output: 5 } });
    await charged(chat.user("A regretted question"), 9100);
    chat.messages.splice(2);
    await charged(chat.user("A better question"), 9100);
    await open("sessions/undone");
    await polled(() => page.locator("[data-heading=Entry]").allInnerTexts()).toEqual(["§3§", "undone", "§1§"]);
    await page.getByRole("link", { name: "§3§" }).click();
    expect(await page.locator(".target").innerText()).toContain("A better question");
  });
});

describe("the Log", { tags: ["chromium"] }, () => {
  it("counts a historian that fails on 401 among the errors, as it happens", async () => {
    await open("log?only=problems");
    await page.locator(".empty").waitFor();
    await using denied = hostIn("workshop", {});
    Object.assign(denied.engine.log, createLog(logPath(env)));
    denied.answer = () => Promise.reject(new ProviderError("401 invalid x-api-key"));
    const chat = denied.chat("denied");
    for (let turn = 0; turn < 40; turn++) chat.user(`Question ${turn}`).step("A long answer. ".repeat(900));
    await chat.turn("Next");
    await see(/historian on .* 401 invalid x-api-key/);
    expect(await page.locator(".level", { hasText: "info" }).count()).toBe(0);
  });

  it("filters all of the log and the one before it, and says how much matches", async () => {
    createLog(logPath(env)).info("a needle");
    renameSync(logPath(env), `${logPath(env)}.1`);
    appendFileSync(logPath(env), "2026-01-01T00:00:00.000Z INFO [1] hay\n".repeat(5000));
    await open("log?filter=hay");
    await see("Show more (4900 left)");
    await page.getByLabel("Filter the log").fill("needle");
    await see("a needle");
    await see(/^1 of 50\d\d lines/);
  });
});
