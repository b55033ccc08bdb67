import { dirname, resolve, sep } from "node:path";
import type { Message } from "@magic-context/core";
import { InputError } from "@magic-context/core/display";
import { hostConfigDir } from "@magic-context/core/settings";
import {
  type Meta,
  readTranscript,
  type TranscriptFile,
  transcriptFiles,
  transcriptFolders,
  transcriptsIn,
} from "../../../codex/src/transcripts.ts";
import { blocksOf } from "../../../codex/src/wire/blocks.ts";
import { folderIn, isCompaction, isSetting, summaryIn } from "../../../codex/src/wire/context.ts";
import { dialect } from "../../../codex/src/wire/dialect.ts";
import { recordedAt } from "../../../codex/src/wire/items.ts";
import { filesAt, formatOf } from "./files.ts";
import { attempt, contentsOf, hostSummary, type PastSession, type Reading } from "./past-session.ts";
import type { HostFiles } from "./sessions.ts";

const usualFolders = (): string[] => transcriptFolders(hostConfigDir("codex"));

function parentOf({ parent_thread_id, source }: Meta): string | undefined {
  return parent_thread_id ?? Object(source).subagent?.thread_spawn?.parent_thread_id;
}

/** Codex itself writes the prompts of a review, of a command's check and of its own memories. */
const isSideThread = ({ source }: Meta): boolean =>
  typeof source === "object" && !Object(source).subagent?.thread_spawn;

/** `files` are where a fork's or an undo's beginning is looked for. */
export function readCodexSession(
  file: string,
  files: readonly TranscriptFile[] = transcriptsIn([...usualFolders(), dirname(file)]),
): PastSession {
  const { format, complaint } = formatOf(file);
  if (complaint && format !== "codex" && format !== "gzip") throw new InputError(complaint);
  const { meta, items, gaps } = readTranscript(file, files);
  const placed: [at: number, reading: Reading][] = gaps.map(({ at, problem }) => [at, { messages: [], problem }]);
  for (const [at, item] of items.entries()) {
    const summary = (): Message[] => hostSummary(summaryIn(item), recordedAt.get(item) ?? 0);
    if (isCompaction(item)) placed.push([at, { messages: summary() }]);
  }
  for (const block of blocksOf(items)) {
    placed.push([block.start, attempt(`item ${block.start + 1}`, () => ({ messages: dialect.read(block) }))]);
  }
  const readings = placed.sort(([a], [b]) => a - b).map(([, reading]) => reading);
  return {
    id: meta.id,
    parentId: parentOf(meta),
    directory: meta.cwd ?? folderIn(items.filter(isSetting)),
    createdAt: Date.parse(meta.timestamp ?? ""),
    ...contentsOf(isSideThread(meta) ? [] : readings, recordedAt.get(items.at(-1) ?? {})),
  };
}

export const codexFiles: HostFiles = {
  host: "codex",
  isUsual: (file) => usualFolders().some((folder) => file.startsWith(folder + sep)),
  list(paths) {
    const usual = transcriptsIn(usualFolders());
    if (paths.length === 0 && usual.length === 0) {
      throw new InputError(`Found none of Codex's transcripts in ${hostConfigDir("codex")}. Give their path.`);
    }
    const names =
      paths.length > 0
        ? filesAt(paths, /\.jsonl(?:\.zst|\.gz)?$/i, "Codex's transcripts")
        : usual.map(({ path }) => path);
    const named = transcriptFiles(names);
    const beside = transcriptsIn(paths.filter((path) => names.includes(path)).map(dirname));
    const files = [...named, ...beside, ...usual];
    // An undo leaves the thread's older file behind.
    const current = new Map(named.map(({ threadId, path }) => [threadId, path]));
    const outdated = new Set(named.flatMap(({ threadId, path }) => (current.get(threadId) === path ? [] : path)));
    return names
      .filter((name) => !outdated.has(name))
      .map((name) => ({ name, file: resolve(name), read: () => readCodexSession(name, files) }));
  },
};
