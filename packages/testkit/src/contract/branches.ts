import { expect } from "vitest";
import { foldedSession, play, type Stage, settle, summaryOf, turnsOf, word, wordsIn } from "./stage.ts";

const wordsOfTurns = (topic: string, count: number): string[] =>
  turnsOf(topic, count).flatMap((_, index) =>
    (["ask", "read", "said"] as const).map((place) => word(topic, place, index + 1)),
  );

export function branchCases(stage: Stage): void {
  stage.needing("undo", "deep undo")("keeps all that an undo abandons from the model and from search", async () => {
    const { rig } = stage;
    await foldedSession(rig, "undo");
    const query = "undoread3x undosaid4x";
    expect(await rig.callTool("ctx_search", { query })).toContain("<b>undoread3x</b>");
    await rig.host.undo(2);
    expect(wordsIn((await rig.say("Another way.")).text, "undo")).toEqual(wordsOfTurns("undo", 1));
    const hits = await rig.callTool("ctx_search", { query });
    expect(wordsIn(hits, "undo").filter((found) => !found.endsWith("1x"))).toEqual([]);

    // The new branch gets summaries of its own, and still nothing of the old one comes back.
    await play(rig, turnsOf("branch", 12));
    await settle(rig);
    await rig.host.command("ctx-flush");
    const { text } = await rig.say("Carry on.");
    expect(text).toMatch(/Summary of .*branchask1x/);
    const echoed = text.replaceAll(query, "");
    expect(wordsIn(echoed, "undo").filter((found) => !found.endsWith("1x"))).toEqual([]);
  });

  stage.needing("undo", "redo")("restores the summaries on redo, without paying for them again", async () => {
    const { rig } = stage;
    await foldedSession(rig, "redo");
    const summarised = rig.provider.summarised.length;
    await rig.host.undo(2);
    await rig.host.redo();
    const request = await rig.say("Back again.");
    await settle(rig);
    expect(request.extendsPrevious).toBe(true);
    expect(request.text).toContain(summaryOf("redo"));
    expect(rig.provider.summarised.slice(summarised).join()).not.toContain(word("redo", "said", 1));
  });

  stage.needing("fork")("lets a fork inherit summaries for free, and leaves its parent as it was", async () => {
    const { rig } = stage;
    const before = await foldedSession(rig, "fork");
    const [parent, summarised] = [rig.host.sessionId, rig.provider.summarised.length];
    await rig.host.fork();
    const first = await rig.say("In the fork.");
    expect(first.text).toContain(summaryOf("fork"));
    expect(first.tokens).toBeLessThan(before.tokens + 500);
    await play(rig, turnsOf("child", 8));
    await settle(rig);
    await rig.host.command("ctx-flush");
    expect(rig.provider.summarised.slice(summarised).join()).not.toContain(word("fork", "said", 1));

    await rig.host.switchSession(parent);
    const after = await rig.say("In the parent.");
    expect(after.text.startsWith(before.text)).toBe(true);
    expect(wordsIn(after.text, "child")).toEqual([]);
  });

  stage.needing("fork")("shows a fork from behind a summary only what came before it", async () => {
    const { rig } = stage;
    await foldedSession(rig, "early");
    await rig.host.fork(3);
    expect(wordsIn((await rig.say("From here.")).text, "early")).toEqual(wordsOfTurns("early", 2));
  });
}
