import { expect, it } from "vitest";
import { play, type Stage, settle, turnsOf, WINDOW_TOKENS, WINDOW_TURNS, word } from "./stage.ts";

export function guardCases(stage: Stage): void {
  it("goes on after a 300 KB paste, all of which stays within reach", async () => {
    const { rig } = stage;
    const paste = Array.from(
      { length: 6000 },
      (_, line) => `${line}: the service answered slowly, but it did answer`,
    ).join("\n");
    expect(paste.length).toBeGreaterThan(300_000);
    const { text } = await rig.say(`Explain this log.\n${paste}`);
    expect(text).toContain("Explain this log.");
    expect(text).not.toContain("\n3000: the service");
    expect(await rig.callTool("ctx_expand", { start: 1, offset: paste.indexOf("\n3000: ") })).toContain(
      "\n3000: the service",
    );
    await play(rig, turnsOf("paste", 2));
  });

  it("fits a smaller model's first request, and uses the larger window again afterwards", async () => {
    const { rig } = stage;
    const reads = (first: number) => turnsOf("size", 11, first).flatMap(({ steps }) => steps.slice(0, 1));
    const survey = (first: number) => play(rig, [{ user: "Survey.", steps: [...reads(first), { text: "Done." }] }]);
    expect((await survey(1)).at(-1)?.tokens).toBeGreaterThan(WINDOW_TOKENS * 0.4);
    await rig.host.setModel("small");
    const small = await rig.say("On the small model.");
    expect(small.model).toMatch(/small$/);
    expect(small.tokens).toBeLessThan(WINDOW_TOKENS * 0.33);
    await rig.host.setModel("large");
    expect(Math.max(...(await survey(20)).map(({ tokens }) => tokens))).toBeGreaterThan(WINDOW_TOKENS * 0.45);
  });

  it("neither stores nor sends back a tag that the model echoes", async () => {
    const { rig } = stage;
    await rig.say("Say it.", [`${"§1§ ".repeat(500)}The plain answer.`]);
    const stored = await rig.callTool("ctx_expand", { start: 2 });
    expect(stored).toMatch(/\]\nThe plain answer\.$/m);
    const [question, reply] = rig.provider.last().request.messages.filter(({ role }) => role !== "system");
    if (stage.has("tagged prompts"))
      expect(question?.blocks[0]).toMatchObject({ text: expect.stringMatching(/^§1§ Say it\./) });
    expect(reply?.blocks).toMatchObject([{ text: "The plain answer." }]);
  });

  it("refuses to write a copied placeholder, with a hint", async () => {
    const args = { path: "notes.txt", content: "[§3§ not shown: 140 lines. ctx_expand has them.]" };
    const { results } = await stage.rig.say("Save it.", [
      { calls: [{ name: "write", args, output: "Written." }] },
      "Done.",
    ]);
    expect(results.at(-1)?.text).toMatch(/Not run: .*ctx_expand/);
  });

  it("goes on after the user aborts a request", async () => {
    const { rig } = stage;
    await play(rig, turnsOf("abort", 1));
    rig.provider.options.respond = ({ kind }) => {
      if (kind !== "agent") return undefined;
      rig.provider.options.respond = undefined;
      void rig.host.abort();
      return { hang: true };
    };
    await rig.host.prompt("Never mind.");
    await rig.host.idle();
    expect((await rig.say("Something else.")).text).toContain(word("abort", "read", 1));
  });
}

/** Each of these leaves a lesson or a wait in the store, and so has a host to itself. */
export function faultCases(stage: Stage): void {
  it("learns the real window from one overflow, and the turn goes on by itself", () =>
    stage.alone({ windowTokens: 400_000, provider: { windowTokens: 32_000 } }, async (rig) => {
      const reads = (topic: string) => turnsOf(topic, WINDOW_TURNS).flatMap(({ steps }) => steps.slice(0, 1));
      await play(rig, [{ user: "Survey.", steps: [...reads("limit"), { text: "Done." }] }]);
      expect(rig.provider.overflows).toBe(1);
      await rig.host.newSession();
      await play(rig, [{ user: "Survey again.", steps: [...reads("again"), { text: "Done." }] }]);
      expect([rig.provider.overflows, rig.provider.faults, rig.provider.ofKind("other")]).toEqual([1, [], []]);
    }));

  stage.needing("retries")(
    "stops with one message when not even the system prompt fits, and a larger model goes on",
    () =>
      stage.alone(
        { provider: { windowTokens: (model) => (model.endsWith("small") ? 1000 : WINDOW_TOKENS) } },
        async (rig) => {
          await rig.host.setModel("small");
          expect(await rig.say("Hello.", ["Hello to you."])).toMatchObject({ overflow: true });
          await settle(rig);
          expect(rig.provider.ofKind("agent").length).toBeLessThanOrEqual(6);
          expect(rig.host.notices.filter((notice) => notice.includes("Switch to a larger model"))).toHaveLength(1);
          await rig.host.setModel("large");
          await play(rig, turnsOf("larger", 1));
        },
      ),
  );

  it("fits the window and says so once while the historian fails", () =>
    stage.alone({ provider: { historianFault: "garbage" } }, async (rig) => {
      const requests = await play(rig, turnsOf("failing", WINDOW_TURNS + 4));
      expect(requests.at(-1)?.text).toContain(word("failing", "ask", 1));
      expect([rig.provider.overflows, rig.provider.stalls, rig.provider.faults]).toEqual([0, 0, []]);
      expect(rig.host.notices.filter((notice) => /historian|summar/i.test(notice))).toHaveLength(1);
    }));
}
