import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { catalogOf } from "../../../testkit/src/hosts/models.ts";
import { openCodeExport } from "../../../testkit/src/hosts/opencode-home.ts";
import { piSessionFile } from "../../../testkit/src/hosts/pi-home.ts";
import { generateSession } from "../../../testkit/src/sessions/generate.ts";
import { reportReplay } from "./report.ts";

const folder = mkdtempSync(join(tmpdir(), "magic-context-"));
const home = mkdtempSync(join(folder, "home-"));
const { turns } = generateSession({ shape: "edit-loop", tokens: 150_000 });
const piText = (count = turns.length) => piSessionFile(turns.slice(0, count), "/project", catalogOf({}), 1.7e12).text;

function file(name: string, content: string | Buffer) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}
const replayed = async (path: string, window = 200_000) => JSON.parse(await reportReplay(path, { window, json: true }));

beforeAll(() => {
  for (const name of ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"]) vi.stubEnv(name, home);
});
afterAll(() => {
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

it("finds a long session cheaper, whichever host recorded it, and writes nothing", async () => {
  const fromPi = await replayed(file("pi.jsonl.gz", gzipSync(piText())));
  const exported = JSON.stringify(openCodeExport(turns, "/project", catalogOf({}), 1.7e12));
  const fromOpenCode = await replayed(file("export.json", exported));

  expect(fromPi.with.requests).toHaveLength(turns.flatMap(({ steps }) => steps).length);
  expect(fromPi.summaryCalls).toBeGreaterThan(0);
  expect(fromPi.with.cost).toBeLessThan(0.8 * fromPi.without.cost);
  expect(fromOpenCode.without.cost / fromPi.without.cost).toBeCloseTo(1, 1);
  expect(readdirSync(home)).toEqual([]);
  expect(Date.now()).toBeGreaterThan(1.75e12);
});

it("keeps both prompts inside a small window", async () => {
  const small = await replayed(file("pi.jsonl", piText()), 40_000);
  for (const { tokens } of [...small.with.requests, ...small.without.requests]) expect(tokens).toBeLessThan(40_000);
});

it("bills the whole prompt again on both sides after a pause", async () => {
  const lines = piText(1)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  lines.at(-1).message.timestamp += 3_600_000;
  const paused = await replayed(file("paused.jsonl", lines.map((line) => JSON.stringify(line)).join("\n")));
  for (const { requests } of [paused.with, paused.without]) {
    expect(requests.at(-1).cost).toBeCloseTo(1.25 * requests.at(-1).tokens, -1);
    expect(requests.at(-2).cost).toBeLessThan(0.6 * requests.at(-2).tokens);
  }
});

it("says why something cannot be replayed", async () => {
  await expect(replayed(folder)).rejects.toThrow("neither a file nor");
  await expect(replayed("ses_missing")).rejects.toThrow("no database");
  await expect(replayed(file("empty.jsonl", ""))).rejects.toThrow("it is empty");
  await expect(replayed(file("header.jsonl", piText(0)))).rejects.toThrow("no reply");
});
