import { expect, it } from "vitest";
import { bugReport } from "./report.ts";

const line = (level, text) => `2026-03-14T09:00:00.000Z ${level} [7] ${text}`;
const report = (more) =>
  bugReport({
    system: "",
    findings: [],
    settings: {},
    log: [],
    secrets: [],
    home: "/home/mira",
    names: ["mira"],
    ...more,
  });

it("fits an issue, with the last 20 errors ahead of the newest of the log", async () => {
  const errors = Array.from({ length: 25 }, (_, index) => line("ERROR", `fault ${index}: ${"界".repeat(3000)}`));
  const steps = Array.from({ length: 9000 }, (_, index) => line("INFO", `шаг ${index}.`));
  const text = await report({ log: [...errors, ...steps], findings: Array(999).fill("warning of some length") });
  expect(Buffer.byteLength(text)).toBeLessThan(64_000);
  expect(text.match(/fault \d+/g)).toEqual(errors.slice(5).map((error) => /fault \d+/.exec(error)[0]));
  const [, dropped, first] = /\[… (\d+) older lines dropped to fit …\]\n.*шаг (\d+)/.exec(text);
  expect(Number(dropped)).toBe(Number(first) + 25);
  expect(text.indexOf("fault 24")).toBeLessThan(text.indexOf("older lines dropped"));
  expect(text).toContain("шаг 8999.");
});

it("hides keys, homes, names and quoted conversation, and keeps harmless settings", async () => {
  const dreamer = { pin_key_files: { enabled: true, token_budget: 9000 } };
  const text = await report({
    secrets: ["plainword"],
    settings: {
      "/home/mira/a.jsonc": {
        dreamer,
        embedding: { api_key: "abc", endpoint: "https://u:hunter22@h/v1?k=opensesame" },
      },
      "C:\\Users\\Mira\\b.jsonc": { embedding: { api_key: "{env:MY_KEY}" } },
    },
    findings: ['warning "historian.modle" is not a setting. mira@example.org'],
    log: [
      line("WARN", "the server refused plainword from mira at /Users/other/x"),
      line("ERROR", 'parsing failed: Unexpected token, "the merger is on Friday" is not valid JSON'),
      line("WARN", 'historian: 400 {"messages":[{"content":"layoffs"}]}'),
    ],
  });
  expect(text).not.toMatch(/mira|plainword|abc|hunter22|opensesame|other\/x|example\.org|merger|layoffs/i);
  for (const kept of ["pin_key_files", '"token_budget": 9000', "{env:MY_KEY}", "~/a.jsonc", '"historian.modle"'])
    expect(text).toContain(kept);
});

it("hides a key in the path of an address", async () => {
  const embedding = { endpoint: "https://example.com/v1/k8Jd02mfLq91xZp47RtYw3Nb/openai" };
  expect(await report({ settings: { file: { embedding } } })).toContain("https://example.com/v1/[§REDACTED§]/openai");
});
