import type { Message } from "../conversation/message.ts";
import type { Session } from "./session.ts";

/** A host's newest messages, oldest first. */
export interface Page {
  messages: readonly Message[];
  /** It starts at the session's first message. */
  whole: boolean;
}

/**
 * Tells a session what has happened since its last request: a turn's last reply, an undo, a redo. Each of `pages`
 * reaches further back, and they are read only until one overlaps the session's history.
 */
export async function catchUp(session: Session, pages: AsyncIterable<Page>): Promise<void> {
  const { requests } = session.view.state;
  for await (const { messages, whole } of pages) {
    // A request that came while the page was read had a newer list. This one could bring undone turns back.
    if (session.view.state.requests !== requests || session.observe(messages, { whole })) return;
  }
}
