import { expect, it } from "vitest";
import { waitFor } from "../hosts/base.ts";
import { summariesIn, transcriptRange } from "../provider/historian.ts";
import {
  foldedSession,
  outputOf,
  play,
  type Stage,
  settle,
  turnsOf,
  WINDOW_TOKENS,
  WINDOW_TURNS,
  word,
} from "./stage.ts";

export function foldingCases(stage: Stage): void {
  it("keeps a long session small, and between rare folds each request extends the last", async () => {
    const requests = await play(stage.rig, turnsOf("long", WINDOW_TURNS + 6));
    const folds = requests.slice(1).filter((request) => !request.extendsPrevious);
    expect(folds.length).toBeGreaterThan(0);
    expect(folds.length).toBeLessThan(requests.length / 6);
    for (const fold of folds) expect(fold.tokens).toBeLessThan(requests[requests.indexOf(fold) - 1]?.tokens ?? 0);
    expect(Math.max(...requests.map(({ tokens }) => tokens))).toBeLessThan(WINDOW_TOKENS * 0.75);

    const { text } = stage.rig.provider.last();
    for (let turn = 1; turn <= WINDOW_TURNS; turn++) expect(text).toContain(`Look into ${word("long", "ask", turn)}.`);
    expect(summariesIn(text).length).toBeGreaterThan(0);
    expect(stage.rig.provider.last("historian").request.tools).toEqual([]);
  });

  it("extends the same bytes after a crash and after a clean exit", async () => {
    const { rig } = stage;
    await foldedSession(rig, "restart");
    for (const end of ["kill", "stop"] as const) {
      await rig.host[end]();
      await rig.host.start();
      expect((await rig.say(`After the ${end}.`)).extendsPrevious).toBe(true);
      await settle(rig);
    }
  });

  stage.needing("anthropic", "breakpoints")(
    "sets a cache breakpoint on a record, so that a fold leaves it cached",
    async () => {
      const { request } = await foldedSession(stage.rig, "mark");
      const blocks = request.messages.flatMap(({ blocks }) => blocks);
      // A host may take a breakpoint only on the reply that follows a record.
      const marked = blocks.filter((block, index) => block.breakpoint || blocks[index + 1]?.breakpoint);
      expect(marked.some((block) => block.type === "text" && block.text.startsWith("<ctx-record"))).toBe(true);
    },
  );

  it("gives a folded result back verbatim, and finds it", async () => {
    await foldedSession(stage.rig, "expand");
    expect(await stage.rig.callTool("ctx_expand", { start: 3, end: null })).toContain(outputOf("expand", 1));
    expect(await stage.rig.callTool("ctx_search", { query: word("expand", "read", 2) })).toContain(
      `<b>${word("expand", "read", 2)}</b>`,
    );
  });

  it("answers a tool's bad arguments with what to fix", async () => {
    expect(await stage.rig.callTool("ctx_reduce", { drop: "1-999999999" })).toMatch(/Error: /);
  });

  stage.needing("commands")("drops a result at the next fold, and not before", async () => {
    const { rig } = stage;
    await play(rig, turnsOf("reduce", 1));
    expect(await rig.callTool("ctx_reduce", { drop: "3" })).toContain("Queued 3 ");
    expect(rig.provider.last().extendsPrevious).toBe(true);
    for (let turn = 0; turn < 10; turn++) await rig.say(`Small talk ${turn}.`);
    await rig.host.command("ctx-flush");
    expect((await rig.say("And now?")).text).not.toContain(word("reduce", "read", 1));
  });

  stage.needing("commands")("shows a command's output to the user alone, with no model call", async () => {
    const { rig } = stage;
    await rig.say("Hello.");
    await settle(rig);
    const [requests, errors] = [rig.provider.requests.length, rig.host.errors.length];
    const [, id] = /#(\d+)/.exec(await rig.host.command("ctx-memory", "add Feed the walrus.")) ?? [];
    expect(await rig.host.command("ctx-memory", `confirm ${id}`)).toContain(`Confirmed #${id}`);
    expect(await rig.host.command("ctx-memory")).toContain("Feed the walrus.");
    expect(await rig.host.command("ctx-memory", `forget ${id}`)).toContain(`Forgot #${id}`);
    const outputs = [await rig.host.command("ctx-status"), await rig.host.command("ctx-recomp")];
    await settle(rig);
    expect(outputs[0]).toMatch(/tokens/i);
    expect(outputs[1]).toContain("nothing to summarise");
    expect(rig.provider.requests.length).toBe(requests);
    expect(rig.host.errors.slice(errors)).toEqual([]);

    const next = await rig.say("Hello again.");
    expect(next.extendsPrevious).toBe(true);
    expect(next.request.messages.map(({ role }) => role).filter((role) => role !== "system")).toEqual([
      "user",
      "assistant",
      "user",
    ]);
    const sent = JSON.stringify(next.request.messages);
    expect(sent).not.toMatch(/Confirmed #|Forgot #|Threshold|nothing to summarise/);
    if (stage.has("unseen commands")) expect(sent).not.toMatch(/ctx-status|ctx-recomp|walrus/);
  });

  stage.needing("commands")("sends the prompt of /ctx-aug as the user's message", async () => {
    const { rig } = stage;
    await rig.say("Hello.");
    const seen = rig.provider.ofKind("agent").length;
    await rig.host.command("ctx-aug", "Why is the build slow?");
    const request = await waitFor(() => rig.provider.ofKind("agent")[seen]);
    await rig.host.idle();
    expect(request.lastUserText).toMatch(/^(§3§ )?Why is the build slow\?/m);
    if (stage.has("tagged prompts")) expect(request.lastUserText).toMatch(/^§3§ Why is the build slow\?/);
    expect(request.extendsPrevious).toBe(true);
  });

  stage.needing("commands")("writes summaries again on /ctx-recomp, stating the cost first", async () => {
    const { rig } = stage;
    await foldedSession(rig, "recomp");
    const rewritten = "Written a second time.";
    const { historian } = rig.provider.options;
    rig.provider.options.respond = async (request) => {
      const range = transcriptRange(request.lastUserText);
      const summary = range && (await historian?.(request, range));
      return typeof summary === "string" ? summary.replace(/<p\d>/g, `$&${rewritten} `) : undefined;
    };
    expect(await rig.host.command("ctx-recomp")).toMatch(/about \d+ calls?.*tokens in/);
    await settle(rig);
    await rig.host.command("ctx-flush");
    expect((await rig.say("Go on.")).text).toContain(rewritten);
  });
}
