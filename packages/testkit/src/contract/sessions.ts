import { execFile } from "node:child_process";
import { DatabaseSync } from "node:sqlite";
import { promisify } from "node:util";
import { storePath } from "@magic-context/core/settings";
import { expect, it } from "vitest";
import { waitFor } from "../hosts/base.ts";
import { LmStudioHost } from "../hosts/lmstudio.ts";

import { PiHost } from "../hosts/pi.ts";
import { createHost, type Rig } from "../hosts/rig.ts";
import {
  foldedSession,
  outputOf,
  play,
  type Stage,
  SUMMARY_TURNS,
  settle,
  summaryOf,
  turnsOf,
  WINDOW_TURNS,
  word,
  wordsIn,
} from "./stage.ts";

const PROMPT_EXIT_MS = 5000;

/** Plays until the historian has been called. Its reply is held back. */
async function startJob(rig: Rig, topic: string): Promise<void> {
  rig.provider.options.holdSteps = 1000;
  await play(rig, turnsOf(topic, SUMMARY_TURNS));
  await waitFor(() => rig.provider.ofKind("historian").some(({ text }) => text.includes(word(topic, "ask", 1))));
}

export function sessionCases(stage: Stage): void {
  const survey = { description: "Survey", prompt: "Survey it." };
  const task =
    stage.name === "opencode2"
      ? { name: "subagent", args: { ...survey, agent: "general" } }
      : { name: "task", args: { ...survey, subagent_type: "general" } };

  it("finishes a job for its own session after a switch to another", async () => {
    const { rig } = stage;
    await startJob(rig, "first");
    const first = rig.host.sessionId;
    await rig.host.newSession();
    await play(rig, turnsOf("second", 1));
    rig.provider.options.holdSteps = 0;
    rig.provider.release();
    await settle(rig);
    expect((await rig.say("Still here.")).text).not.toContain("Summary of");

    await rig.host.switchSession(first);
    await rig.host.command("ctx-flush");
    const { text } = await rig.say("Back again.");
    expect(text).toContain(summaryOf("first"));
    expect(wordsIn(text, "second")).toEqual([]);
    expect(rig.provider.summarised.filter((read) => read.includes(word("first", "said", 1)))).toHaveLength(1);
  });

  it("exits promptly with a job running, and takes the job up again", async () => {
    const { rig } = stage;
    await startJob(rig, "exit");
    const stoppingAtMs = performance.now();
    await rig.host.stop();
    expect(performance.now() - stoppingAtMs).toBeLessThan(PROMPT_EXIT_MS);
    rig.provider.options.holdSteps = 0;
    rig.provider.release();
    await rig.host.start();
    await rig.say("Back again.");
    await settle(rig);
    await rig.host.command("ctx-flush");
    expect((await rig.say("Carry on.")).text).toContain(summaryOf("exit"));
  });

  stage.needing("print")("continues a session in print mode, and exits", async () => {
    const { rig } = stage;
    await foldedSession(rig, "print");
    rig.provider.queue("The printed answer.");
    const { command, args, ...where } = rig.host.launch("print", "Once more.");
    const running = promisify(execFile)(command, args, { ...where, timeout: 60_000 });
    running.child.stdin?.end();
    expect((await running).stdout).toContain("The printed answer.");
    expect(rig.provider.last().text).toContain(summaryOf("print"));
  });

  stage.needing("deletion")("forgets a session that the user deletes", async () => {
    const { rig } = stage;
    await play(rig, turnsOf("gone", 1));
    const gone = rig.host.sessionId;
    await rig.host.newSession();
    const isFound = async (): Promise<boolean> =>
      (await rig.callTool("ctx_search", { query: word("gone", "said", 1) })).includes("computes its values");
    expect(await isFound()).toBe(true);
    await rig.host.deleteSession(gone);
    await rig.host.newSession();
    expect(await isFound()).toBe(false);
  });

  stage.needing("titles")("adds nothing to the request for a title", async () => {
    const { rig } = stage;
    const seen = rig.provider.ofKind("title").length;
    await rig.say("Name this session.");
    const title = await waitFor(() => rig.provider.ofKind("title")[seen]);
    expect(title.raw).not.toMatch(/ctx_|<ctx-|§/);
  });

  stage.needing("subagents", "reports as results")(
    "manages a subagent that outgrows the window, and passes on its report",
    async () => {
      const { rig } = stage;
      const reads = turnsOf("sub", WINDOW_TURNS + 4).flatMap(({ steps }) => steps.slice(0, 1));
      const requests = await play(rig, [
        {
          user: "Delegate.",
          steps: [{ calls: [task] }, ...reads, { text: "The survey's report." }, { text: "Done." }],
        },
      ]);
      expect(requests.at(-2)?.text).toContain("Survey it.");
      expect(requests.at(-2)?.text).toContain("<ctx-record");
      expect(requests.at(-1)?.results.at(-1)?.text).toContain("The survey's report.");
    },
  );

  stage.needing(
    "subagents",
    "reports as results",
    "empty reports",
  )("tells the parent when a subagent ends with no report", async () => {
    const request = await stage.rig.say("Delegate.", [{ calls: [task] }, { thinking: "Nothing to say." }, "Done."]);
    expect(request.results.at(-1)?.text).toMatch(/empty|no (report|result|text|output|answer)|without/i);
  });
}

/** Deletes a session of a host that is not running, in a way that tells no plugin. */
async function deleteUnheard({ host }: Rig, id: string): Promise<void> {
  if (host instanceof PiHost || host.name === "codex") return host.deleteSession(id);
  const { command, env, cwd } = host.launch("print");
  const args = ["session", "delete", id, host.name === "opencode2" ? "--standalone" : "--pure"];
  const running = promisify(execFile)(command, args, { env, cwd, timeout: 60_000 });
  running.child.stdin?.end();
  await running;
}

export function folderCases(stage: Stage): void {
  it("summarises a session's end at the next opening, and tells the next session where it left off", () =>
    stage.alone({}, async (rig) => {
      // There, a chat that names no folder shares nothing with another.
      if (rig.host instanceof LmStudioHost) rig.host.conditions = { chatForm: { projectFolder: rig.host.project } };
      await play(rig, turnsOf("ended", 1));
      await rig.host.newSession();
      expect((await rig.say("Good morning.")).text).toContain(`Last asked: Look into ${word("ended", "ask", 1)}`);
      await waitFor(() => rig.provider.summarised.some((text) => text.includes(word("ended", "said", 1))), 60_000);
      await settle(rig);
      expect(await rig.callTool("ctx_expand", { session: "recent" })).toContain(summaryOf("ended"));
    }));

  stage.needing("deletion")("hides a session that was deleted while it was not running, and no other", () =>
    stage.alone({}, async (rig) => {
      await play(rig, turnsOf("gone", 1));
      const gone = rig.host.sessionId;
      await rig.host.newSession();
      await play(rig, turnsOf("kept", 1));
      await rig.host.newSession();
      await rig.host.stop();
      await deleteUnheard(rig, gone);
      await rig.host.start();

      expect((await rig.say("Hello again.")).text).not.toMatch(/gone(ask|said)1x/);
      const search = (query: string): Promise<string> => rig.callTool("ctx_search", { query });
      expect(wordsIn(await search(word("gone", "said", 1)), "gone")).toEqual([]);
      expect(wordsIn(await search(word("gone", "read", 1)), "gone")).toEqual([]);
      // The kept session's reply is in view as where we left off, so only what it read can be a hit.
      expect(await search(word("kept", "read", 1))).toContain(word("kept", "read", 1));
      using db = new DatabaseSync(storePath(rig.host.launch("print").env), { readOnly: true, timeout: 5000 });
      expect(db.prepare("SELECT id FROM sessions WHERE missing_since").all()).toEqual([{ id: gone }]);
    }),
  );

  stage.needing("print")("keeps a session's summaries and archive when it is resumed from another folder", () =>
    stage.alone({}, async (rig) => {
      await foldedSession(rig, "moved");
      await rig.host.stop();
      const { command, args, env } = rig.host.launch("print", "From elsewhere.");
      const options = { ...stage.options(), providerUrl: rig.provider.url, home: rig.host.home };
      const { project } = createHost(stage.name, { ...options, project: `${rig.host.project}-other` });
      rig.provider.queue({ calls: [{ name: "ctx_expand", args: { start: 3 } }] }, "Done.");
      const running = promisify(execFile)(command, args, {
        env: { ...env, PWD: project },
        cwd: project,
        timeout: 60_000,
      });
      running.child.stdin?.end();
      // From another folder `opencode run` plays the turn but never exits, with or without a plugin.
      const played = waitFor(() => rig.provider.script.pending === 0, 60_000);
      await Promise.race([running, played]).finally(() => running.child.kill("SIGKILL"));
      expect(rig.provider.last().text).toContain(summaryOf("moved"));
      expect(rig.provider.last().results.at(-1)?.text).toContain(outputOf("moved", 1));
    }),
  );
}
