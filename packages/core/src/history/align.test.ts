import { expect, it } from "vitest";
import { align } from "./align.ts";

const messageOf = (key) => ({ key, role: key.startsWith("reply") ? "assistant" : "user", foreign: key === "note" });

it("keeps an extension's identical messages in their places when an earlier one has its entry at the end", () => {
  const stored = ["ask 1", "reply 1", "ask 2", "reply 2", "note", "ask 3", "note", "reply 3"];
  const path = stored.map((key, index) => ({ tag: index + 1, message: messageOf(key) }));
  const withKey = (key) => path.filter(({ message }) => message.key === key);
  const listed = ["ask 1", "reply 1", "note", "ask 2", "reply 2", "note", "ask 3", "reply 3"];
  const { matches } = align(path, withKey, listed.map(messageOf), 1);
  expect(matches.map(({ tag }) => tag)).toEqual([1, 2, 7, 3, 4, 5, 6, 8]);
});
