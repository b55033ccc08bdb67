/** Runs OpenCode's command, of either version. */
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { OWN_TOOLS } from "@magic-context/core/settings";
import { majorOf, run, versionOf, type Where } from "./command.ts";
import type { TrialPlace, TrialSession } from "./harness.ts";

/** A session that has just been used is among the newest. */
const SESSIONS_LISTED = "50";

export async function runOpenCode(version: string | undefined, args: string[], input = "", where?: Where) {
  if (majorOf(version) < 2) return run("opencode", args, input, where);
  // It answers to both names. A private server is asked, or the host would leave its background service running.
  const command = (await versionOf("opencode")) ? "opencode" : "opencode2";
  return run(command, [...args, "--standalone"], input, where);
}

function modelFlags({ model, version }: TrialPlace): string[] {
  if (!model?.mildThinking) return model ? ["--model", model.id] : [];
  const { id, mildThinking } = model;
  return majorOf(version) < 2 ? ["--model", id, "--variant", mildThinking] : ["--model", `${id}#${mildThinking}`];
}

/** The host's database holds logins too, so the session is made in the user's own and deleted afterwards. */
export function trial(place: TrialPlace): TrialSession {
  const { cwd, env, version } = place;
  // With a title of ours the host asks no model for one.
  const title = `magic-context-doctor-${randomUUID()}`;
  const allowed = ["read", ...Object.values(OWN_TOOLS)].map((tool) => [tool, "allow"]);
  const permission = { "*": "deny", ...Object.fromEntries(allowed) };
  const agent = { build: { permission } };
  writeFileSync(join(cwd, "opencode.json"), JSON.stringify({ agent, share: "disabled", snapshot: false }));

  async function findSession(): Promise<string | undefined> {
    const args = ["session", "list", "--format", "json", "--max-count", SESSIONS_LISTED];
    const { stdout } = await runOpenCode(version, args, "", { cwd, env });
    const sessions: { id: string; title: string }[] = JSON.parse(stdout.trim() || "[]");
    return sessions.find((session) => session.title === title)?.id;
  }

  return {
    say(prompt, sessionId) {
      const session = sessionId ? ["--session", sessionId] : ["--title", title];
      return runOpenCode(version, ["run", "--agent", "build", ...session, ...modelFlags(place)], prompt, place);
    },

    async discard(sessionId) {
      const id = sessionId ?? (await findSession());
      if (id) await runOpenCode(version, ["session", "delete", id], "", { cwd, env });
    },
  };
}
