import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, it } from "vitest";
import { withRig } from "../../../../testkit/src/index.ts";
import { settingsSchema } from "../../config/schema.ts";
import { checkEmbedding } from "../../embedding/embedder.ts";

const PACKAGES = join(import.meta.dirname, "../../../..");
const cache = mkdtempSync(join(tmpdir(), "magic-context-cache-"));
const env = { ...process.env, XDG_CACHE_HOME: cache };
const { embedding } = settingsSchema.parse({});

const PAST = [
  ["Customers say that invoices arrive twice.", "The mailer retried after a timeout."],
  ["Rename the sidebar component.", "It is now NavigationPanel."],
  ["Upgrade the compiler.", "Done, version 7."],
].map(([user = "", text = ""]) => ({ user, steps: [{ text }] }));

beforeAll(async () =>
  expect(await checkEmbedding(embedding, env)).toEqual({ ok: true, text: expect.stringContaining("384") }),
);
afterAll(() => rmSync(cache, { recursive: true }));

it("names the remedy when the model cannot be loaded", async () => {
  expect(await checkEmbedding({ ...embedding, model: cache }, env)).toEqual({
    ok: false,
    text: expect.stringContaining("doctor --force"),
  });
});

it.each([
  ["pi", "pi", "pi"],
  ["opencode", "plugin", "opencode"],
  ["opencode2", "plugin", "opencode"],
] as const)("imports what %s saved, and finds it by meaning from inside the host", (name, folder, from) =>
  withRig(
    {
      host: name,
      plugin: join(PACKAGES, folder),
      history: PAST,
      settings: { embedding },
      env: { XDG_CACHE_HOME: cache },
    },
    async (rig) => {
      const { env: hostEnv, cwd } = rig.host.launch("print");
      const importAll = async () =>
        (
          await promisify(execFile)(process.execPath, [join(PACKAGES, "cli/dist/index.js"), "import", "--from", from], {
            env: hostEnv,
            cwd,
          })
        ).stdout;
      const past = rig.host.sessionId;
      expect(await importAll()).toMatch(/Imported 6 entries|1 session had nothing new/);
      await rig.host.newSession();
      expect(await rig.callTool("ctx_search", { query: "duplicate billing emails", limit: 2 })).toContain(
        "invoices arrive twice",
      );
      await rig.host.switchSession(past);
      expect(JSON.stringify((await rig.say("And now?", ["Nothing."])).request)).toContain("§7§ And now?");
      await rig.host.stop();
      expect(await importAll()).toBe("Imported 0 entries from 0 sessions. 2 sessions had nothing new.\n");
    },
  ),
);
