import { expect, it } from "vitest";
import { DEFAULT_SETTINGS } from "../config/schema.ts";
import { budgetsOf, limitsOf } from "./budgets.ts";

it("takes room away when the provider counts more than we do, and gives none when it has counted less", () => {
  const limits = limitsOf({ id: "a/b", windowTokens: 4096 }, DEFAULT_SETTINGS);
  const most = (scale) => budgetsOf(limits, DEFAULT_SETTINGS, 500, scale).most;
  expect([most(0.5), most(1), most(2)]).toEqual([1, 1, 0.5].map((share) => (limits.usableTokens - 500) * share));
});
