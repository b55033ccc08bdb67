import { expect } from "vitest";
import { waitFor } from "../hosts/base.ts";
import { LACKS } from "../hosts/driver.ts";
import { createHost, Rig, withRig } from "../hosts/rig.ts";
import type { Turn } from "../sessions/session.ts";
import { foldedSession, outputOf, play, type Stage, settle, summaryOf, turnsOf, WINDOW_TOKENS, word } from "./stage.ts";

export function compactionCases(stage: Stage): void {
  stage.needing("compaction")("answers the host's own compaction with no model call, and loses nothing", async () => {
    const { rig } = stage;
    await foldedSession(rig, "compact");
    const seen = rig.provider.requests.length;
    await rig.host.compact();
    expect(rig.provider.requests.slice(seen).filter(({ kind }) => kind !== "historian")).toEqual([]);

    const { text } = await rig.say("After compacting.");
    expect(text).toContain(summaryOf("compact"));
    expect(text.split(`Look into ${word("compact", "ask", 1)}.`)).toHaveLength(2);
    expect(await rig.callTool("ctx_expand", { start: 3 })).toContain(outputOf("compact", 1));
    expect(rig.provider.last().extendsPrevious).toBe(true);
  });
}

export function adoptionCases(stage: Stage): void {
  stage.needing(
    "compaction",
    "compacted history",
    "commands",
  )("adopts a session that the host compacted before us, and upgrades it", () => {
    const flat = "The host's own flat summary.";
    const bare = stage.options({ plugin: undefined, windowTokens: 200_000 });
    return withRig(bare, async (before) => {
      const { provider, host } = before;
      provider.options.respond = ({ kind }) => (kind === "other" ? flat : undefined);
      await play(before, turnsOf("earlier", 16));
      await host.compact();
      await before.say("After compacting.");
      await host.stop();

      // Writing the home again installs the plugin.
      createHost(stage.name, { ...bare, plugin: stage.plugin, providerUrl: provider.url, home: host.home });
      await host.start();
      const rig = new Rig(provider, host);
      expect((await rig.say("Now with the plugin.")).text).toContain(flat);
      await waitFor(() => host.notices.some((notice) => notice.includes("/ctx-session-upgrade")));
      expect(await rig.callTool("ctx_expand", { start: 3 })).toContain(outputOf("earlier", 1));
      expect(provider.summarised.join()).not.toContain(word("earlier", "said", 1));

      expect(await host.command("ctx-session-upgrade")).toMatch(/about \d+ calls?/);
      await waitFor(() => provider.summarised.length > 0);
      await settle(rig);
      await host.command("ctx-flush");
      expect((await rig.say("Carry on.")).text).toContain(summaryOf("earlier"));
      expect(host.notices.filter((notice) => notice.includes("no summaries of ours"))).toHaveLength(1);
      expect(provider.faults).toEqual([]);
    });
  });

  stage.needing("history")("answers a 10,000-message session at once, and only offers to summarise it", () => {
    const history = Array.from({ length: 2500 }, (_, index): Turn => {
      const call = {
        name: "bash",
        args: { command: `make part${index}` },
        output: `Built ${word("old", "read", index)}.`,
      };
      return { user: `Build ${word("old", "ask", index)}.`, steps: [{ calls: [call] }, { text: "It is built." }] };
    });
    return stage.alone({ history }, async (rig) => {
      const request = await rig.say("Where were we?");
      expect(request.tokens).toBeLessThan(WINDOW_TOKENS * 0.65);
      expect(request.text).toContain(word("old", "ask", 2499));
      const offer = await waitFor(() => rig.host.notices.find((notice) => notice.includes("/ctx-session-upgrade")));
      expect(offer).toMatch(LACKS[stage.name].includes("prices") ? /about \d+ calls/ : /about \d+ calls.*\$\d/);
      expect(await rig.callTool("ctx_expand", { start: 3 })).toContain(word("old", "read", 0));
      await settle(rig);
      expect(rig.provider.ofKind("historian").length).toBeLessThanOrEqual(2);
      expect(rig.provider.summarised.join()).not.toMatch(/oldask(\d{1,3}|1\d{3})x/);
      expect([rig.provider.overflows, rig.provider.faults]).toEqual([0, []]);
    });
  });
}
