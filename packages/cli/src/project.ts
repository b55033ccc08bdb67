import type { Command } from "commander";

const HERE = ["--project <dir>", "the folder to act on (default: the current one)"] as const;

export function projectCommand(program: Command): void {
  const project = program
    .command("project")
    .description("List projects, join or part them, or move sessions between them");
  project
    .command("list")
    .description("List the projects with their folders, or the sessions of one")
    .argument("[project]", "its id, name or folder")
    .option("--json", "print them as JSON")
    .action(async (name, { json }) => (await import("./project-actions.ts")).list(name, json));
  project
    .command("join")
    .description("Make another project and this folder's one, with the memories, notes and sessions of both")
    .argument("<project>", "its id, name or folder, which may be gone")
    .option(...HERE)
    .action(async (name, { project: folder }) => (await import("./project-actions.ts")).join(name, folder));
  project
    .command("leave")
    .description("Undo a join: this folder and its clones become a project again, with what was learnt in them")
    .option(...HERE)
    .action(async ({ project: folder }) => (await import("./project-actions.ts")).leave(folder));
  project
    .command("move")
    .description("Bring sessions into this folder's project, with the memories and notes that came from them")
    .argument("<sessions...>", "their ids, or the handles that `project list PROJECT` and search show")
    .option(...HERE)
    .action(async (handles, { project: folder }) => (await import("./project-actions.ts")).move(handles, folder));
}
