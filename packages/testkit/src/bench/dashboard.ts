/**
 * Times every page of the dashboard in Chromium, on 500 sessions and 200,000 entries, one session having 10,000.
 * Build first. `node dashboard.ts FOLDER` keeps the store there, so that a second run need not write it again.
 */

import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readStatus } from "@magic-context/core/history";
import { indexBacklog } from "@magic-context/core/search";
import { DEFAULT_SETTINGS, storePath } from "@magic-context/core/settings";
import { Store } from "@magic-context/core/store";
import { PI_TOOLS } from "../../../pi/src/host-tools.ts";
import { launchChromium, serveDashboard } from "../browser.ts";
import { writeSampleStore } from "../engine/sample-store.ts";

/** The page's own, for the one function here that runs in it. */
declare const document: { querySelector(selector: string): unknown };

const RUNS = 5;
const TABS = ["overview", "prompt", "compartments", "calls", "archive", "archive?tag=5000"];
const PAGES = [
  "sessions",
  "sessions?filter=upload",
  ...TABS.map((tab) => `sessions/played-0/${tab}`),
  "memories",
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

const [kept] = process.argv.slice(2);
const env = { HOME: kept ?? mkdtempSync(join(tmpdir(), "magic-context-")) };
if (!existsSync(storePath(env)))
  await writeSampleStore({ env, played: [650, 20, 20, 20], resumed: { sessions: 496, turns: 25 } });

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
  const tab = await browser.newPage();
  await tab.goto(dashboard.url);
  await tab.locator("a.session").first().waitFor();
  for (const page of PAGES) {
    const times: number[] = [];
    for (let run = 0; run < RUNS; run++) {
      // A saved address, from a blank tab: the page's own clock then covers its scripts, its data and its drawing.
      await tab.goto("about:blank");
      await tab.goto(new URL(page, dashboard.url).href, { waitUntil: "commit" });
      const drawn = await tab.waitForFunction(
        () => document.querySelector("h1") && !document.querySelector(".loading, .chart:empty") && performance.now(),
      );
      times.push(Number(await drawn.jsonValue()));
      if (await tab.getByRole("alert").count()) throw new Error(await tab.getByRole("alert").innerText());
    }
    results[page] = summary(times);
  }
}
console.table(results);
if (!kept) rmSync(env.HOME, { recursive: true });
