/** The hosts that the demo and the benchmarks can play through, each with our package for it. */
import { join } from "node:path";
import { InputError } from "@magic-context/core/display";
import type { HostName } from "./driver.ts";

export const REPOSITORY = join(import.meta.dirname, "../../../..");

export interface Product {
  host: HostName;
  title: string;
  plugin: string;
}

export const PRODUCTS: Product[] = [
  { host: "opencode", title: "OpenCode", plugin: join(REPOSITORY, "packages/plugin") },
  { host: "opencode2", title: "OpenCode 2", plugin: join(REPOSITORY, "packages/plugin") },
  { host: "pi", title: "Pi", plugin: join(REPOSITORY, "packages/pi") },
];

export function productFor(name: string): Product {
  const product = PRODUCTS.find(({ host }) => host === name);
  if (!product)
    throw new InputError(`There is no host "${name}". Choose from: ${PRODUCTS.map(({ host }) => host).join(", ")}.`);
  return product;
}
