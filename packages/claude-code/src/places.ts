// Where the host keeps its conversations, and what we call them.

import { join } from "node:path";
import { hostConfigDir, type SessionInfo } from "@magic-context/core";
import type { Place } from "./protocol.ts";

export const projectsFolder = (): string => join(hostConfigDir("claude-code"), "projects");

/** No transcript is named as `keptIn`: the host removes old ones by itself, and that is no deletion. */
export const infoOf = ({ sessionId, agentId }: Pick<Place, "sessionId" | "agentId">): SessionInfo =>
  agentId ? { id: `agent-${agentId}`, parentId: sessionId } : { id: sessionId };
