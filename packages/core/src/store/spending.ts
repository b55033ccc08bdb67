// What sessions and projects have cost, for a list of many at once.
import type { Database } from "./driver.ts";
import type { CostUnit } from "./requests.ts";

/** `ours` includes background calls. `bare` is the estimate for the host alone. */
export interface Cost {
  ours: number;
  bare: number;
  unit: CostUnit;
}

/** By session, as its status has it: in dollars if its current model has prices. One with no request has none. */
export function costsOfSessions(db: Database): Map<string, Cost> {
  const rows = db.all<Cost & { id: string }>(
    `WITH priced AS MATERIALIZED (
       SELECT id, ifnull(state ->> '$.last.model.prices.input', 0) > 0 AS inDollars FROM sessions
       WHERE state ->> '$.requests' > 0
     ) SELECT id, iif(inDollars, 'dollars', 'tokens') AS unit, total(bare_cost * iif(inDollars, price, 1)) AS bare,
       total(cost * iif(inDollars, price, 1))
         + (SELECT total(c.cost * iif(inDollars, c.price, 1)) FROM background_calls c WHERE c.session_id = priced.id) AS ours
     FROM priced CROSS JOIN requests ON session_id = id GROUP BY id`,
  );
  return new Map(rows.map(({ id, ...cost }) => [id, cost]));
}

/** Each project's requests and background calls, the dreamer's too. Models without prices have a row of their own. */
export const costsOfProjects = (db: Database, since: number): (Cost & { projectId: string })[] =>
  db.all(
    `WITH spent AS (
       SELECT project_id, cost, bare_cost, price FROM sessions CROSS JOIN requests ON session_id = id WHERE at >= ?1
       UNION ALL SELECT project_id, cost, 0, price FROM background_calls
       WHERE at >= ?1 AND cost > 0 AND (session_id IS NOT NULL OR agent = 'dreamer')
     ) SELECT project_id AS projectId, iif(price > 0, 'dollars', 'tokens') AS unit,
       total(cost * iif(price > 0, price, 1)) AS ours, total(bare_cost * iif(price > 0, price, 1)) AS bare
     FROM spent GROUP BY 1, 2 ORDER BY 2`,
    since,
  );
