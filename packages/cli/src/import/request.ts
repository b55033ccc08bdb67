import type { Project } from "@magic-context/core/store";
import type { Workspace } from "../workspace.ts";

export interface ImportRequest {
  workspace: Workspace;
  /** Empty when the source is to find its own files. */
  paths: string[];
  /** From `--project`. */
  project: Project | undefined;
}

export interface ImportOutcome {
  summary: string;
  /** The projects that it read for, which are then embedded. */
  projectIds: Iterable<string>;
  /** What could not be read, each with its cause. They make the command fail, once the rest is in. */
  problems?: string[];
}
