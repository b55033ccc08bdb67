import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { storePath, userConfigPath } from "@magic-context/core/settings";
import { openDatabase } from "@magic-context/core/store";
import { afterEach, beforeEach, expect, it } from "vitest";
import { writeFile } from "../../testkit/src/hosts/base.ts";

let [home, project] = ["", ""];
const git = (...args) =>
  execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], {
    cwd: project,
    encoding: "utf8",
  }).trim();

function cli(...args) {
  const env = { PATH: process.env.PATH, HOME: home };
  const { status, stdout, stderr } = spawnSync(process.execPath, [join(import.meta.dirname, "index.ts"), ...args], {
    cwd: project,
    env,
    encoding: "utf8",
  });
  return status === 0 ? stdout.trim() : `failed: ${stderr}`;
}

beforeEach(() => {
  home = realpathSync(mkdtempSync(join(tmpdir(), "magic-context-")));
  project = join(home, "project");
  mkdirSync(project);
  git("init", "-q", "-b", "main");
  git("commit", "-q", "--allow-empty", "-m", "Start");
  writeFile(userConfigPath({ HOME: home }), { embedding: { provider: "off" } });
});
afterEach(() => rmSync(home, { recursive: true }));

it("adds, edits, deletes and undoes", () => {
  expect(cli("memory", "add", "The port", "is 80.", "--category", "config values")).toBe("Saved as #1.");
  cli("memory", "edit", "1", "The port is 81.");
  expect(cli("memory", "delete", "1", "2")).toMatch(/^failed: .*no memory 2/);
  cli("memory", "delete", "#1");
  expect(cli("memory", "undo")).toBe("1 memory put back.");
  expect(cli("memory", "log")).toContain("delete\t#1\t(undone) The port is 81.");
  expect(cli("memory", "list")).toMatch(/^CONFIG_VALUES\n#1 The port is 81. \(user, [\d-]+\)$/);
});

it("keeps a rule's label through a file, until it is confirmed", () => {
  writeFileSync(join(project, "memory.md"), "## PROJECT_RULES\n- (unconfirmed) Squash.\n");
  cli("memory", "import", "memory.md");
  expect(cli("memory", "edit", "1", "--category", "project rules")).toContain("only once you confirm it");
  expect(cli("memory", "export")).toContain("- (unconfirmed) Squash.");
  expect(cli("memory", "confirm", "1")).toBe("Confirmed #1.");
  expect(cli("memory", "list")).toMatch(/^PROJECT_RULES\n#1 Squash. \(import, [\d-]+\)$/);
});

it("keeps a file that git merges, and never overwrites what is not imported", () => {
  const file = join(project, "memory.md");
  const commitEdit = (from, to) => {
    writeFileSync(file, readFileSync(file, "utf8").replace(from, to));
    git("commit", "-qam", "Edit");
  };
  expect(cli("memory", "import", file)).toMatch(/^failed: .*memory.md does not exist/);
  writeFileSync(file, "\uFEFF## NAMING\r\n- Alpha.\r\n\r\n- Beta.\r\n");
  expect(cli("memory", "export", file)).toMatch(/^failed: .*import/);
  cli("memory", "import", file);
  cli("memory", "export", file);
  git("add", ".");
  git("commit", "-qm", "Share");
  git("branch", "theirs");
  commitEdit("Alpha.", "Alpha, edited.");
  git("switch", "-q", "theirs");
  commitEdit("- Beta.", "- Beta.\r\n\r\n- Gamma.");
  git("merge", "-q", "main", "--no-edit");
  expect(cli("memory", "import", file)).toBe("Added 2 memories, and archived 1.");
  const merged = readFileSync(file, "utf8");
  expect(cli("memory", "export", file)).toMatch(/^Wrote 3 memories/);
  expect(readFileSync(file, "utf8")).toBe(merged);
  expect(cli("memory", "export")).toMatch(/## NAMING\n\n- Alpha, edited.\n\n- Beta.\n\n- Gamma.$/);
});

it("imports the original's store once, and leaves it untouched", () => {
  const folder = join(home, ".local/share/cortexkit/magic-context");
  mkdirSync(folder, { recursive: true });
  const root = `git:${git("rev-parse", "HEAD")}`;
  git("remote", "add", "origin", "https://example.com/ours.git");
  const old = openDatabase(join(folder, "context.db"));
  old.exec(`PRAGMA journal_mode = WAL;
    CREATE TABLE memories (project_path, category, content, status, created_at, updated_at);
    INSERT INTO memories VALUES ('${root}', 'WORKFLOW_RULES', 'Rebase.', 'archived', 1, 1),
      ('${root}', 'WORKFLOW_RULES', 'Rebase.', 'permanent', 2, 2), ('${root}', 'NAMING', 'Old.', 'archived', 3, 3),
      ('${project}', 'ENVIRONMENT', 'Node 24.', 'active', 4, 4), ('dir:0123456789ab', 'NAMING', 'Lost.', 'active', 5, 5);
    CREATE TABLE user_memories (content, status);
    INSERT INTO user_memories VALUES ('Is brief.', 'active'), ('Was chatty.', 'dismissed');
    CREATE TABLE notes (type, status, content, project_path, surface_condition);
    INSERT INTO notes VALUES ('smart', 'pending', 'Upgrade', '${root}', 'v2 is out');
    CREATE TABLE compartments (session_id, sequence, start_message_id, end_message_id, title, content, p1, p2, p3, p4);
    INSERT INTO compartments VALUES ('past', 0, 'm0', 'm1', 'First', 'Flat.', NULL, NULL, NULL, NULL),
      ('past', 1, 'm2', 'm3', 'Second', '', 'Long.', 'Short.', 'Less.', 'word'),
      ('gone', 0, 'x', 'y', 'Third', 'Flat.', NULL, NULL, NULL, NULL);`);
  old.close();
  const lines = [0, 1, 2, 3].map((n) => {
    const message = {
      role: n % 2 ? "assistant" : "user",
      content: [{ type: "text", text: `Line ${n}` }],
      timestamp: 1000 + n,
    };
    return { type: "message", id: `m${n}`, parentId: n ? `m${n - 1}` : null, message };
  });
  const session = [{ type: "session", version: 3, id: "past", cwd: project }, ...lines];
  writeFile(join(home, ".pi/agent/sessions/p/past.jsonl"), session.map((line) => JSON.stringify(line)).join("\n"));
  const snapshot = () => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "base64")]);
  const before = snapshot();

  expect(cli("import", "--from", "magic-context")).toMatch(
    /^Imported 3 memories, 1 habit, 1 note and 2 compartments.\nLeft out 1 compartment.*\nLeft out 1 row/,
  );
  expect(cli("import", "--from", "magic-context")).toMatch(
    /^Imported 0 memories, 0 habits, 0 notes and 0 compartments/,
  );
  expect(snapshot()).toEqual(before);
  expect(cli("memory", "list")).toMatch(
    /^PROJECT_RULES\n#\d Rebase. \(import, .*\nCONFIG_VALUES\n#\d Node 24. \(import, .*$/,
  );
  const ours = openDatabase(storePath({ HOME: home }));
  expect(ours.all("SELECT kind, start_tag, end_tag, p2 FROM compartments").map(Object.values)).toEqual([
    ["flat", 1, 2, "Flat."],
    ["summary", 3, 4, "Short."],
  ]);
  ours.close();
  expect(cli("import", "--from", "magic-context", join(project, ".git/HEAD"))).toMatch(/^failed: .*cannot be read as/);
});
