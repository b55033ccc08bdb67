import type { Command } from "commander";

async function forget(handle: string, options: { project?: string }): Promise<void> {
  const { deleteSession, findSession } = await import("@magic-context/core/store/sessions");
  const { withWorkspace } = await import("./workspace.ts");
  await withWorkspace(async ({ store, project }) => {
    const { id, name } = await project(options.project);
    const session = findSession(store.db, id, handle);
    if (!session) throw new Error(`${name} has no session "${handle}". Give its id, or the handle that search shows.`);
    await store.write((db) => deleteSession(db, session.id));
    console.log(`Deleted the archive of session ${session.id}. The host's own copy is untouched.`);
  });
}

export function forgetCommand(program: Command): void {
  program
    .command("forget")
    .description("Delete a session's archive and summaries, for a host that does not report deletions")
    .argument("<session>", "its id, or the handle that search shows")
    .option("--project <dir>", "the project's folder (default: the current one)")
    .action(forget);
}
