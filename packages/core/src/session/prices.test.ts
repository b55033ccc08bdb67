import { expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { run, sourceText, work } from "../../../testkit/src/engine/work.ts";
import { signalsOf } from "./planning.ts";

const prices = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
const tierAt = (aboveTokens) => [{ aboveTokens, input: 6, output: 30, cacheRead: 0.6, cacheWrite: 7.5 }];

async function signalsFor(host, chat, model) {
  const view = await chat.view();
  return signalsOf(view.situation(host.model), { ...view.state, rent: 0 }, { ...host.model, ...model });
}

it("prices the history into a fold where no breakpoint keeps it cached", async () => {
  await using host = new FakeHost();
  const chat = host.chat();
  await work(chat, 14);
  await chat.command("ctx-flush", "force");
  const costOf = async (id, lacksBreakpoint) => (await signalsFor(host, chat, { id, lacksBreakpoint })).foldCost;
  const usual = await costOf("a/claude-x", false);
  const claude = await costOf("openrouter/anthropic/claude-x", true);
  expect(claude).toBeGreaterThan(usual);
  expect(await costOf("openai/gpt-5.6", true)).toBeGreaterThan(claude);
  expect(await costOf("openai/gpt-5.5", true)).toBe(usual);
});

it("counts a dearer tier as rent, and a cache that hits as worth keeping", async () => {
  await using host = new FakeHost({ settings: { fold: "threshold" } });
  const chat = host.chat();
  await work(chat, 10);
  const { rent } = await signalsFor(host, chat, { prices });
  expect((await signalsFor(host, chat, { prices, priceTiers: tierAt(20_000) })).rent).toBeGreaterThan(2 * rent);

  const unlisted = { prices: { ...prices, cacheRead: 0, cacheWrite: 0 } };
  expect((await signalsFor(host, chat, unlisted)).foldCost).toBe(0);
  const usage = { input: 100, cacheRead: 30_000, cacheWrite: 0, output: 10 };
  await chat.user("And?").step("Yes.", [], { usage }).user("Good.").request();
  expect((await signalsFor(host, chat, unlisted)).foldCost).toBeGreaterThan(0);
});

it.each([
  ["stays under a dearer tier", tierAt(128_000), true, {}],
  ["grows past that size at one price", [], false, {}],
  ["grows past it to a threshold that the user chose", tierAt(128_000), false, { execute_threshold_percentage: 50 }],
])("in one long investigation %s", async (_, priceTiers, staysUnder, settings) => {
  await using host = new FakeHost({ settings, model: { windowTokens: 1_000_000, prices, priceTiers } });
  const chat = host.chat().user("Survey it all.");
  for (let n = 0; n < 14; n++) await chat.step("", [run(`survey ${n}`, sourceText(`part${n}`, 600))]).request();
  await chat.settle();
  const { most } = host.engine.store.db.get("SELECT max(tokens) AS most FROM requests");
  expect(most < 128_000).toBe(staysUnder);
});
