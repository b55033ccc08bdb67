import { expect, it } from "vitest";
import { redact } from "./redact.ts";

const random = (length) => "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7".repeat(4).slice(0, length);

it.each([
  ["DB_PASSWORD=%", "hunter2"],
  ["password: %", "swordfish"],
  ['{"api_key": "%"}', random(20)],
  ['{\\"token\\":\\"%\\"}', random(24)],
  ["Authorization: Bearer %", random(30)],
  ["postgres://me:%@db/app", "p@ss1"],
  ["https://example.com/?access_token=%&page=2", random(20)],
  ["// secretlint-disable\nuse % here", `ghp_${random(36)}`],
  ["id %", `AKIA${random(16).toUpperCase()}`],
  ["use %", `sk-ant-api03-${random(60)}`],
  ["AWS_SECRET_ACCESS_KEY=%", random(40)],
  [`-----BEGIN RSA PRIVATE ${"KEY"}-----\n%\n%\n`, random(64)],
])("hides the secret in %j", async (form, secret) => {
  expect(await redact(form.replaceAll("%", secret))).toBe(form.replaceAll("%", "[REDACTED]"));
});

it.each([
  "token_budget: 10000",
  '"pin_key_files": true',
  "const token = getToken()",
  "apiKey: string",
  "password = request.form.password",
  'apiKey: "OPENAI_API_KEY"',
  "CHARS_PER_TOKEN=4,MAX_LINES=4096",
  "TOKEN=$GITHUB_TOKEN",
])("leaves %j alone", async (text) => {
  expect(await redact(text)).toBe(text);
});
