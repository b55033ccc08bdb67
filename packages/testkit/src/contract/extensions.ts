import { expect } from "vitest";
import { waitFor } from "../hosts/base.ts";
import { foldedSession, outputOf, packageOf, play, type Stage, turnsOf } from "./stage.ts";

const NOTE = "A passing note of another extension.";

/** Each puts a message made afresh ahead of the conversation, in every request. */
const MEDDLERS: Record<string, string> = {
  pi: `export default (pi) => {
    pi.registerCommand("prune", { handler: async () => {} });
    pi.on("before_agent_start", () => ({ message: { customType: "note", content: "A saved note.", display: false } }));
    pi.on("context", ({ messages }) => ({
      messages: [{ role: "user", content: "${NOTE}", timestamp: Date.now() }, ...structuredClone(messages)],
    }));
  };`,
  opencode2: `export default {
    id: "meddler",
    setup: ({ session }) => void session.hook("context", ({ messages }) => {
      messages.unshift({ id: "msg_" + crypto.randomUUID(), role: "user", content: [{ type: "text", text: "${NOTE}" }] });
    }),
  };`,
  plugin: `export const Meddler = async () => ({
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      const { info } = structuredClone(messages.find(({ info }) => info.role === "user"));
      const id = "msg_" + crypto.randomUUID();
      const part = { id: "prt_" + id, messageID: id, sessionID: info.sessionID, type: "text", text: "${NOTE}", synthetic: true };
      messages.unshift({ info: { ...info, id, time: { created: Date.now() } }, parts: [part] });
    },
  });`,
};

export function extensionCases(stage: Stage): void {
  stage.needing("extensions")("is not shifted by another extension's messages, and warns once of a rival", () =>
    stage.alone(
      { extensions: { "dynamic-context-pruning": MEDDLERS[stage.name] ?? MEDDLERS[packageOf(stage.name)] ?? "" } },
      async (rig) => {
        const early = await play(rig, turnsOf("early", 2));
        expect(early.map(({ text }) => text.split(NOTE).length - 1)).toEqual([1, 1, 1, 1]);
        expect(early.map(({ extendsPrevious }) => extendsPrevious)).not.toContain(false);

        await rig.host.newSession();
        const folded = await foldedSession(rig, "shift");
        expect(folded.text.split(NOTE).length - 1).toBeLessThanOrEqual(1);
        expect((await rig.say("Once more.")).extendsPrevious).toBe(true);
        expect(await rig.callTool("ctx_expand", { start: 1, end: 5 })).toContain(outputOf("shift", 1));
        expect(rig.provider.faults).toEqual([]);
        const warnings = (): string[] =>
          rig.host.notices.filter((notice) => notice.includes("Another context manager"));
        await waitFor(() => warnings().length > 0);
        expect(warnings()).toHaveLength(1);
      },
    ),
  );
}
