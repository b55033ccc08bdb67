import type { Command } from "commander";

async function forget(handle: string, options: { project?: string }): Promise<void> {
  const { deleteSession, findSession, readSession } = await import("@magic-context/core/store/sessions");
  const { tidyStore } = await import("@magic-context/core/store/tidy");
  const { withWorkspace } = await import("./workspace.ts");
  await withWorkspace(async ({ store, project }) => {
    const { id, name } = await project(options.project);
    // A whole id needs no project, whose folder may be gone or may never have existed.
    const session = readSession(store.db, handle) ?? findSession(store.db, id, handle);
    if (!session) {
      throw new Error(
        `${name} has no session "${handle}". Give the handle that search shows, or any session's whole id.`,
      );
    }
    await store.write((db) => deleteSession(db, session.id));
    await tidyStore(store);
    console.log(`Deleted the archive of session ${session.id}. Memories that came from it stay.`);
    console.log("Delete it in the host too: it is archived again if you go on with it or import it.");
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
