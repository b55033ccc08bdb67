import { lintSource } from "@secretlint/core";
import { creator } from "@secretlint/secretlint-rule-preset-recommend";
import { describe, expect, it } from "vitest";
import { Random } from "../../../testkit/src/sessions/random.ts";
import { REDACTED } from "./mark.ts";
import { redact } from "./redact.ts";

const LETTERS = "abcdefghijklmnopqrstuvwxyz";
const CAPITALS = LETTERS.toUpperCase();
const ALPHANUMERIC = `${LETTERS}${CAPITALS}0123456789`;
const BASE64 = `${ALPHANUMERIC}+/`;
const ALPHABETS = {
  hex: "0123456789abcdef",
  letters: LETTERS + CAPITALS,
  alphanumeric: ALPHANUMERIC,
  base64: BASE64,
  symbols: `${ALPHANUMERIC}!@#$%^&*`,
  printable: `${ALPHANUMERIC}!"#$%&'()*+,-./:;<=>?@[\\]^_\`{|}~`,
  accented: `${ALPHANUMERIC}äöüßéñжяλ密码!?`,
};
const SAMPLES = Number(process.env.SAMPLES ?? 25);

const drawer = (seed) => {
  const random = new Random(seed);
  return (alphabet, length) => Array.from({ length }, () => random.pick([...alphabet])).join("");
};
const fill = (form, secret) => form.replaceAll("§", () => secret);

const asIs = (secret) => secret;
const inJson = (secret) => JSON.stringify(secret).slice(1, -1);
const inYaml = (secret) => secret.replaceAll("'", "''");
const inXml = (secret) => secret.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const inCsv = (secret) => (/[,"]/.test(secret) ? `"${secret.replaceAll('"', '""')}"` : secret);

/** Each form, and how a value is escaped in it. */
const FORMS = [
  ["password: §"],
  ["db:\n  password: §\n  port: 5432"],
  ["12:     - smtp_pass: § # rotated"],
  ["config/app.yml:7:  client_secret: §\r\n"],
  ["+  api_key: §"],
  ["password: '§'", inYaml],
  ["password: |\n  §\n  §\nport: 1"],
  ["- name: DB_PASSWORD\n  value: §\n"],
  ["DB_PASSWORD=§"],
  ["export SERVICE_TOKEN=§\nPORT=1"],
  ["docker run -e MYSQL_ROOT_PASSWORD=§ mysql"],
  ["spring.datasource.password=§"],
  ["[db]\npassword = §\n"],
  ['{\n  "password": "§",\n  "port": 1\n}', inJson],
  ['{"user":"me","secret":"§","port":1}', inJson],
  ['const password = "§";', inJson],
  ["<password>§</password>", inXml],
  ["deploy --password § --force"],
  ["deploy --password=§ --force"],
  ["Your new password: §"],
  ["postgres://me:§@db/app"],
  ["db.example.com:5432:app:me:§"],
  ["*:*:*:postgres:§\n"],
  ["User name,Password,Console sign-in URL\nme,§,https://example.com", inCsv],
  ['{\n  "Name": "/app/db",\n  "Type": "SecureString",\n  "Value": §,\n  "Version": 1\n}', JSON.stringify],
  ["PARAMETER\t/app/db\tSecureString\t§\t1"],
  ["aws ssm put-parameter --name db --value § --type SecureString"],
  ["apiVersion: v1\ndata:\n  dsn: §\n  other: §\nkind: Secret\nmetadata:\n  name: app"],
  ["1: kind: Secret\n2: stringData:\n3:   config: |\n4:     §\n5: type: Opaque"],
];

describe.each(Object.entries(ALPHABETS))("a labelled value of %s characters", (name, alphabet) => {
  it("goes whole, and takes nothing with it", () => {
    const draw = drawer(name.length);
    const secrets = Array.from({ length: SAMPLES }, (_, index) => draw(alphabet, 16 + 4 * (index % 5)));
    const wrong = FORMS.flatMap(([form, escaped = asIs]) =>
      secrets.map((secret) => fill(form, escaped(secret))).filter((text) => redact(text) !== fill(form, REDACTED)),
    );
    expect(wrong).toEqual([]);
  });
});

describe("a private key", () => {
  const draw = drawer(1);
  const rows = [...Array.from({ length: 5 }, () => draw(BASE64, 64)), draw(BASE64, 12)];
  const lines = [`-----BEGIN PRIVATE ${"KEY"}-----`, ...rows, `-----END PRIVATE ${"KEY"}-----`];
  const margins = ["", "deploy/server.txt-", "deploy/server.txt-12-", "    12\t", "+", "web-1  | "];

  it.each(margins)("is hidden in any three lines or more, behind %j", (margin) => {
    for (let start = 0; start < lines.length; start++) {
      for (let end = start + 3; end <= lines.length; end++) {
        const shown = lines.slice(start, end).map((line) => margin + line);
        const redacted = redact(shown.join("\n"));
        expect(redacted.split("\n")).toHaveLength(shown.length);
        // Without the line after it, a short last row is a word like any other.
        const hidden = end === lines.length ? rows : rows.slice(0, -1);
        expect(hidden.filter((row) => redacted.includes(row.slice(2, 10)))).toEqual([]);
      }
    }
  });

  it("is told from a certificate", () => {
    const certificate = lines.join("\n").replaceAll("PRIVATE KEY", "CERTIFICATE");
    expect(redact(certificate)).toBe(certificate);
  });
});

it("leaves nothing that secretlint knows for a secret", async () => {
  const draw = drawer(2);
  const config = { rules: [{ id: "recommended", rule: creator }] };
  const findings = async (content) =>
    (await lintSource({ source: { content, filePath: "out.txt", contentType: "text" }, options: { config } })).messages;
  const samples = () => [
    `AWS_SECRET_ACCESS_KEY=${draw(ALPHANUMERIC, 40)}`,
    `ghp_${draw(ALPHANUMERIC, 36)}`,
    `npm_${draw(ALPHANUMERIC, 36)}`,
    `xoxb-${draw("123456789", 12)}-${draw("123456789", 12)}-${draw(ALPHANUMERIC, 24)}`,
    `shpat_${draw(ALPHABETS.hex, 32)}`,
    `lin_api_${draw(ALPHANUMERIC, 40)}`,
    `sk-ant-api03-${draw(ALPHANUMERIC, 93)}AA`,
    `https://me:${draw(ALPHANUMERIC, 16)}@example.com/`,
    `postgres://me:${draw(ALPHANUMERIC, 16)}@db.internal:5432/app`,
    `mongodb://me:${draw(ALPHANUMERIC, 16)}@db.internal:27017/app`,
  ];
  for (const text of [...samples(), ...samples(), ...samples()]) {
    expect(await findings(text), text).not.toEqual([]);
    // It takes any password in an address for real, our mark too.
    expect(await findings(redact(text).replaceAll(REDACTED, "")), text).toEqual([]);
  }
});
