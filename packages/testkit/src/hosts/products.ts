/** The hosts that the demo and the benchmarks can play through, each with our package for it. */
import { join } from "node:path";
import { InputError } from "@magic-context/core/display";
import type { HostName } from "./driver.ts";

export const REPOSITORY = join(import.meta.dirname, "../../../..");

export interface Product {
  host: HostName;
  title: string;
  plugin: string;
  /** For a host that starts on one model, and has its own idea of that model's window. */
  usualModel?: { modelId: string; windowTokens: number };
}

export const PRODUCTS: Product[] = [
  { host: "opencode", title: "OpenCode", plugin: join(REPOSITORY, "packages/plugin") },
  { host: "opencode2", title: "OpenCode 2", plugin: join(REPOSITORY, "packages/plugin") },
  { host: "pi", title: "Pi", plugin: join(REPOSITORY, "packages/pi") },
  {
    host: "claude-code",
    title: "Claude Code",
    plugin: join(REPOSITORY, "packages/claude-code"),
    usualModel: { modelId: "claude-opus-5-6", windowTokens: 1_000_000 },
  },
  {
    host: "codex",
    title: "Codex",
    plugin: join(REPOSITORY, "packages/codex"),
    usualModel: { modelId: "gpt-6.3-astra", windowTokens: 272_000 },
  },
];

export function productFor(name: string): Product {
  const product = PRODUCTS.find(({ host }) => host === name);
  if (!product)
    throw new InputError(`There is no host "${name}". Choose from: ${PRODUCTS.map(({ host }) => host).join(", ")}.`);
  return product;
}
