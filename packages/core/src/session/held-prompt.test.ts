import { expect, it } from "vitest";
import { FakeHost, PLAIN_DIALECT, textOfPrompt } from "../../../testkit/src/engine/fake-host.ts";
import { readRequests } from "../store/requests.ts";

const HOUR_MS = 3_600_000;
const run = (turn, lines) => ({
  name: "bash",
  args: { command: `make part${turn}` },
  output: Array.from({ length: lines }, (_, line) => `step ${line} of part ${turn} went as planned`).join("\n"),
});

/** A session of six turns that has not been folded. */
async function sessionIn(host, lines) {
  const chat = host.chat();
  const session = await chat.session();
  const request = { messages: chat.messages, dialect: PLAIN_DIALECT, model: host.model };
  const prepare = (canRewrite) => session.prepare({ ...request, held: { canRewrite } });
  await chat.user("Start.");
  await prepare(true);
  for (let turn = 1; turn <= 6; turn++) {
    chat
      .step("", [run(turn, lines)])
      .step("Built.")
      .user(`Go on with ${turn}.`);
    await prepare(false);
  }
  return { chat, session, request, prepare };
}

it("puts off a fold that the host cannot take, and keeps the demand for it", async () => {
  await using host = new FakeHost({ model: { windowTokens: 400_000 }, settings: { fold: "threshold" } });
  const { session, prepare } = await sessionIn(host, 600);
  expect(session.isFoldDue(host.model)).toBe(false);
  expect(session.onProviderError("prompt is too long")).toBe(true);
  expect((await prepare(false)).folded).toBe(false);
  expect(session.isFoldDue(host.model)).toBe(true);
  expect((await prepare(true)).folded).toBe(true);
});

it.each([
  [600, true],
  [3, false],
])("folds on a cold cache only if much can leave (results of %i lines)", async (lines, isFolded) => {
  let now = Date.now();
  await using host = new FakeHost({ clock: () => now, settings: { fold: "threshold" } });
  const { chat, prepare } = await sessionIn(host, lines);
  await chat.command("ctx-memory", "add Feed the walrus.");
  now += HOUR_MS;
  chat.step("Yes.").user("Back again.");
  expect((await prepare(true)).folded).toBe(isFolded);
});

it("gives the next history without counting a request, and counts the smaller one that is then sent", async () => {
  await using host = new FakeHost({ settings: { fold: "threshold" } });
  const { session, request } = await sessionIn(host, 600);
  const { requests, last } = session.view.state;
  expect((await session.rewrite(request, { refold: false })).records).toEqual([]);

  const text = textOfPrompt(await session.rewrite(request, { refold: true }));
  expect(text).toContain("Go on with 1.");
  expect(text).not.toContain("step 300 of part 1 ");
  expect(session.view.state.requests).toBe(requests);
  expect(session.view.state.last.estimated).toBeLessThan(last.estimated * 0.6);
});

it.each([
  [true, "flush"],
  [false, "compaction"],
])("accounts a rewrite to the user's flush if there was one (%s), else to the host", async (isFlushed, cause) => {
  await using host = new FakeHost({ settings: { fold: "threshold" } });
  const { chat, session, request, prepare } = await sessionIn(host, 600);
  if (isFlushed) await chat.command("ctx-flush", "force");
  chat
    .step("", [run(7, 600)])
    .step("Built.")
    .user("Go on.");
  await prepare(true);
  await session.rewrite(request, { refold: true });
  host.engine.saveNow();
  const { id, state } = session.view;
  const [last] = host.engine.store.read((db) => readRequests(db, id, state.requests, state.requests));
  expect(last.fold).toBe(cause);
});
