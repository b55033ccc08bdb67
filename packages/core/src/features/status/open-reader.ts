import type { HostName } from "../../config/paths.ts";
import type { HostTools } from "../../conversation/host-tools.ts";
import type { StatusReader } from "./reader.ts";

/** The reader is loaded only now, since it brings in the settings and the status model. */
export async function openStatusReader(host: HostName, hostTools: HostTools, directory: string): Promise<StatusReader> {
  const { StatusReader } = await import("./reader.ts");
  return new StatusReader(host, hostTools, directory);
}
