import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { afterEach, beforeEach, expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { searchOf } from "../features/search/search.ts";
import { endpointEmbedder } from "./remote.ts";

let server: Server;
let refusalOf: (input: string[]) => string | false;
let [received, dimensions, status] = [[] as string[], 0, 0];

/** A model that knows one topic. */
const vectorOf = (text: string) =>
  Array.from({ length: dimensions }, (_, index) => Number(index === Number(/zebra|stripes/.test(text))));

beforeEach(async () => {
  [received, dimensions, status] = [[], 8, 200];
  refusalOf = () => false;
  server = createServer(async (request, response) => {
    const { input } = (await json(request)) as { input: string[] };
    const refusal = refusalOf(input);
    if (refusal) return void response.writeHead(400).end(refusal);
    received.push(`${request.url} ${request.headers.authorization}`, ...input);
    const data = input.map((text, index) => ({ index, embedding: vectorOf(text) })).reverse();
    response.writeHead(status).end(status === 200 ? JSON.stringify({ data }) : "bad key k3y-of-mine");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
});
afterEach(() => void server.close());

function hostWith(model: string, home?: string) {
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1/`;
  return new FakeHost({
    home,
    settings: { embedding: { provider: "openai-compatible", endpoint, model, api_key: "k3y-of-mine" } },
  });
}

async function find(host: FakeHost, query: string) {
  const [search, { id }] = [searchOf(host.engine), await host.engine.project];
  await search.catchUp();
  await search.embed(id);
  const { mode, hits } = await search.find(id, { query });
  return [mode, hits[0]?.text];
}

it("finds by meaning, sends no secret, and drops vectors with their session", async () => {
  await using host = hostWith("one");
  await host.chat().turn("DB_PASSWORD=hunter2xyz", [], "A zebra.");
  await host.chat("other").turn("Hello.");
  expect(await find(host, "stripes DB_PASSWORD=hunter2xyz")).toContain("hybrid");
  expect(await find(host, "stripes")).toEqual(["hybrid", "A zebra."]);
  const asked = (query: string) => host.chat("third").tool("ctx_search", { query });
  expect(await asked("stripes")).toMatch(/^\[None of these holds a word.*A zebra/s);
  expect(await asked("zebra")).not.toContain("None of these");
  expect(received[0]).toBe("/v1/embeddings Bearer k3y-of-mine");
  expect(received.join()).not.toContain("hunter2");
  await host.engine.deleteSession("session");
  expect(host.engine.store.db.all("SELECT 1 FROM vectors")).toHaveLength(2);
});

it("keeps two models' vectors apart, and makes them again when the size changes", async () => {
  await using first = hostWith("one");
  await first.chat().turn("Hello.", [], "A zebra.");
  await find(first, "stripes");
  await using second = hostWith("two", first.home);
  const { id } = await second.engine.project;
  expect((await searchOf(second.engine).find(id, { query: "stripes" })).mode).toBe("keyword");
  expect(await find(second, "stripes")).toEqual(["hybrid", "A zebra."]);
  expect(second.notices.map(({ text }) => text)).toEqual([expect.stringMatching(/from one .* with two/)]);
  dimensions = 16;
  expect(await find(first, "stripes")).toEqual(["keyword", undefined]);
  expect(await find(first, "stripes")).toEqual(["hybrid", "A zebra."]);
});

it("goes by keywords when the endpoint fails, and says so once", async () => {
  status = 401;
  await using host = hostWith("one");
  await host.chat().turn("A zebra.");
  for (const _ of [1, 2]) expect(await find(host, "zebra")).toEqual(["keyword", "A zebra."]);
  expect(host.notices.map(({ text }) => text)).toEqual([
    expect.stringMatching(/401: bad key \[§REDACTED§\].*keywords/),
  ]);
});

const embedder = () => {
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return endpointEmbedder({ provider: "openai-compatible", endpoint, model: "one" });
};
const TEXTS = Array.from({ length: 32 }, (_, n) => `${"word ".repeat(60)}${n % 5 ? "horse" : "zebra"}`);

it.each(["batch size is invalid, it should not be larger than 10", "input is too large", "InvalidParameter"])(
  "splits a batch that is refused with %j, cuts no text, and remembers the size",
  async (reason) => {
    let refusals = 0;
    refusalOf = (input) => input.length > 10 && ++refusals > 0 && reason;
    const { embed } = embedder();
    for (const _ of [1, 2]) expect(await embed(TEXTS)).toEqual(TEXTS.map(vectorOf));
    expect(refusals).toBe(2);
  },
);

it("shortens only the text that is too long, and gives up on a refusal that no split mends", async () => {
  refusalOf = (input) => input.some(({ length }) => length > 1000) && "input is too long";
  expect((await embedder().embed([...TEXTS, "x ".repeat(900)])).slice(0, -1)).toEqual(TEXTS.map(vectorOf));
  refusalOf = () => "no such model";
  await expect(embedder().embed(TEXTS)).rejects.toThrow("400: no such model");
});
