import { expect, it } from "vitest";
import { stringsIn } from "../provider/request.ts";
import { PlayingAgent } from "./agent.ts";
import { inOtherWords } from "./facts.ts";
import { generateSession, SHAPES } from "./generate.ts";

const callsOf = ({ turns }) => turns.flatMap((turn) => turn.steps).flatMap((step) => step.calls ?? []);

it("repeats a session for its seed, and for no other", () => {
  expect(generateSession({ seed: 4, turns: 3 })).toEqual(generateSession({ seed: 4, turns: 3 }));
  expect(generateSession({ seed: 4, turns: 3 })).not.toEqual(generateSession({ seed: 5, turns: 3 }));
});

it.each(SHAPES)("makes a sound %s session", (shape) => {
  const session = generateSession({ shape, seed: 2, tokens: 80_000 });
  expect(session.tokens).toBeGreaterThanOrEqual(80_000);
  for (const { steps } of session.turns) expect(steps.findIndex((step) => !step.calls?.length)).toBe(steps.length - 1);

  const files = new Map();
  for (const { name, args, output } of callsOf(session)) {
    if (name === "read" && !args.offset) files.set(args.path, output);
    if (name !== "edit") continue;
    const pieces = files.get(args.path).split(args.oldText);
    expect(pieces).toHaveLength(2);
    files.set(args.path, pieces.join(args.newText));
  }

  const everything = stringsIn(session.turns).join("\n");
  expect(session.facts.length).toBeGreaterThan(0);
  for (const fact of session.facts) {
    expect(stringsIn(session.turns[fact.turn - 1]).join("\n")).toContain(fact.statement);
    expect(everything.split(fact.value)).toHaveLength(2);
  }
});

it("gives one prompt 300 steps, and an investigation no edit", () => {
  expect(generateSession({ shape: "one-prompt" }).turns.map((turn) => turn.steps.length)).toEqual([300]);
  const names = callsOf(generateSession({ shape: "investigation", turns: 5 })).map(({ name }) => name);
  expect(new Set(names)).toEqual(new Set(["read", "bash"]));
});

it("marks what a correction replaces", () => {
  const { facts } = generateSession({ shape: "corrections" });
  const replaced = facts.flatMap((fact) => fact.replaces ?? []);
  expect(replaced.length).toBeGreaterThan(2);
  expect(new Set(facts.filter((fact) => fact.superseded).map((fact) => fact.value))).toEqual(new Set(replaced));
});

it.each([
  ["never while the prompt keeps everything", true, 0],
  ["before every edit when it keeps nothing", false, 1],
])("has the agent read again %s", (_title, keeps, share) => {
  const agent = new PlayingAgent();
  let prompt = "";
  for (const turn of generateSession({ shape: "edit-loop", turns: 4 }).turns) {
    agent.begin(turn);
    while (agent.pending) prompt += stringsIn(agent.next(keeps ? prompt : "")).join("\n");
  }
  expect(agent.rereads / agent.edits).toBe(share);
});

it("asks for each fact by its subject, without the name of what is asked or its value", () => {
  for (const fact of generateSession({ shape: "chat", seed: 2, turns: 100 }).facts) {
    const [area, noun, ...property] = fact.query.split(" ");
    const question = inOtherWords(fact);
    expect(question).toContain(`${area} ${noun}`);
    for (const word of [...property, fact.value]) expect(question).not.toContain(word);
  }
});
