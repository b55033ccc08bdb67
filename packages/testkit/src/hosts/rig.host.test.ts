import { expect, it } from "vitest";
import { generateSession } from "../sessions/generate.ts";
import { playSession } from "./play.ts";
import { HOST_NAMES, withRig } from "./rig.ts";

it.each(HOST_NAMES)("plays a session through bare %s, then undoes and forks it", (name) =>
  withRig({ host: name, history: [{ user: "A seeded request", steps: [{ text: "A seeded reply" }] }] }, async (rig) => {
    const session = generateSession({ shape: "edit-loop", turns: 2 });
    const figures = await playSession(rig, session);
    const steps = session.turns.flatMap((turn) => turn.steps);
    expect(figures).toMatchObject({ steps: steps.length, unfinishedTurns: 0, faults: [], rereads: 0, cacheBusts: 0 });
    const outputs = steps.flatMap((step) => step.calls ?? []).map((call) => call.output);
    expect(rig.provider.last().results.map((result) => result.text)).toEqual(outputs);

    await rig.host.undo(2);
    const afterUndo = await rig.say("After the undo");
    expect(afterUndo.text).toContain("A seeded reply");
    expect(afterUndo.results).toEqual([]);

    const parent = rig.host.sessionId;
    expect(await rig.host.fork()).not.toBe(parent);
    expect((await rig.say("In the fork")).text).toContain("After the undo");
    await rig.host.stop();
    expect(rig.host.errors).toEqual([]);
  }),
);
