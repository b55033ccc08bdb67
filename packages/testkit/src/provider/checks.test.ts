import { describe, expect, it } from "vitest";
import { PromptCache } from "./billing.ts";
import { faultsOf, sign } from "./checks.ts";
import { extendsRequest, prefixesOf, totalTokens } from "./request.ts";

const text = (text, breakpoint = false) => ({ type: "text", text, breakpoint });
const call = (id) => ({ type: "call", id, name: "read", args: {}, signature: "signed" });
const result = (id) => ({ type: "result", id, text: "ok" });
const user = (...blocks) => ({ role: "user", blocks });
const assistant = (...blocks) => ({ role: "assistant", blocks });
const request = (...messages) => ({ model: "m", system: [], tools: [], messages });
const thought = (words, ...before) => ({
  type: "thinking",
  text: words,
  signature: sign(words, prefixesOf(request(...before))),
});
const ask = user(text("go"));

describe("faultsOf", () => {
  it.each([
    ["call-without-result", [ask, assistant(call("a")), ask]],
    ["result-without-call", [ask, assistant(text("hi")), user(result("a"))]],
    ["text-before-result", [ask, assistant(call("a")), user(text("x"), result("a"))]],
    ["duplicate-call-id", [ask, assistant(call("a")), user(result("a")), assistant(call("a")), user(result("a"))]],
    ["last-not-user", [ask, assistant(text("hi"))]],
    ["empty-text", [user(text(" "))]],
    ["lone-surrogate", [user(text("\ud83d"))]],
    ["too-many-breakpoints", [user(...[..."abcde"].map((letter) => text(letter, true)))]],
    ["thinking-altered", [ask, assistant({ ...thought("a", ask), text: "b" }, text("hi")), ask]],
    ["signature-missing", [ask, assistant({ ...call("a"), signature: undefined }), user(result("a"))]],
  ])("finds %s and nothing else", (fault, messages) => {
    expect(faultsOf(request(...messages))).toEqual([fault]);
  });

  it("accepts bound thinking only behind its own prefix, unless the request lets it be dropped", () => {
    const rest = [assistant(thought("hm", ask), call("a")), user(result("a"))];
    const edited = request(user(text("went")), ...rest);
    expect(faultsOf(request(ask, ...rest), { boundThinking: true })).toEqual([]);
    expect(faultsOf(edited)).toEqual([]);
    expect(faultsOf(edited, { boundThinking: true })).toEqual(["thinking-prefix-changed"]);
    expect(faultsOf({ ...edited, dropsStaleThinking: true }, { boundThinking: true })).toEqual([]);
  });

  it("lets old reasoning go, except where it must come back", () => {
    const stripped = request(ask, assistant(call("a")), user(result("a")), assistant(text("done")), ask);
    const thoughts = new Map([["a", "hm"]]);
    expect(faultsOf(stripped, {}, thoughts)).toEqual([]);
    expect(faultsOf(stripped, { reasoningMustReturn: true }, thoughts)).toEqual(["reasoning-not-returned"]);
  });
});

describe("PromptCache", () => {
  const long = "word ".repeat(2000);
  const first = prefixesOf(request(user(text(long), text("one", true))));
  const extended = (count) =>
    prefixesOf(request(user(text(long), text("one"), ...Array(count).fill(text("more")), text("end", true))));
  const warm = () => {
    const cache = new PromptCache();
    cache.charge(first);
    return cache;
  };

  it("reads what an earlier breakpoint wrote, and writes the rest", () => {
    const read = totalTokens(first);
    expect(extendsRequest(first, extended(2))).toBe(true);
    expect(warm().charge(extended(2)).atBreakpoints).toEqual({
      read,
      written: totalTokens(extended(2)) - read,
      uncached: 0,
    });
  });

  it("misses an entry more than 20 blocks back, which a prefix cache still finds", () => {
    expect(warm().charge(extended(25))).toMatchObject({
      atBreakpoints: { read: 0 },
      byPrefix: { read: totalTokens(first) },
    });
  });

  it("reads nothing once expired", () => {
    const cache = warm();
    cache.expire();
    expect(cache.charge(first)).toMatchObject({ atBreakpoints: { read: 0 }, byPrefix: { read: 0 } });
  });
});
