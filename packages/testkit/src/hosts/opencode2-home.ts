/** What OpenCode 2 needs beside the settings of 1.x, which it reads too, and a past session in its own format. */
import { join } from "node:path";
import { type Call, REPLAY_MARK, spellArgs } from "../provider/script.ts";
import type { Turn } from "../sessions/session.ts";
import { replaySource, writeFile } from "./base.ts";
import type { HostOptions } from "./driver.ts";
import type { Catalog } from "./models.ts";
import { REPLAYED_ARGUMENTS, writeOpenCodeSettings } from "./opencode-home.ts";

const SWITCHED_OFF = ["MODELS_FETCH", "AUTOUPDATE", "FREE_MODELS", "CLAUDE_CODE", "FILEWATCHER", "FFF"];

/** Among its built-in providers are three that look for model servers on local ports. No settings file undoes this. */
export const OFFLINE_ENV = {
  ...Object.fromEntries(SWITCHED_OFF.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
  OPENCODE_CONFIG_CONTENT: JSON.stringify({ plugins: ["-opencode.provider.*"] }),
};

const replayPlugin = (providerUrl: string): string => `${replaySource(providerUrl)}
export default {
  id: "replay",
  setup: ({ tool }) => void tool.transform((tools) => {
    tools.remove("shell");
    for (const [name, properties] of Object.entries(${JSON.stringify(REPLAYED_ARGUMENTS)})) {
      tools.remove(name);
      const execute = async (input) => ({ content: await replay(name, input) });
      tools.add({ name, description: "${REPLAY_MARK}", input: { type: "object", properties }, options: { codemode: false }, execute });
    }
  }),
};`;

export function writeOpenCode2Home(home: string, options: HostOptions, catalog: Catalog): void {
  const replay = options.realTools ? undefined : { replay: replayPlugin(options.providerUrl) };
  const sources = Object.entries({ ...replay, ...options.extensions });
  const extensions = sources.map(([name, source]) => {
    const folder = join(home, ".config/opencode/testkit", name);
    writeFile(join(folder, "index.js"), source);
    return folder;
  });
  writeOpenCodeSettings(home, options, catalog, extensions);
}

/** The last message is dated just before `nowMs`. */
export function openCode2Export(turns: readonly Turn[], project: string, catalog: Catalog, nowMs: number) {
  const start = nowMs - 1000 * turns.reduce((count, turn) => count + turn.steps.length + 1, 1);
  let [created, serial] = [start, 0];
  const model = { providerID: catalog.providerId, id: catalog.large.id };
  const tokens = { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } };
  const stamp = (): object => {
    created += 1000;
    return { id: `msg_seed${++serial}`, time: { created, completed: created } };
  };
  const toolOf = (call: Call): object => {
    const { output = "" } = call;
    const outcome = call.isError
      ? { status: "error", error: { type: "tool.execution", message: output } }
      : { status: "completed", content: [{ type: "text", text: output }] };
    const state = { ...outcome, input: spellArgs(call, "opencode") };
    return { type: "tool", id: `seed_${++serial}`, name: call.name, state, time: { created } };
  };
  const messages = turns.flatMap(({ user, steps }) => [
    { ...stamp(), type: "user", text: user },
    ...steps.map(({ text, calls = [] }) => ({
      ...stamp(),
      type: "assistant",
      agent: "build",
      model,
      finish: calls.length ? "tool-calls" : "stop",
      content: [...(text ? [{ type: "text", text }] : []), ...calls.map(toolOf)],
    })),
  ]);
  const location = { directory: project };
  const time = { created: start, updated: nowMs };
  const info = {
    id: `ses_seed${nowMs}`,
    projectID: "global",
    title: "Seeded session",
    cost: 0,
    tokens,
    time,
    location,
  };
  return { info, messages, location };
}
