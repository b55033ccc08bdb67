import { env, open, page, see, setUpDashboard } from "@magic-context/testkit/dashboard-fixture";
import { writeSampleStore } from "@magic-context/testkit/engine/sample-store";
import { describe, expect, it } from "vitest";

setUpDashboard(() => writeSampleStore({ env, played: [], resumed: { sessions: 45, turns: 1 } }));

const topOf = async (row) => Math.round((await row.boundingBox()).y);

describe("the dashboard's shell", { tags: ["chromium"] }, () => {
  it("keeps the place in a list through Back and reload, and starts a new visit at the top", async () => {
    await open("sessions");
    await page
      .getByRole("button", { name: /Show more/ })
      .last()
      .click();
    const row = page.locator("a[href*='resumed-44']");
    await row.scrollIntoViewIfNeeded();
    await page.evaluate("new Promise(requestAnimationFrame)");
    const top = await topOf(row);
    expect(await page.evaluate("scrollY")).toBeGreaterThan(300);

    await row.click();
    await see("What the model sees");
    expect(await page.evaluate("scrollY")).toBe(0);
    await page.goBack();
    expect(await topOf(row)).toBe(top);
    await page.reload();
    expect(await topOf(row)).toBe(top);
  });
});
