import { expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { run } from "../../../testkit/src/engine/work.ts";
import { EMPTY_PLAN } from "../conversation/plan.ts";
import { estimateTokens } from "../text/tokens.ts";
import { copiedPlaceholder } from "./placeholders.ts";
import { renderEntry, tokensInTail } from "./render.ts";

const PROGRESS = Array.from({ length: 101 }, (_, percent) => `Fetching ${percent}%`).join("\r");
const NOISY = `\x1b[32mStarted\x1b[39m\n${PROGRESS}\n${"Waiting for the lock\n".repeat(30)}Done`;

async function sent(host, call) {
  const chat = host.chat();
  await chat.turn("Go.", [call]);
  const { tail } = await chat.user("And?").request();
  return { chat, text: tail[2].text, entry: (await chat.view()).history.path[2] };
}

it("sends a command's output without its noise, says what is missing, and archives it whole", async () => {
  await using host = new FakeHost();
  const { chat, text } = await sent(host, run("make | tail -50", NOISY));
  expect(text.split("\n")).toEqual([
    "§3§ Started",
    "Fetching 100%",
    "Waiting for the lock",
    "[§3§ not shown: 29 repeats of the line above.]",
    "Done",
    "[§3§ not shown: 1300 characters of colour codes or progress.]",
  ]);
  expect(copiedPlaceholder("write", { content: text }, host.engine.hostTools)).toMatch(/^Not run/);
  expect(await chat.tool("ctx_expand", { start: 3 })).toContain(NOISY);
});

it("sends the same bytes after a restart", async () => {
  await using host = new FakeHost();
  const { chat, text } = await sent(host, run("make", NOISY));
  await host.restart();
  expect((await chat.request()).tail[2].text).toBe(text);
});

it.each([
  run("cat a.snap", NOISY),
  run("cd lib && sed -n 1,40p a.snap", NOISY),
  run("make && git --no-pager diff", NOISY),
  run('docker exec app sh -c "cat a.snap"', NOISY),
  run("./print-rows", "one\rtwo\rthree\r".repeat(40)),
  run("make", "\x1b[32mok\x1b[39m"),
  { name: "read", args: { path: "a.snap" }, output: NOISY },
])("leaves the output of $args as it came", async (call) => {
  await using host = new FakeHost();
  expect((await sent(host, call)).text).toBe(`§3§ ${call.output}`);
});

it.each([{}, { 3: 500 }, { 3: 40 }])("counts what it sends, with clips of %j", async (clips) => {
  await using host = new FakeHost();
  const { entry } = await sent(host, run("make", NOISY));
  const plan = { ...EMPTY_PLAN, clips };
  const framingTokens = entry.tokens - entry.saidTokens;
  const sentTokens = framingTokens + estimateTokens(renderEntry(entry, plan, new Map()).text);
  expect(Math.abs(tokensInTail(entry, plan, new Map()) - sentTokens)).toBeLessThan(6);
});
