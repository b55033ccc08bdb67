import { expect, it } from "vitest";
import { KeyChain } from "./key-chain.ts";

it("makes the keys that released stores hold", () => {
  const keys = new KeyChain();
  expect(keys.next("user", "Hello")).toBe("oBRxNa_YDEuljx");
  expect(keys.beside("0")).toBe("glzqm-dP5YddRZ");
  expect(keys.next("assistant", "Hi", "[]")).toBe("EPf_1jEcPPVdec");
});
