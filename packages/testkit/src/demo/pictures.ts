// Retakes the dashboard's pictures in assets/, from generated sessions: `node packages/testkit/src/demo/pictures.ts`.
// Build first. They are set in Inter if that font is installed, and made smaller if pngquant is.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { addressOf, launchChromium, serveDashboard } from "../browser.ts";
import { writeSampleStore } from "../engine/sample-store.ts";
import { REPOSITORY } from "../hosts/products.ts";

interface Picture {
  path: string;
  height: number;
  colorScheme?: "dark";
  /** Opens what the picture is to show. */
  arrange?(tab: Page): Promise<void>;
}

const WIDTH = 1360;
const PICTURES: Record<string, Picture> = {
  session: { path: "sessions/played-0", height: 1180 },
  sessions: { path: "sessions", height: 800 },
  prompt: {
    path: "sessions/played-0/prompt",
    height: 900,
    async arrange(tab) {
      await tab.locator("summary:has([title=summary])").first().click();
      await tab.getByText("Original, §1§-").click();
    },
  },
  archive: { path: "sessions/played-1/archive?tag=47", height: 1040, colorScheme: "dark" },
  memories: { path: "memories", height: 900 },
};

const env = { HOME: mkdtempSync(join(tmpdir(), "magic-context-")) };
await writeSampleStore({ env, played: [60, 24, 16, 12, 20, 6, 14, 18] });
{
  await using dashboard = await serveDashboard(env);
  await using browser = await launchChromium();
  for (const [name, { path, height, colorScheme, arrange }] of Object.entries(PICTURES)) {
    await using tab = await browser.newPage({ viewport: { width: WIDTH, height }, colorScheme });
    await tab.goto(addressOf(dashboard, path));
    await arrange?.(tab);
    await tab.locator("body:has(h1):not(:has(.loading, .chart:empty))").waitFor();
    await tab.mouse.move(0, 0);
    const file = join(REPOSITORY, "assets", `dashboard-${name}.png`);
    await tab.screenshot({ path: file, animations: "disabled" });
    spawnSync("pngquant", ["--force", "--nofs", "--output", file, file]);
  }
}
rmSync(env.HOME, { recursive: true });
