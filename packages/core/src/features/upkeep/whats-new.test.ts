import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { FakeHost } from "../../../../testkit/src/engine/fake-host.ts";
import { RELEASE, whatsNewFeature } from "./whats-new.ts";

it("speaks once of each update, never at a first install or a downgrade, and never to the model", async () => {
  let version = "0.9.0";
  await using host = new FakeHost({ features: [(engine) => whatsNewFeature(engine, { version, news: "Faster." })] });
  const chat = host.chat();
  const noticesAt = async (next) => {
    version = next;
    await host.restart();
    await chat.turn("Go on.");
    await host.engine.store.settled();
    return host.notices.splice(0).map(({ text }) => text);
  };
  expect(await noticesAt("0.9.0")).toEqual([]);
  expect(await noticesAt("0.10.0")).toEqual(["New in 0.10.0: Faster. More is in CHANGELOG.md."]);
  expect(await noticesAt("0.10.0")).toEqual([]);
  expect(await noticesAt("0.9.0")).toEqual([]);
  expect(await noticesAt("0.10.0")).toEqual([]);
  expect(await chat.user("Well?").visible()).not.toContain("Faster");
});

it("is of the version that the changelog and every package name", () => {
  const read = (path) => readFileSync(new URL(`../../../../../${path}`, import.meta.url), "utf8");
  const folders = readdirSync(new URL("../../../..", import.meta.url)).map((name) => `packages/${name}`);
  for (const folder of [".", ...folders])
    expect(JSON.parse(read(`${folder}/package.json`)).version).toBe(RELEASE.version);
  expect(/^## (\d\S+)/m.exec(read("CHANGELOG.md"))[1]).toBe(RELEASE.version);
});
