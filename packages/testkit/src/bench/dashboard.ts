/**
 * Times every page of the dashboard in Chromium, on 500 sessions and 200,000 entries, one session having 10,000, and on
 * 500 memories. Then it times the Archive of one session of 100,000 entries, in a store of its own.
 * Build first. `node dashboard.ts FOLDER` keeps the store there, so that a second run need not write it again.
 */

import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readStatus } from "@magic-context/core/history";
import { type CleanText, MemoryEditor } from "@magic-context/core/memory";
import { indexBacklog } from "@magic-context/core/search";
import { DEFAULT_SETTINGS, type Env, storePath } from "@magic-context/core/settings";
import { listProjects, Store } from "@magic-context/core/store";
import type { Browser, Page } from "playwright-core";
import { PI_TOOLS } from "../../../pi/src/host-tools.ts";
import { launchChromium, type ServedDashboard, serveDashboard } from "../browser.ts";
import { FakeHost } from "../engine/fake-host.ts";
import { writeSampleStore } from "../engine/sample-store.ts";

/** The page's own, for the functions here that run in it. */
declare const document: { querySelector(selector: string): unknown };

const RUNS = 5;
const MEMORIES = 500;
const LONG_ENTRIES = 100_000;
const JUMPS = 20;
const TABS = ["overview", "prompt", "compartments", "calls", "archive", "archive?tag=5000"];
const PAGES = [
  "sessions",
  "sessions?filter=upload",
  ...TABS.map((tab) => `sessions/played-0/${tab}`),
  "memories",
  "memories?view=history",
  "profile",
  "notes",
  "key_files",
  "dreamer",
  "search?query=upload+cap",
  "log",
  "settings",
];

const summary = (times: number[]): object => {
  const sorted = times.map(Math.round).sort((a, b) => a - b);
  return { firstMs: Math.round(times[0] ?? 0), medianMs: sorted[times.length >> 1], worstMs: sorted.at(-1) };
};

async function writeManySessions(env: Env): Promise<void> {
  await writeSampleStore({ env, played: [650, 20, 20, 20], resumed: { sessions: 496, turns: 25 } });
  const store = new Store(storePath(env));
  await store.write((db) => {
    const project = listProjects(db)[0]?.id ?? "";
    for (let n = 0; n < MEMORIES; n++)
      new MemoryEditor(db, project, { actor: "agent" }).write(`Worker ${n} reads queue-${n}.` as CleanText, "NAMING");
  });
  store.close();
}

async function writeLongSession(env: Env): Promise<void> {
  await using host = new FakeHost({
    home: env.HOME,
    storePath: storePath(env),
    settings: { historian: { disable: true } },
  });
  const chat = host.chat("long");
  for (let n = 0; chat.messages.length < LONG_ENTRIES; n++) {
    const call = { name: "bash", args: { command: `make part-${n}` }, output: `built part ${n}\n`.repeat(12) };
    chat.user(`Build part ${n}.`).step("", [call]).step(`Part **${n}** is built.`);
  }
  await chat.request();
  await chat.settle();
}

/** A tab that holds the dashboard's token. */
async function tabOn(browser: Browser, { url }: ServedDashboard): Promise<Page> {
  const tab = await browser.newPage();
  await tab.goto(url);
  await tab.locator("a.session").first().waitFor();
  return tab;
}

/** A saved address, from a blank tab: the page's own clock then covers its scripts, its data and its drawing. */
async function timeLoads(tab: Page, address: URL): Promise<number[]> {
  const times: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    await tab.goto("about:blank");
    await tab.goto(address.href, { waitUntil: "commit" });
    const drawn = await tab.waitForFunction(
      () => document.querySelector("h1") && !document.querySelector(".loading, .chart:empty") && performance.now(),
    );
    times.push(Number(await drawn.jsonValue()));
    if (await tab.getByRole("alert").count()) throw new Error(await tab.getByRole("alert").innerText());
  }
  return times;
}

/** From moving the open Archive's scroll bar far, until other entries are drawn. */
async function timeJumps(tab: Page): Promise<number[]> {
  const times: number[] = [];
  for (let jump = 0; jump < JUMPS; jump++) {
    const oldTag = await tab.locator(".entry").first().getAttribute("data-tag");
    const startedAt = await tab.locator(".transcript").evaluate((pane, share) => {
      pane.scrollTo(0, pane.scrollHeight * share);
      return performance.now();
    }, jump / JUMPS);
    const drawn = await tab.waitForFunction(
      (tag) => !document.querySelector(`.loading, [data-tag="${tag}"]`) && performance.now(),
      oldTag,
    );
    times.push(Number(await drawn.jsonValue()) - startedAt);
  }
  return times;
}

const [kept] = process.argv.slice(2);
const env = { HOME: kept ?? mkdtempSync(join(tmpdir(), "magic-context-")) };
const longEnv = { HOME: join(env.HOME, "long") };
if (!existsSync(storePath(env))) await writeManySessions(env);
if (!existsSync(storePath(longEnv))) await writeLongSession(longEnv);

const store = new Store(storePath(env));
await indexBacklog(store);
console.log(
  store.db.get(
    "SELECT (SELECT count(*) FROM sessions) AS sessions, count(*) AS entries, max(tag) AS longest FROM entries",
  ),
);
const statusTimes = Array.from({ length: RUNS }, () => {
  const start = performance.now();
  readStatus(store.db, "played-0", { settings: DEFAULT_SETTINGS, hostTools: PI_TOOLS });
  return performance.now() - start;
});
store.close();

const results: Record<string, object> = { "status of the longest session": summary(statusTimes) };
{
  await using dashboard = await serveDashboard(env);
  await using browser = await launchChromium();
  const tab = await tabOn(browser, dashboard);
  for (const page of PAGES) results[page] = summary(await timeLoads(tab, new URL(page, dashboard.url)));

  await using long = await serveDashboard(longEnv);
  const longTab = await tabOn(browser, long);
  results["100,000 entries: archive"] = summary(await timeLoads(longTab, new URL("sessions/long/archive", long.url)));
  results["100,000 entries: a jump"] = summary(await timeJumps(longTab));
}
console.table(results);
if (!kept) rmSync(env.HOME, { recursive: true });
