import type { Settings } from "../config/schema.ts";
import { maintainDocs } from "./dreamer/docs.ts";
import { reviewProfile } from "./dreamer/profile.ts";
import type { DreamTask } from "./dreamer/run.ts";
import { consolidate, improve } from "./dreamer/tidy.ts";
import { archiveStale, verify } from "./dreamer/verify.ts";
import { pinFiles } from "./key-files/copies.ts";
import { checkNotes } from "./notes/checking.ts";

/** Tasks that shrink the memory come first, so that the costly ones have less to read. */
export function dreamTasks({ dreamer, memory }: Settings): DreamTask[] {
  const chosen = (task: (typeof dreamer.tasks)[number]): boolean => dreamer.tasks.includes(task);
  const tasks = [
    ["key-files", pinFiles, dreamer.pin_key_files.enabled],
    ["archive-stale", archiveStale, memory.enabled && chosen("archive-stale")],
    ["consolidate", consolidate, memory.enabled && chosen("consolidate")],
    ["verify", verify, memory.enabled && chosen("verify")],
    ["improve", improve, memory.enabled && chosen("improve")],
    ["profile", reviewProfile, memory.enabled && dreamer.user_memories.enabled],
    ["smart-notes", checkNotes, true],
    ["maintain-docs", maintainDocs, chosen("maintain-docs")],
  ] as const;
  return tasks.flatMap(([name, work, isOn]) => (isOn ? [[name, work]] : []));
}
