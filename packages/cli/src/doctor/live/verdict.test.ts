import { describe, expect, it } from "vitest";
import { describeCost, filesFor } from "./script.ts";
import { verdictOn } from "./verdict.ts";

const FOLDED_REQUEST = 5;

/** Seven requests of 5,000 tokens, all cached but the first and a fifth of the folded one. */
function requests(change = (_number) => ({})) {
  return Array.from({ length: 7 }, (_, index) => {
    const number = index + 1;
    const fold = number === FOLDED_REQUEST ? "flush" : null;
    const cacheRead = number === 1 ? 0 : fold ? 4000 : 4900;
    const usage = { input: 5000 - cacheRead, cacheRead, cacheWrite: 0, output: 10 };
    return { number, model: "a/b", tokens: 5000, fold, reported: 1, caches: 1, ...usage, ...change(number) };
  });
}

const call = (outcome, error = null) => ({
  ...{ agent: "historian", model: "a/small", outcome, error },
  ...{ input: 1000, cacheRead: 0, cacheWrite: 0, output: 100 },
});

function verdict(check, recorded = {}, played = {}) {
  const accepted = { calls: true, thinking: true, isPlain: false };
  const usual = { requests: requests(), calls: [call("ok")], foldedRequest: FOLDED_REQUEST, accepted };
  return verdictOn({ recorded: { ...usual, ...recorded }, log: [], ...played })
    .filter((finding) => finding.check === `live ${check}`)
    .map(({ level, text }) => `${level}: ${text}`)
    .join("\n");
}

describe("the verdict on a live session", () => {
  it("claims thinking and tool calls only if a folded prompt held them", () => {
    expect(verdict("fold")).toBe("ok: A folded prompt with thinking and tool calls was accepted.");
    expect(verdict("fold", { accepted: { calls: true } })).toMatch(/^note: .* with tool calls .*Not tested: thinking,/);
    expect(verdict("fold", { accepted: {} })).toMatch(/^note: .*Not tested: thinking and tool calls/);
  });

  it("tells a refused fold, with the provider's words, from one that never happened", () => {
    const log = ["WARN [1] session s: a/b:8b refused a request (form); giving up: Bad role: tool."];
    expect(verdict("fold", { accepted: undefined }, { log })).toMatch(/^error: .*said: Bad role: tool\.$/);
    expect(verdict("fold", { accepted: { isPlain: true } }, { log })).toMatch(/^warning: .*plain form accepted/);
    expect(verdict("fold", { accepted: undefined, foldedRequest: undefined })).toMatch(/^note: Not known/);
  });

  it("judges the cache on each side of the fold, which is no miss itself", () => {
    const missing = requests((number) => (number === 7 ? { input: 5000, cacheRead: 0, miss: "provider" } : {}));
    expect(verdict("cache", { requests: missing }).split("\n")).toEqual([
      "ok: Before the fold: 3 of 3 requests hit, and 98% of their tokens were cached.",
      "warning: After the fold: 1 of 2 requests hit, and 49% of their tokens were cached. The fold itself kept 80%.",
    ]);
  });

  it("takes no guess of ours for the provider's word", () => {
    const silent = { requests: requests(() => ({ reported: 0, caches: 0 })) };
    expect(verdict("cache", silent)).toMatch(/^note: Not known/);
    expect(verdict("usage", silent)).toMatch(/^note: Not known/);
    expect(verdict("session", silent)).toMatch(/what they used is unknown/);
    expect(verdict("cache", { requests: requests().slice(0, 1) })).toMatch(/^note: .*nothing to hit/);
    const uncached = requests(() => ({ input: 5000, cacheRead: 0, caches: 0 }));
    expect(verdict("cache", { requests: uncached })).toMatch(/^note: .*has no cache, or does not say/);
  });

  it("compares usage from the second request on", () => {
    const offAt = (off) => ({ requests: requests((number) => (number === off ? { tokens: 8000 } : {})) });
    expect(verdict("usage", offAt(1))).toMatch(/^ok/);
    expect(verdict("usage", offAt(6))).toMatch(/^warning: .*8000 tokens against its 5000/);
  });

  it("tells a historian's unusable reply from a failed call, and from none", () => {
    expect(verdict("historian", { calls: [call("unusable"), call("ok")] })).toMatch(/^ok: .*at call 2/);
    expect(verdict("historian", { calls: [call("unusable", "no tiers")] })).toMatch(
      /^warning: .*that parsed.*no tiers/,
    );
    expect(verdict("historian", { calls: [call("failed", "403")] })).toMatch(/^warning: a\/small gave no reply in/);
    expect(verdict("historian", { calls: [] })).toMatch(/^note: Not known/);
  });

  it("says when the plugin took no part, and when the host may have kept the session", () => {
    expect(verdict("session", {}, { recorded: undefined })).toMatch(/^error: .*took no part/);
    expect(verdict("session", {}, { discardError: "locked" })).toMatch(/^warning: .*still list it: locked/);
  });
});

describe("the stated cost", () => {
  const model = { id: "a/b", windowTokens: 200_000, price: { input: 3, output: 15 } };

  it("names each model, and gives dollars only where a price is listed", () => {
    expect(describeCost("Pi", model, { id: "a/small" })).toMatch(
      /to a\/b, and a summary from a\/small.*about \$0\.2\d/,
    );
    expect(describeCost("Pi", { id: "a/b", price: { input: 0, output: 0 } }, undefined)).toMatch(/lists no price/);
    expect(describeCost("Pi", undefined, undefined)).toMatch(/its usual model.*not known/);
  });

  it("pads the prompt to a size that every provider caches, unless the window is small", () => {
    expect(filesFor(model)["AGENTS.md"].length / 4).toBeGreaterThan(3000);
    expect(filesFor({ ...model, windowTokens: 8192 })["AGENTS.md"]).toBeUndefined();
  });
});
