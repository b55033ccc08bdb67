import { InputError } from "@magic-context/core/display";
import { deleteSession, readSession, sessionHandle, sessionIdsOf, tidyStore } from "@magic-context/core/store";
import { withWorkspace } from "./workspace.ts";

export const forget = (handle: string, folder?: string): Promise<void> =>
  withWorkspace(async ({ store, project }) => {
    const { id: projectId, name } = await project(folder);
    // A whole id needs no project, whose folder may be gone or may never have existed.
    const [id, ...others] = readSession(store.db, handle)
      ? [handle]
      : sessionIdsOf(store.db, projectId).filter((id) => sessionHandle(id) === handle);
    if (!id)
      throw new InputError(`${name} has no session "${handle}". Give the handle that search shows, or a whole id.`);
    if (others.length > 0)
      throw new InputError(`Give a whole id, since that handle fits ${[id, ...others].join(", ")}.`);
    await store.write((db) => deleteSession(db, id));
    await tidyStore(store);
    console.log(`Deleted the archive of session ${id}. Memories that came from it stay.`);
    console.log("Delete it in the host too: it is archived again if you go on with it or import it.");
  });
