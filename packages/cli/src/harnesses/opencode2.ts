import { run } from "./command.ts";
import type { HostModel } from "./harness.ts";

interface ListedModel {
  id: string;
  providerID: string;
  variants: unknown[];
  limit: { context: number };
  cost: { input: number; output: number }[];
}

/** Asks a private server, since otherwise the host would leave its background service running. */
export async function modelsOfOpenCode2(command: string): Promise<HostModel[]> {
  const { stdout } = await run(command, ["api", "--standalone", "GET", "/api/model"]);
  return (JSON.parse(stdout).data as ListedModel[]).map(({ id, providerID, variants, limit, cost }) => ({
    id: `${providerID}/${id}`,
    windowTokens: limit.context,
    reasons: variants.length > 0,
    inputPrice: cost[0]?.input ?? 0,
    outputPrice: cost[0]?.output ?? 0,
  }));
}
