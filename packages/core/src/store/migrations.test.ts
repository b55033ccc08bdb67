import { createHash } from "node:crypto";
import { expect, it } from "vitest";
import { FORMAT_1 } from "./format-1.ts";

it("creates format 1 exactly as it was released", () => {
  const released = "92b77c30303a1c1aad3a7330749d4699c93176d2245c0f30acf5772745908e32";
  expect(createHash("sha256").update(FORMAT_1).digest("hex")).toBe(released);
});
