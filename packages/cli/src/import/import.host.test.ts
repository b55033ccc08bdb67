import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { play, Stage, turnsOf, word } from "@magic-context/testkit/contract/stage";
import { buildPlugin } from "@magic-context/testkit/contract/suite";
import { expect, it } from "vitest";

it.each([
  ["opencode", ["export", "--pure"]],
  ["opencode2", ["session", "export", "--standalone"]],
])(
  "changes nothing of a session that ran in %s, from its database or its sanitised export",
  async (name, exporting) => {
    buildPlugin(name);
    await new Stage(name).alone({}, async (rig) => {
      await play(rig, turnsOf("live", 2));
      await rig.host.stop();
      const { command, env, cwd } = rig.host.launch("print");
      const run = (program, ...args) => execFileSync(program, args, { env, cwd, encoding: "utf8", stdio: "pipe" });
      const magicContext = (...args) => run(process.execPath, join(import.meta.dirname, "../index.ts"), ...args);

      const sanitised = run(command, ...exporting, rig.host.sessionId, "--sanitize");
      expect(sanitised).toContain("[redacted:");
      const file = join(rig.host.home, "export.json");
      writeFileSync(file, sanitised);
      for (const paths of [[], [file]]) {
        expect(magicContext("import", "--from", "opencode", ...paths)).toBe(
          "Imported 0 entries from 0 sessions. 1 session had nothing new.\n",
        );
      }
      expect(magicContext("search", word("live", "said", 2))).toContain("computes its values");
    });
  },
);
