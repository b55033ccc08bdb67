import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Notice } from "@magic-context/core";

/** A session that Pi has open. Once it has closed, any use of `pi` or `ctx` throws. */
export interface Seat {
  id: string;
  pi: ExtensionAPI;
  ctx: ExtensionContext;
}

/** Without an interface Pi drops notifications, and keeps standard output for the model's reply. */
export function show(ctx: ExtensionContext, { text, level }: Notice): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else process.stderr.write(`${text}\n`);
}

/** Pi enforces this for its own requests only. */
export const blocksImages = ({ pi }: Seat): boolean => pi.getSettings().images?.blockImages ?? false;

/** Pi lists no extensions, but says where each tool and command came from, and which packages are set to load. */
export function extensionsOf(seat: Seat): string[] {
  const origins = [...seat.pi.getAllTools(), ...seat.pi.getCommands().filter(({ source }) => source === "extension")];
  const { packages = [] } = seat.pi.getSettings();
  return [...packages.filter((spec) => typeof spec === "string"), ...origins.map(({ sourceInfo }) => sourceInfo.path)];
}
