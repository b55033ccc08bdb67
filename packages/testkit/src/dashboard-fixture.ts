// For a file of browser tests: the built dashboard on a throwaway home, and one tab of Chromium to look at it.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { addressOf, launchChromium, type ServedDashboard, serveDashboard } from "./browser.ts";

const PATIENCE_MS = 20_000;

export const env = { HOME: mkdtempSync(join(tmpdir(), "magic-context-")) };
export let dashboard: ServedDashboard;
export let page: Page;
let browser: Browser;
const problems: unknown[] = [];

/** A tab with a browser profile of its own. An uncaught error in it, or a request to anywhere else, fails the test. */
export async function newPage(): Promise<Page> {
  const tab = await browser.newPage();
  tab.setDefaultTimeout(PATIENCE_MS);
  tab.on("pageerror", (error) => problems.push(error));
  tab.on("console", (message) => /Content Security/.test(message.text()) && problems.push(message.text()));
  tab.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || problems.push(request.url()));
  return tab;
}

/** Call it once, at the top of the file. `fill` writes the store under `env`, before the server starts. */
export function setUpDashboard(fill: () => Promise<unknown>): void {
  beforeAll(async () => {
    [browser, dashboard] = await Promise.all([launchChromium(), fill().then(() => serveDashboard(env))]);
    page = await newPage();
  });
  afterEach(() => expect(problems.splice(0)).toEqual([]));
  afterAll(async () => {
    await browser?.close();
    await dashboard?.[Symbol.asyncDispose]();
    rmSync(env.HOME, { recursive: true });
  });
}

/** Stops the server, does `meanwhile`, and starts it again as a user would. */
export async function restartDashboard(meanwhile: () => Promise<unknown>): Promise<void> {
  await dashboard[Symbol.asyncDispose]();
  await meanwhile();
  dashboard = await serveDashboard(env);
}

/** Loads a page afresh, such as `memories?filter=port`. */
export const open = (path: string, served = dashboard): Promise<unknown> => page.goto(addressOf(served, path));
export const see = (text: string | RegExp): Promise<void> =>
  page.getByText(text).filter({ visible: true }).first().waitFor();
export const press = (name: string, within: Page | Locator = page): Promise<void> =>
  within.getByRole("button", { name, exact: true }).click();
export const rowOf = (text: string | RegExp): Locator => page.locator(".item", { hasText: text });
/** Like `expect`, but it reads again until the expectation holds. */
export const polled = <Value>(read: () => Value) => expect.poll(read, { timeout: PATIENCE_MS });
