import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FakeHost } from "@magic-context/testkit/engine/fake-host";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { toolsOfHost } from "../../../cli/src/host-tools.ts";
import { ACTIONS, QUERIES, startDashboard } from "./server.ts";

const env = { HOME: mkdtempSync(join(tmpdir(), "magic-context-")) };
const host = new FakeHost({ home: env.HOME, settings: { protected_tags: 4, historian: { disable: true } } });
let dashboard: Awaited<ReturnType<typeof startDashboard>>;
let url: URL;
let project: string;

function send(path, { body, headers } = {}) {
  const authorization = `Bearer ${url.searchParams.get("token")}`;
  const options = { method: body ? "POST" : "GET", headers: { authorization, ...headers } };
  return new Promise((resolve, reject) => {
    request(new URL(path, url), options, async (response) => {
      const text = Buffer.concat(await Array.fromAsync(response)).toString();
      resolve({ status: response.statusCode, headers: response.headers, text, json: () => JSON.parse(text) });
    })
      .on("error", reject)
      .end(body);
  });
}
const get = async (name, input) => (await send(`/api/${name}?${new URLSearchParams(input)}`)).json();
const post = async (name, input) => (await send(`/api/${name}`, { body: JSON.stringify(input) })).json();

beforeAll(async () => {
  for (const name of ["index.html", "main.js", "style.css", "icon.svg"]) writeFileSync(join(env.HOME, name), name);
  const { store, settings, log } = host.engine;
  dashboard = await startDashboard({ store, settings, log, env, toolsOfHost }, env.HOME);
  url = new URL(dashboard.url);
  project = (await host.engine.project).id;
});
afterAll(async () => {
  await dashboard.close();
  await host.close();
  rmSync(env.HOME, { recursive: true });
  expect(host.errors).toEqual([]);
});

describe("access", () => {
  it("answers 401 to anything under /api/ without the token", async () => {
    for (const name of [...Object.keys({ ...QUERIES, ...ACTIONS }), "", "unknown"])
      for (const authorization of ["", "Bearer wrong", "nonsense"]) {
        const body = name in ACTIONS ? "{}" : undefined;
        expect((await send(`/api/${name}`, { body, headers: { authorization } })).status).toBe(401);
      }
  });

  it("refuses another site's Host or Origin even with the token, and grants no CORS", async () => {
    for (const headers of [{ host: "example.test" }, { origin: "http://example.test" }, { origin: "null" }])
      expect((await send("/api/projects", { headers })).status).toBe(403);
    const { status, headers } = await send("/api/projects", { headers: { origin: url.origin } });
    expect([status, url.hostname]).toEqual([200, "127.0.0.1"]);
    expect(Object.keys(headers).filter((name) => name.startsWith("access-control"))).toEqual([]);
    expect((await send("/")).headers["content-security-policy"]).toContain("default-src 'none'");
  });

  it("hands the token to the first visit of the opening address only", async () => {
    expect((await send(dashboard.openUrl)).headers.location).toBe(`/${url.search}`);
    expect((await send(dashboard.openUrl)).headers.location).toBe("/");
  });

  it("explains bad input", async () => {
    expect((await send("/api/undo", { body: "{" })).json().error).toMatch(/JSON/);
    expect((await post("undo", { project, batch: "x" })).error).toMatch(/batch/);
    expect((await get("session", { id: "gone" })).error).toMatch(/not in the store/);
    expect((await send("/api/undo", { body: " ".repeat(70_000) })).status).toBe(413);
  });
});

describe("a session", () => {
  it("shows exactly what the model is sent, with each stub's original", async () => {
    const chat = host.chat();
    const outputOf = (turn) => `line of file ${turn}\n`.repeat(400);
    for (let turn = 0; turn < 6; turn++)
      await chat.turn(`Task ${turn}`, [{ name: "bash", args: { command: `make ${turn}` }, output: outputOf(turn) }]);
    await chat.command("ctx-flush");
    const sent = await chat.user("Next").request();
    await chat.settle();

    const { records, tail } = await get("prompt", { id: "session" });
    expect(tail).toHaveLength(sent.tail.length);
    for (const [index, { text }] of sent.tail.entries()) expect(tail[index].text).toContain(text);
    for (const { text } of records) expect(sent.records.map((record) => record.text).join("\n")).toContain(text);
    const { label, original } = records.find(({ text }) => text.includes("make 0"));
    expect([label, records.find(({ text }) => text.includes("Done.")).label]).toEqual(["stub", "assistant"]);
    const { items: blocks } = await get("entries", { id: "session", ...original });
    expect(blocks.flatMap(({ exchanges }) => exchanges)).toMatchObject([{ subject: "make 0", output: outputOf(0) }]);
  });

  it("goes by its first words when the host gave it no title, and ends its cost curve at its total", async () => {
    expect(await get("sessions")).toMatchObject([{ title: "Task 0", entries: 25, windowTokens: 200_000 }]);
    const { curves, status } = await get("overview", { id: "session" });
    expect(curves.at(-1)).toMatchObject({ cost: status.cost.ours, bareCost: status.cost.bare });
    expect(curves.filter(({ folds }) => folds).length).toBeGreaterThan(0);
  });

  it("marks in the archive what the host took from the middle", async () => {
    const chat = host.chat("pruned");
    await chat.user("Hello").step("Oops.").user("Go on").step("Done.").user("Thanks").request();
    chat.messages.splice(1, 1);
    await chat.request();
    await chat.settle();
    const { items } = await get("entries", { id: "pruned", start: 1 });
    expect(items.filter(({ removed }) => removed).map(({ text }) => text)).toEqual(["Oops."]);
  });
});

it("keeps a call with its result, wherever a page of entries begins or ends", async () => {
  const calls = ["a", "b"].map((name) => ({ name: "bash", args: { command: `cat ${name}` }, output: name }));
  const chat = host.chat("parallel");
  await chat.user("Read both").step("Reading.", calls).request();
  await chat.settle();
  const exchangesOf = async (tag) =>
    (await get("entries", { id: "parallel", start: tag, end: tag })).items[0].exchanges;
  expect(await exchangesOf(2)).toEqual([]);
  expect(await exchangesOf(4)).toMatchObject([{ subject: "cat b", output: "b" }]);
});

it("shows no prompt and no status of a session that has made no request", async () => {
  const chat = host.chat("imported");
  await chat.turn("Hello");
  await host.engine.store.write((db) => db.run("UPDATE sessions SET state = '{}' WHERE id = 'imported'"));
  expect((await get("prompt", { id: "imported" })).tail).toEqual([]);
  expect((await get("overview", { id: "imported" })).status).toBeUndefined();
  expect((await get("entries", { id: "imported", start: 1 })).items).toHaveLength(2);
});

it("marks a host's flat summary, and the digests that stand in for missing summaries", async () => {
  const chat = host.chat("rough");
  for (let turn = 0; turn < 60; turn++) chat.user(`Question ${turn}`).step("A long answer. ".repeat(900));
  chat.compact("The host's own words.", 10);
  await chat.user("Next").request();
  await chat.settle();
  const { items: stretches } = await get("compartments", { id: "rough" });
  expect(stretches.at(-1)).toMatchObject({ kind: "flat", start: 1, end: 10, p1: "The host's own words." });
  expect(stretches.at(-1).tier).toBeGreaterThan(0);
  expect(stretches[0]).toMatchObject({ kind: "digest", p1: expect.stringContaining("Question") });
});
