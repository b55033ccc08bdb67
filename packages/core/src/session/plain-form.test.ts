import { describe, expect, it } from "vitest";
import { FakeHost, textOfPrompt } from "../../../testkit/src/engine/fake-host.ts";
import { run, work } from "../../../testkit/src/engine/work.ts";
import { DAY_MS } from "../config/duration.ts";

const UNKNOWN = "400 messages.3: this shape is new to everyone";
const rolesOf = ({ tail }) => tail.map(({ role }) => role);

async function foldedChat(host, id = "session") {
  const chat = host.chat(id);
  await work(chat, 5, id);
  await chat.command("ctx-flush", "force");
  return chat;
}

const refuse = async (chat, error = UNKNOWN) => (await chat.session()).onProviderError(error);

/** A refusal of a folded prompt, and an answer to its plain form. */
async function teach(host) {
  const chat = await foldedChat(host);
  await chat.user("Next.").request();
  await refuse(chat);
  await chat.request();
  await chat.step("Done.").user("And next.").request();
  await chat.settle();
  return chat;
}

/** Whether a fold in a new session leaves none of its steps in the tail. */
async function foldsPlainly(host, id) {
  const chat = await foldedChat(host, id);
  return !rolesOf(await chat.user("Next.").request()).includes("tool");
}

describe("a 400 that we do not know", () => {
  it("is answered with one record, no breakpoint, and only the user's new message", async () => {
    await using host = new FakeHost();
    const chat = await foldedChat(host);
    expect(rolesOf(await chat.user("Next.").request())).toContain("tool");
    expect(await refuse(chat)).toBe(true);
    const plain = await chat.request();
    expect(plain.records).toMatchObject([{ stable: false, text: expect.stringContaining("Finished session 5.") }]);
    expect(plain.tail).toMatchObject([{ role: "user", text: expect.stringContaining("Next.") }]);
  });

  it("in mid-turn leaves the result that the model has yet to read in the record", async () => {
    await using host = new FakeHost();
    const chat = await foldedChat(host);
    await chat.user("Count them.").request();
    await chat.step("", [run("count", "There are 4172.")], { reasoning: "A secret thought." }).request();
    await refuse(chat);
    const plain = await chat.request();
    expect(plain.tail).toEqual([]);
    expect(textOfPrompt(plain)).toMatch(/Count them\.[\s\S]*There are 4172\./);
    expect(textOfPrompt(plain)).not.toContain("secret thought");

    const next = await chat.step("", [run("ls")]).request();
    expect([next.records, rolesOf(next)]).toEqual([plain.records, ["assistant", "tool"]]);
  });

  it("gets one try, after which the steps come back and nothing is remembered", async () => {
    await using host = new FakeHost();
    const chat = await foldedChat(host);
    const before = await chat.user("Next.").request();
    expect(await refuse(chat)).toBe(true);
    await chat.request();
    expect(await refuse(chat)).toBe(false);
    expect(textOfPrompt(await chat.request())).toBe(textOfPrompt(before));
    await chat.step("Done.").user("And next.").request();
    expect([await foldsPlainly(host, "other"), host.notices]).toEqual([false, []]);
  });

  it("gets no try if the prompt was not folded, or was as plain as can be", async () => {
    await using host = new FakeHost();
    const short = host.chat("short");
    await short.turn("Hello.", [run("ls")]);
    await short.user("Next.").request();
    expect(await refuse(short)).toBe(false);

    await teach(host);
    const chat = await foldedChat(host, "other");
    await chat.user("Next.").request();
    expect(await refuse(chat)).toBe(false);
  });

  it("is remembered for a week, for that model alone and across restarts, and told once", async () => {
    let now = Date.parse("2027-01-04T12:00:00Z");
    await using host = new FakeHost({ clock: () => now });
    await teach(host);
    expect(host.notices).toMatchObject([{ text: expect.stringContaining("took a plainer one") }]);
    await host.restart();
    now += 6 * DAY_MS;
    expect(await foldsPlainly(host, "later")).toBe(true);
    const taught = host.model;
    host.model = { ...taught, id: "test/other" };
    expect(await foldsPlainly(host, "elsewhere")).toBe(false);
    host.model = taught;
    now += 2 * DAY_MS;
    expect(await foldsPlainly(host, "expired")).toBe(false);
  });

  it("ends folds that only save money, and keeps the prompt within the window", async () => {
    await using host = new FakeHost({ model: { windowTokens: 64_000 } });
    const chat = await teach(host);
    const { madeAt } = (await chat.view()).plan;
    await work(chat, 8);
    expect((await chat.view()).plan.madeAt).toBe(madeAt);
    await work(chat, 20, "More");
    const view = await chat.view();
    expect(view.plan.isPlain).toBe(true);
    expect(view.promptTokens).toBeLessThan(view.limits(host.model).thresholdTokens);
  });

  it("teaches nothing if the user goes to another model first", async () => {
    await using host = new FakeHost();
    const chat = await foldedChat(host);
    await chat.user("Next.").request();
    await refuse(chat);
    const refusing = host.model;
    host.model = { ...refusing, id: "test/other" };
    await chat.turn("Again.");
    host.model = refusing;
    expect([await foldsPlainly(host, "other"), host.notices]).toEqual([false, []]);
  });

  it.each(["401 invalid x-api-key", "429 Slow down.", "400 Blocked by our usage policy.", "500 Oops."])(
    "is not what %j is",
    async (error) => {
      await using host = new FakeHost();
      const chat = await foldedChat(host);
      const before = await chat.user("Next.").request();
      expect(await refuse(chat, error)).toBe(false);
      expect(textOfPrompt(await chat.request())).toBe(textOfPrompt(before));
    },
  );
});
