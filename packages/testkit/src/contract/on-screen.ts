/** A host that is worked through its terminal interface. */
import { createHost, Rig } from "../hosts/rig.ts";
import { standInSummary } from "../provider/historian.ts";
import { ScriptedProvider } from "../provider/provider.ts";
import { type Stage, type StageOptions, SUMMARY_TURNS, turnsOf } from "./stage.ts";

/** The host is not started. */
export async function idleRig(stage: Stage, options: StageOptions = {}): Promise<Rig> {
  const provider = await ScriptedProvider.start();
  return new Rig(provider, createHost(stage.name, { ...stage.options(options), providerUrl: provider.url }));
}

/** Stores a session that is due a summary. The historian answers once the returned function is called. */
export async function seedWithHeldHistorian({ host, provider }: Rig): Promise<() => void> {
  const held = Promise.withResolvers<void>();
  provider.options.historian = (_request, range) => held.promise.then(() => standInSummary(range));
  await host.seed(turnsOf("screen", SUMMARY_TURNS));
  return held.resolve;
}
