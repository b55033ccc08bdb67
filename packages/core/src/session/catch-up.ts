import type { Message } from "../conversation/message.ts";
import type { Session } from "./session.ts";

/** A host's newest messages, oldest first. */
export interface Page {
  messages: readonly Message[];
  /** It starts at the session's first message. */
  whole: boolean;
}

/**
 * Shows a session what no request does: a turn's last reply, an undo, a redo. `pages` reach ever further back, and
 * are read only until one meets what the session holds.
 */
export async function catchUp(session: Session, pages: AsyncIterable<Page>): Promise<void> {
  const { requests } = session.view.state;
  for await (const { messages, whole } of pages) {
    // A request that came while the page was read had a newer list. This one could bring undone turns back.
    if (session.view.state.requests !== requests || session.observe(messages, { whole })) return;
  }
}
