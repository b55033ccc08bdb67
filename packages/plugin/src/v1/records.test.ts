import type { Part, UserMessage } from "@opencode-ai/sdk/v2";
import { describe, expect, it } from "vitest";
import { type OpenCodeMessage, textOf } from "./dialect.ts";
import { cacheMarkFor, layOut } from "./records.ts";

const asked = { id: "asked", role: "user", model: { providerID: "p", modelID: "m" } } as UserMessage;
const question = { info: asked, parts: [{ type: "text", text: "question" }] } as OpenCodeMessage;
const step = { info: { id: "step", role: "assistant" }, parts: [{ type: "text", text: "step" }] } as OpenCodeMessage;
const stable = (text: string) => ({ text, stable: true });
const recent = { text: "recent", stable: false };
const mark = cacheMarkFor({ id: "p/m", api: "anthropic" });
const said = (messages: OpenCodeMessage[]) => messages.map((message) => `${message.info.role}: ${textOf(message)}`);

describe("layOut", () => {
  it("answers each stable record alike, and marks only the last answer", () => {
    const records = [stable("one"), stable("two"), recent];
    const messages = layOut({ records, tail: [question], folded: false }, { asked, reminders: [], mark });
    expect(said(messages)).toEqual([
      "user: one",
      "assistant: Noted.",
      "user: two",
      "assistant: Noted.",
      "user: recent\nquestion",
    ]);
    expect(messages.map(({ parts }) => Object(parts[0]).metadata === mark)).toEqual([false, false, false, true, false]);
  });

  it("never lets its own answer run into a step of the model's", () => {
    const messages = layOut({ records: [stable("one")], tail: [step], folded: false }, { asked, reminders: [], mark });
    expect(messages.map(({ info }) => info.role)).toEqual(["user", "assistant", "user", "assistant"]);
  });

  it("invents no answer for a provider that takes no mark", () => {
    const prompt = { records: [stable("one"), recent], tail: [question, step], folded: false };
    expect(said(layOut(prompt, { asked, reminders: [] }))).toEqual(["user: one\nrecent\nquestion", "assistant: step"]);
  });

  it("keeps plan mode's reminder when a fold has taken the message that it was on", () => {
    const reminders = [{ type: "text", text: "Plan only." }] as Part[];
    const messages = layOut({ records: [recent], tail: [step], folded: false }, { asked, reminders });
    expect(said(messages)).toEqual(["user: recent\nPlan only.", "assistant: step"]);
  });
});
