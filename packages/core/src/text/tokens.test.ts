import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { countTokens as countClaude } from "@anthropic-ai/tokenizer";
import { countTokens as countGpt } from "gpt-tokenizer/encoding/o200k_base";
import { expect, it } from "vitest";
import { estimateMediaTokens } from "../conversation/media-tokens.ts";
import { estimateTokens } from "./tokens.ts";

const noise = createHash("shake256", { outputLength: 1500 }).update("seed").digest();

it.each(
  Object.entries({
    prose:
      "The connection was closed because the server restarted during the migration, so please run the tests again.",
    code: "export function total(items: Item[]): number {\n  return items.reduce((sum, item) => sum + item.priceCents, 0);\n}\n",
    digits: noise.join(", "),
    base64: noise.toString("base64"),
    hex: noise.toString("hex"),
    chinese: "数据库连接意外关闭，因为服务器在迁移期间重新启动。请检查设置并再次运行测试。",
    russian: "Соединение с базой данных было закрыто, потому что сервер перезапустился во время миграции.",
    emoji: "🎉🚀✅❌🔥🐛📦",
  }),
)("stays near real tokenizers on %s", (kind, text) => {
  const counts = [countGpt(text), countClaude(text)];
  expect(estimateTokens(text)).toBeGreaterThan(0.88 * Math.min(...counts));
  // Common Chinese words are one token and rare characters several, so the estimate leaves more room there.
  expect(estimateTokens(text)).toBeLessThan((kind === "chinese" ? 1.5 : 1.35) * Math.max(...counts));
});

it("prices an image by its pixels and a PDF by its pages", () => {
  const png = Buffer.from("89504e470d0a1a0a0000000d49484452000003e8000002ee0806000000", "hex");
  expect(estimateMediaTokens("image/png", png.toString("base64"))).toBe(36 * 27);
  expect(estimateMediaTokens("image/png", "AAAA")).toBe(1600);
  expect(estimateMediaTokens("application/pdf", btoa("/Type /Pages /Type /Page /Type/Page"))).toBe(4600);
});

it("counts the pages that a PDF lists in compressed streams", () => {
  const objects = deflateSync("<< /Type /Page >>".repeat(15)).toString("latin1");
  const stream = `<< /Type /ObjStm /N 15 /Filter /FlateDecode >>\nstream\r\n${objects}\nendstream\n`;
  expect(estimateMediaTokens("application/pdf", btoa(stream + stream))).toBe(30 * 2300);
});
