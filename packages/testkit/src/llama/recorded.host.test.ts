// Replies and refusals of llama.cpp build 9222, byte for byte, with the counts that it logged for them.
import { storePath } from "@magic-context/core/settings";
import { openDatabase, readRequests, readSessionLines } from "@magic-context/core/store";
import { beforeAll, describe, expect, it } from "vitest";
import recorded from "../../fixtures/llama-cpp-9222.json" with { type: "json" };
import { Stage } from "../contract/stage.ts";
import { buildPlugin } from "../contract/suite.ts";
import { FORMATS } from "./server.ts";

const NO_USAGE = { read: 0, written: 0, uncached: 0 };

describe.each(process.env.FULL_CONTRACT ? ["pi", "opencode", "opencode2"] : ["pi"])("%s on llama.cpp", (name) => {
  beforeAll(() => buildPlugin(name));

  // With or without us, OpenCode 1 fails on this server's Responses stream, with "text part not found".
  const formats = FORMATS.filter((format) => name !== "opencode" || format !== "responses");

  it.each(formats)("learns the window from its overflow, and stores the usage that it logs, over %s", (format) => {
    const { overflow, reply, counts } = recorded[format];
    const answers = [overflow];
    const upstream = async ({ kind }) => ({
      ...{ usage: NO_USAGE, outputTokens: 0, isWhole: true },
      ...((kind === "agent" && answers.shift()) || { status: 200, body: reply }),
    });
    return new Stage(name).alone({ format, provider: { upstream } }, async (rig) => {
      await rig.say("What is the capital of France?", ["Not this."]);
      await rig.host.stop();
      const db = openDatabase(storePath(rig.host.launch("print").env), { readOnly: true });
      const [session] = readSessionLines(db, rig.host.sessionId);
      const requests = readRequests(db, rig.host.sessionId);
      db.close();

      expect(session.windowTokens).toBe(8192);
      const { promptTokens, prefilledTokens: input, outputTokens: output } = counts;
      const cacheRead = promptTokens - input;
      expect(cacheRead).toBeGreaterThan(0);
      expect(requests).toMatchObject([
        { reported: 0, cost: 0 },
        { reported: 1, input, cacheRead, cacheWrite: 0, output },
      ]);
    });
  });
});
