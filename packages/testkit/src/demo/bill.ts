// The demo's costs, on the dashboard's basis: in its unit, with output and background calls.
import { storePath } from "@magic-context/core/settings";
import { type Cost, type CostUnit, costsOfSessions, Store } from "@magic-context/core/store";
import { comparisonChart, type Point } from "@magic-context/replay";
import { DOLLARS_PER_MILLION } from "../hosts/models.ts";
import { pointsOf } from "../hosts/play.ts";
import type { Rig } from "../hosts/rig.ts";
import { costOf } from "../provider/billing.ts";

/** All that the provider has charged so far. */
export function chargesOf({ provider }: Rig): Point[] {
  const charged = provider.requests.filter(({ cost }) => cost > 0);
  const requests = charged.map(({ kind, tokens, usage, outputTokens }) => ({
    kind,
    tokens,
    cost: costOf(usage, outputTokens),
  }));
  return pointsOf({ requests });
}

/** The dashboard counts in tokens where the host lists no prices. */
export const chartOf = (bare: Point[], ours: Point[], unit: CostUnit): string =>
  comparisonChart(bare, ours, {
    paidFor: "the session",
    price: unit === "dollars" ? DOLLARS_PER_MILLION.input / 1e6 : undefined,
  });

/** What the dashboard shows for the one session under this home. */
export function dashboardCost(home: string): Cost {
  const store = new Store(storePath({ HOME: home, USERPROFILE: home }));
  const [cost] = costsOfSessions(store.db).values();
  store.close();
  if (!cost) throw new Error("The session was not stored. Please report this as a bug.");
  return cost;
}
