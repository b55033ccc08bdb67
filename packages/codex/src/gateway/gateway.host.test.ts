import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { writeFile } from "@magic-context/testkit/hosts/base";
import { bodyOf, message, OPENING, scriptItems, startBareGateway } from "@magic-context/testkit/hosts/codex-wire";
import { afterAll, beforeAll, beforeEach, expect, it } from "vitest";
import { written } from "./events.ts";
import { KEY_HEADER } from "./upstream.ts";

const STREAM = { "content-type": "text/event-stream" };
const CREATED = written({ type: "response.created", response: { id: "resp_1" } });
const usage = { input_tokens: 900, output_tokens: 5, total_tokens: 905 };
const ANSWER =
  written({ type: "response.output_item.done", item: message("assistant", "Hi.", "msg_hi") }) +
  written({ type: "response.completed", response: { id: "resp_1", usage } });
const OVERFLOW = { code: "context_length_exceeded", message: "Your input exceeds the context window of this model." };
const CREDENTIAL = "Bearer the-users-own-token";

let wire = {};
let received = [];
let answers = [];
let threads = 0;
const upstream = createServer(async (incoming, response) => {
  const bytes = await buffer(incoming);
  received.push({ url: incoming.url, headers: incoming.headers, bytes, text: bytes.toString() });
  (answers.shift() ?? (() => response.writeHead(200, STREAM).end(CREATED + ANSWER)))(response);
}).on("upgrade", (_, socket) => {
  socket.write("HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n");
  socket.on("error", () => {}).pipe(socket);
});
const upstreamUrl = () => `http://127.0.0.1:${upstream.address().port}/v1`;

beforeAll(async () => {
  await once(upstream.listen(0, "127.0.0.1"), "listening");
  wire = await startBareGateway({ upstreamUrl: upstreamUrl() });
});
beforeEach(() => {
  [received, answers] = [[], []];
  threads++;
});
afterAll(async () => {
  await wire[Symbol.asyncDispose]();
  upstream.close().closeAllConnections();
});

function post(body, { headers, url = `${wire.url}/responses`, signal } = {}) {
  const own = { ...wire.headers, "thread-id": `thread-${threads}`, authorization: CREDENTIAL };
  return fetch(url, { method: "POST", body, signal, headers: { ...own, ...headers } });
}
const say = async (body, options) => (await post(body, options)).text();
const hello = (more) => bodyOf([message("user", "Hello.", `msg_${threads}`)], more);
const about = (metadata) => ({ headers: { "x-codex-turn-metadata": JSON.stringify(metadata) } });
const longThread = () => [
  message("user", "Survey.", `msg_${threads}`),
  ...Array.from({ length: 30 }, (_, step) =>
    scriptItems(`${threads}_${step}`, "", [`step ${step} `.repeat(600)]),
  ).flat(),
];

it("serves nobody without its key", async () => {
  const strangers = [
    post(hello(), { headers: { [KEY_HEADER]: "" } }),
    post("{}", { url: `${wire.gateway.url}/mcp`, headers: { [KEY_HEADER]: "wrong" } }),
    post(hello(), { url: `${wire.gateway.url}/providers/openai/responses` }),
    post(hello(), { url: `${wire.gateway.url}/providers/another/responses` }),
  ];
  expect((await Promise.all(strangers)).map(({ status }) => status)).toEqual([403, 403, 403, 403]);
  expect(received).toEqual([]);
});

it("passes on unknown fields, headers and events, but not its own key", async () => {
  const novel = `: alive\n\n${written({ type: "response.novel", more: 1 })}`;
  answers.push((response) =>
    response.writeHead(200, { ...STREAM, "x-codex-turn-state": "s" }).end(CREATED + novel + ANSWER),
  );
  const items = [{ ...message("user", "Hello.", "msg_novel"), novel: 1 }, { type: "novel_item" }];
  const response = await post(bodyOf(items, { novel: 2 }), {
    url: `${wire.url}/responses?v=1`,
    headers: { "x-novel": "3" },
  });
  expect([response.headers.get("x-codex-turn-state"), await response.text()]).toEqual(["s", CREATED + novel + ANSWER]);
  const [{ url, headers, text }] = received;
  expect(url).toBe("/v1/responses?v=1");
  expect(headers).toMatchObject({ authorization: CREDENTIAL, "x-novel": "3" });
  expect(headers).not.toHaveProperty(KEY_HEADER);
  expect(JSON.parse(text).novel).toBe(2);
  expect(JSON.parse(text).input.slice(-2)).toMatchObject([{ novel: 1, content: [{ text: "§1§ Hello." }] }, items[1]]);
});

it.each([
  ["a title", () => [hello(), about({ thread_source: "thread_title" })]],
  ["a check of a command", () => [hello(), { headers: { "x-openai-subagent": "guardian" } }]],
  ["another endpoint", () => [hello(), { url: `${wire.url}/images/generations` }]],
  ["a request that leans on the provider's state", () => [hello({ previous_response_id: "resp_0" })]],
  ["a body that is not JSON", () => ['{"input": [']],
  ["items that we cannot read", () => [bodyOf([null])]],
  ["a compacted thread whose beginning is lost", () => [bodyOf([{ type: "compaction", encrypted_content: "x" }])]],
])("sends %s as it came", async (_, make) => {
  const [body, options] = make();
  expect(await say(body, options)).toBe(CREATED + ANSWER);
  expect(received.map(({ text }) => text)).toEqual([body]);
});

it("tells the user of those faults with the next reply", async () => {
  expect(await say(hello())).toMatch(/could not be read.*cannot be found.*"Hi\."/s);
});

it("passes each event on before the next has come, and hangs up when Codex does", async () => {
  const hungUp = Promise.withResolvers();
  answers.push((response) => response.on("close", hungUp.resolve).writeHead(200, STREAM).write(CREATED));
  const abort = new AbortController();
  const { value } = await (await post(hello(), { signal: abort.signal })).body.getReader().read();
  expect(Buffer.from(value).toString()).toBe(CREATED);
  abort.abort();
  await hungUp.promise;
});

it("reads what a ChatGPT login compresses, and sends it no cache breakpoint", async () => {
  answers.push((response) => response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(CREATED + ANSWER)));
  const headers = { "content-encoding": "zstd", "chatgpt-account-id": "account", [KEY_HEADER]: "" };
  expect(await say(zstdCompressSync(hello()), { url: `${wire.builtInUrl}/responses`, headers })).toBe(CREATED + ANSWER);
  expect(received[0].text).toContain("§1§ Hello.");
  expect(received[0].text).not.toContain("prompt_cache_breakpoint");
});

it("turns a model's WebSocket down, and passes any other through", async () => {
  const headers = { connection: "upgrade", upgrade: "websocket" };
  const [refusal] = await once(request(`${wire.builtInUrl}/responses`, { headers }).end(), "response");
  expect(refusal.statusCode).toBe(426);
  const [, socket] = await once(request(`${wire.builtInUrl}/realtime`, { headers }).end(), "upgrade");
  socket.write("echo");
  expect(String(await once(socket, "data"))).toBe("echo");
  socket.destroy();
});

it("gives Codex the provider's own errors", async () => {
  answers.push((response) => response.writeHead(429, { "retry-after": "7" }).end("Slow down."));
  const response = await post(hello());
  expect([response.status, response.headers.get("retry-after"), await response.text()]).toEqual([
    429,
    "7",
    "Slow down.",
  ]);
});

it("waits for a provider that cannot be reached", async () => {
  const { port } = upstream.address();
  upstream.close().closeAllConnections();
  await once(upstream, "close");
  await sleep(50);
  const reply = say(hello());
  await sleep(200);
  await once(upstream.listen(port, "127.0.0.1"), "listening");
  expect(await reply).toContain('"Hi."');
});

it("sends a request that was refused on policy only once", async () => {
  answers.push((response) => response.writeHead(400).end("Your prompt was flagged as violating our usage policy."));
  expect((await post(hello())).status).toBe(400);
  expect(received).toHaveLength(1);
});

it("has the provider compact a folded prompt, where only the provider can, and then goes on as before", async () => {
  const items = longThread();
  await say(bodyOf(items));
  await say(bodyOf([...items, { type: "compaction_trigger" }]), about({ request_kind: "compaction" }));
  const compacted = [items[0], { type: "compaction", id: "cmp_1", encrypted_content: "sealed" }];
  await say(bodyOf([...compacted, message("user", "Go on.", "msg_on")]), about({ window_number: 1 }));
  const [before, asked, after] = received.map(({ text }) => JSON.parse(text).input);
  expect(asked).toEqual([...before, { type: "compaction_trigger" }]);
  expect(after.slice(0, -1)).toEqual(before);
});

it("takes the outputs that Codex blanked for a compaction from its transcript", async () => {
  const id = randomUUID();
  const as = (metadata) => ({ headers: { ...about(metadata).headers, "thread-id": id } });
  const [call, output] = scriptItems("blanked", "", ["The whole output."]);
  const asked = [message("user", "Survey.", "msg_blanked"), call];
  const compaction = { type: "compaction", id: "cmp_blanked", encrypted_content: "sealed" };
  const rows = [
    { type: "session_meta", payload: { id } },
    ...[...asked, output].map((payload) => ({ type: "response_item", payload })),
    { type: "compacted", payload: { replacement_history: [compaction] } },
  ];
  writeFile(join(wire.home, `.codex/sessions/rollout-${id}.jsonl`), rows.map((row) => JSON.stringify(row)).join("\n"));
  const blanked = { ...output, output: "Output exceeded the available model context and was truncated" };
  await say(bodyOf([...asked, blanked, { type: "compaction_trigger" }]), as({ request_kind: "compaction" }));
  await say(bodyOf([asked[0], compaction]), as({ window_number: 1 }));
  expect(received[1].text).toContain("§3§ The whole output.");
});

it("says in its status that background calls are off, and makes none", async () => {
  const items = longThread();
  await say(bodyOf(items));
  expect(await say(bodyOf([...items, message("user", " /ctx-status", "msg_status")]))).toMatch(
    /Historian: off.*digests stand in/,
  );
  expect(received).toHaveLength(1);
});

it.each([
  ["runs a tool", scriptItems("build", "", ["Built."]), true],
  ["has said nothing yet", [], true],
  ["has only thought", [{ type: "reasoning", id: "rs_build", summary: [] }], true],
  ["says what it will do", [{ ...message("assistant", "I will.", "msg_will"), phase: "commentary" }], true],
  ["has just answered", [message("assistant", "Built.", "msg_built")], false],
])("lets a turn go on as it would have when a command is typed while the agent %s", async (_, steps, goesOn) => {
  const items = [message("user", "Build.", `msg_${threads}`), ...steps];
  await say(bodyOf(items.slice(0, 1)), about({ turn_id: "turn" }));
  const stream = await say(bodyOf([...items, message("user", "ctx-memory", "msg_typed")]), about({ turn_id: "turn" }));
  expect(stream).toContain("no memories yet");
  expect(stream.includes('"Hi."')).toBe(goesOn);
  expect(received.at(-1).text).not.toContain("ctx-memory");
});

it("stops marking the cache for a server that refuses that", async () => {
  answers.push((response) => response.writeHead(400).end("Extra inputs are not permitted."));
  await say(hello());
  await say(hello());
  expect(received.map(({ text }) => text.includes("prompt_cache_breakpoint"))).toEqual([true, false, false]);
});

it("folds after an overflow inside a stream, and goes on in that stream", async () => {
  const failed = written({ type: "response.failed", response: { error: OVERFLOW } });
  answers.push((response) => response.writeHead(200, STREAM).end(CREATED + failed));
  const stream = await say(bodyOf(longThread()));
  expect(stream.match(/^event: response\.(created|failed|completed)/gm)).toEqual([
    "event: response.created",
    "event: response.completed",
  ]);
  expect(received[1].bytes.length).toBeLessThan(received[0].bytes.length * 0.7);
});

it("tries a plain prompt when a folded one is refused for no known reason", async () => {
  const refuse = (response) => response.writeHead(400).end("Roles must alternate.");
  const items = [...longThread(), message("assistant", "Done.", "msg_done"), message("user", "And now?", "msg_now")];
  answers.push(refuse);
  expect(await say(bodyOf(items))).toContain('"Hi."');
  const said = JSON.parse(received.at(-1).text).input.slice(OPENING.length);
  expect(said).toMatchObject([{ role: "user" }]);
  expect(said[0].content.map(({ text }) => text).join()).toMatch(/^<ctx-record>.*And now\?/s);
});

it("has written the user's credential nowhere", () => {
  const files = readdirSync(wire.home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.map(({ name }) => name)).toEqual(expect.arrayContaining(["context.db", "magic-context.log"]));
  for (const { parentPath, name } of files)
    expect(readFileSync(join(parentPath, name)).includes("users-own-token")).toBe(false);
});
