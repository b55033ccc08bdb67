import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { productFor } from "../hosts/products.ts";
import { filler } from "../provider/historian.ts";
import { serveRelay } from "./serve.ts";
import { sendCommand } from "./socket.ts";

it("lets a reader outside play the agent and the historian, with the host's real tools", async () => {
  const folder = mkdtempSync(join(tmpdir(), "relay-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const project = join(folder, "project");
  const { promise: ready, resolve: onReady } = Promise.withResolvers<string>();
  const options = { ...productFor("pi"), folder, project, onReady, windowTokens: 32_000, provider: { heartbeatMs: 5 } };
  const served = serveRelay({ ...options, historian: "relay" });
  const command = await ready;
  const run = async (name: string, input?: string) => (await sendCommand(folder, name, input)).text;
  const bash = (command: string, text = "") =>
    run("reply", JSON.stringify({ text, calls: [{ name: "bash", args: { command } }] }));

  expect(await run("say", "Make a note")).toMatch(/━━ tool bash.*━━ system.*Make a note/s);
  expect(await run("reply", "{text: oops}")).toContain("The reply is not JSON");
  expect(await run("reply", '{"calls": [{"name": "sh"}]}')).toMatch(/the tools are: .*bash/);
  const second = await bash("echo kiwi | tee note.txt");
  expect(second.trim().split("\n").slice(1)).toEqual(["━━ result of bash", expect.stringContaining("kiwi")]);
  expect(readFileSync(join(project, "note.txt"), "utf8")).toBe("kiwi\n");

  const steps: string[] = [];
  for (let i = 1; i <= 30; i++) steps.push(await bash(`seq ${i}000 ${i}300`, filler(600, i)));
  const folded = steps.find((step) => step.includes("FOLD"));
  expect(folded).toMatch(/━━ system.*Make a note/s);
  expect(folded).not.toContain("━━ tool bash");
  const fold = readdirSync(join(folder, "requests")).find((name) => name.endsWith("-agent-fold.txt"));
  expect(readFileSync(join(folder, `requests/${fold}`), "utf8")).toMatch(/━━ tool bash.*Make a note/s);

  expect(await run("background")).toContain("<transcript");
  expect(await run("answer", "No summary.")).toContain("Sent.");
  expect(await run("reply", '{"text": "Done."}')).toContain("It is the user's turn.");
  await run("stop");
  await served;
  expect(spawnSync(command, ["next"], { encoding: "utf8" }).stderr).toContain("No relay answers");
});
