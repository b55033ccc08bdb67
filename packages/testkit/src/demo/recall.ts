import type { Rig } from "../hosts/rig.ts";
import type { Call } from "../provider/script.ts";
import type { Turn } from "../sessions/session.ts";

const OUTPUT_CHARACTERS = { least: 600, most: 8000 };

export interface Recalled {
  call: Call;
  /** Counted from 1. */
  turn: number;
  tag: number;
  /** What `ctx_expand` gave the model. */
  reply: string;
  isVerbatim: boolean;
}

/** Has the agent fetch back the first sizeable tool result that is no longer in its prompt. */
export async function recallEarlyResult(rig: Rig, turns: readonly Turn[]): Promise<Recalled> {
  const prompt = rig.provider.last().text;
  // Tags count the user's messages, the agent's steps and the results, from 1.
  let tag = 0;
  for (const [index, { steps }] of turns.entries()) {
    tag++;
    for (const { calls = [] } of steps) {
      tag++;
      for (const call of calls) {
        tag++;
        const { output = "" } = call;
        if (output.length < OUTPUT_CHARACTERS.least || output.length > OUTPUT_CHARACTERS.most) continue;
        const lines = output.split("\n");
        // Parts of a file may stay in sight, as the working set.
        if (lines.filter((line) => prompt.includes(line)).length > lines.length / 2) continue;
        const reply = await rig.callTool("ctx_expand", { start: tag });
        return { call, turn: index + 1, tag, reply, isVerbatim: reply.includes(output) };
      }
    }
  }
  throw new Error("No tool result has left the prompt, so the plugin did not run.");
}
