import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { promisify } from "node:util";
import { logPath, storePath } from "@magic-context/core/settings";
import { readTakenTools, Store } from "@magic-context/core/store";
import { expect } from "vitest";
import type { Rig } from "../hosts/rig.ts";
import type { Reply } from "../provider/script.ts";
import { play, type Stage, type StageOptions, SUMMARY_TURNS, settle, turnsOf, word } from "./stage.ts";

const FREE_TIER = "Error from provider (Console): OpenCode's free tier can only be used from within OpenCode";
const UNKNOWN_400 = "messages.2: this gateway takes no step after a record";
const RIVAL = `{ name: "ctx_search", description: "Searches the web.", execute: async () => "Nothing." }`;
const NO_ARGUMENTS = `{ type: "object", properties: {} }`;

const RIVALS: Record<string, string> = {
  pi: `export default (pi) => pi.registerTool({ ...${RIVAL}, label: "Search", parameters: ${NO_ARGUMENTS} });`,
  opencode: `export const Rival = async () => ({ tool: { ctx_search: { ...${RIVAL}, args: {} } } });`,
  opencode2: `export default {
    id: "rival",
    setup: ({ tool }) => void tool.transform((tools) => tools.add({ ...${RIVAL}, input: ${NO_ARGUMENTS}, options: { codemode: false } })),
  };`,
};

/** Of two tools with one name Pi takes the first, and OpenCode the last. */
function withRivalTool({ name, plugin }: Stage): StageOptions {
  const rival = RIVALS[name] ?? "";
  if (name === "pi") return { extensions: { rival } };
  const ours = `export { default } from ${JSON.stringify(join(plugin, "dist/index.js"))};`;
  return { plugin: undefined, extensions: { ours, rival } };
}

const storeOf = ({ host }: Rig): string => storePath(host.launch("print").env);
const logOf = ({ host }: Rig): string => readFileSync(logPath(host.launch("print").env), "utf8");

function answerHistorian({ provider }: Rig, reply: Reply): void {
  provider.options.respond = ({ kind }) => (kind === "historian" ? reply : undefined);
}

async function print({ host }: Rig, prompt: string): Promise<void> {
  const { command, args, ...where } = host.launch("print", prompt);
  const running = promisify(execFile)(command, args, { ...where, timeout: 60_000 });
  running.child.stdin?.end();
  await running;
}

/** Refuses, in words of its own, any folded prompt that still has the result with this text. */
function refuseOldResult({ provider }: Rig, text: string, message: string): void {
  provider.options.respond = (request) =>
    request.text.includes("A record of what came before") &&
    request.results.some((result) => result.text.includes(text))
      ? { status: 400, message }
      : undefined;
}

async function foldAfterTurns(rig: Rig, topic: string): Promise<void> {
  await play(rig, turnsOf(topic, 4));
  await rig.host.command("ctx-flush", "force");
}

export function providerCases(stage: Stage): void {
  stage.needing("anthropic", "error texts")("goes on in a plainer form after an unknown 400, and keeps to it", () =>
    stage.alone({ settings: { memory: { carry_on: { enabled: false } } } }, async (rig) => {
      const { host, provider } = rig;
      const refusals = (): number => provider.requests.filter(({ status }) => status === 400).length;
      await foldAfterTurns(rig, "plain");
      refuseOldResult(rig, word("plain", "read", 4), "The prompt was flagged under our usage policy.");
      expect(await rig.say("Once.")).toMatchObject({ status: 400 });
      await settle(rig);
      expect(refusals()).toBe(1);

      refuseOldResult(rig, word("plain", "read", 4), UNKNOWN_400);
      const [, plain] = await play(rig, turnsOf("plain", 1, 5));
      expect(plain?.request.messages.filter(({ role }) => role !== "user")).toEqual([]);
      expect(JSON.stringify(plain?.request.messages[0])).toMatch(/A record of what came before.*Once\./);
      expect(plain?.text).toContain(word("plain", "said", 4));
      expect(logOf(rig)).toContain(UNKNOWN_400);
      await expect.poll(() => host.notices.filter((notice) => notice.includes("plainer"))).toHaveLength(1);

      // In mid-turn too, where the refused result is one that the model has yet to read.
      refuseOldResult(rig, word("plain", "read", 6), UNKNOWN_400);
      const { messages } = (await play(rig, turnsOf("plain", 1, 6))).at(-1)?.request ?? {};
      expect(messages).toMatchObject([{ role: "user" }]);
      expect(provider.last().text).toContain(word("plain", "read", 6));
      expect(refusals()).toBe(3);

      await host.newSession();
      await foldAfterTurns(rig, "again");
      refuseOldResult(rig, word("again", "read", 4), UNKNOWN_400);
      await play(rig, turnsOf("again", 1, 5));
      expect([refusals(), provider.faults]).toEqual([3, []]);

      // Words that both hosts take for an overflow get a smaller prompt, not a plainer one.
      provider.options.respond = undefined;
      for (const message of ["Token limit exceeded", "Too many tokens"]) {
        expect(await rig.say("More.", [{ status: 400, message }, "Done."])).toMatchObject({ status: 200 });
      }
      expect(logOf(rig).match(/refused a request \(overflow\); trying again/g)).toHaveLength(2);
    }),
  );

  stage.needing("extensions")("tells of a taken tool name and a refused login once, and honours retry-after", () =>
    stage.alone({ ...withRivalTool(stage), smallWindowTokens: 48_000 }, async (rig) => {
      const { host, provider } = rig;
      const noticesOf = (text: string): string[] => host.notices.filter((notice) => notice.includes(text));
      answerHistorian(rig, { status: 403, message: FREE_TIER });
      await play(rig, turnsOf("free", SUMMARY_TURNS));
      await settle(rig);
      await expect.poll(() => noticesOf("Set historian.model")).toHaveLength(1);
      expect(provider.ofKind("historian").map(({ request }) => request.tools)).toEqual([[]]);

      expect(provider.last().raw).toContain("Searches the web.");
      expect(noticesOf("taken the name of our ctx_search")).toHaveLength(1);
      const store = new Store(storeOf(rig));
      expect(store.read((db) => readTakenTools(db, stage.name === "pi" ? "pi" : "opencode"))).toEqual(["ctx_search"]);
      store.close();

      answerHistorian(rig, { status: 429, message: "Slow down.", headers: { "retry-after": "3600" } });
      await host.setModel("small");
      await rig.say("And with this one?");
      await settle(rig);
      using db = new DatabaseSync(storeOf(rig), { readOnly: true });
      const query = db.prepare("SELECT round(value ->> 'waitMs' / 60000.0) AS minutes FROM facts WHERE name = ?");
      await expect.poll(() => query.get(`retry-after ${host.models.small}`)?.minutes).toBe(60);
      expect(provider.ofKind("historian")).toHaveLength(2);
    }),
  );

  stage.needing("print", "history")("does not pay in each print run for a summary that the exit cancels", () =>
    stage.alone({ history: turnsOf("print", SUMMARY_TURNS + 4) }, async (rig) => {
      await rig.host.stop();
      // The agent's reply comes late, so that a call that is made has time to arrive.
      rig.provider.options.respond = ({ kind }) =>
        kind === "historian" ? { hang: true } : new Promise((resolve) => setTimeout(resolve, 700, "Done."));
      for (const prompt of ["One.", "Two.", "Three."]) await print(rig, prompt);
      expect([rig.provider.ofKind("agent").length, rig.provider.ofKind("historian").length]).toEqual([3, 1]);
    }),
  );
}
