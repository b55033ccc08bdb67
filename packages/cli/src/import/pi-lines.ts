// The lines of a Pi session file. Each names its parent, so one that is torn would cut off all that came before it.
import type { messagesByEntry } from "../../../pi/src/branch.ts";

export type PiEntry = Parameters<typeof messagesByEntry>[0][number];

export interface Line {
  /** From 1. */
  number: number;
  id?: string;
  parentId?: string | null;
  /** Undefined if it is torn. */
  entry?: PiEntry;
  /** It stands for the parent of the line with this number, which the file lacks. */
  isGone?: boolean;
}

/** After a crash, Pi writes its next entry straight behind the torn one. */
const ENTRY_START = /(?=\{"type":"\w+","id":"[^"]*","parentId":)/;

function parsed(text: string): PiEntry | undefined {
  try {
    const value = JSON.parse(text);
    return typeof value?.type === "string" ? value : undefined;
  } catch {
    return undefined;
  }
}

function lineOf(text: string, number: number): Line {
  const entry = parsed(text);
  if (entry) return { number, id: entry.id, parentId: entry.parentId, entry };
  const [, id, parentId] = /"id":\s*"([^"]+)",\s*"parentId":\s*"([^"]+)"/.exec(text) ?? [];
  return { number, id, parentId };
}

/** A session can outgrow the longest string, so this takes bytes. */
export function parseLines(bytes: Buffer): Line[] {
  const lines: Line[] = [];
  const decoder = new TextDecoder();
  for (let start = 0, end = 0, number = 1; start < bytes.length; start = end, number++) {
    end = bytes.indexOf("\n", start) + 1 || bytes.length;
    const text = decoder.decode(bytes.subarray(start, end)).trim();
    if (!text) continue;
    const line = lineOf(text, number);
    lines.push(...(line.entry ? [line] : text.split(ENTRY_START).map((piece) => lineOf(piece, number))));
  }
  return lines;
}

/**
 * From the root to the last line of the file. The other branches were abandoned. Where a parent is unknown, the line
 * above stands in for it.
 */
export function currentBranch(lines: readonly Line[]): Line[] {
  const indexOf = new Map(lines.flatMap(({ id }, index) => (id ? [[id, index]] : [])));
  const branch: Line[] = [];
  const visited = new Set<number>();
  for (let index = lines.length - 1; index >= 0 && !visited.has(index); ) {
    const line = lines[index] as Line;
    visited.add(index);
    branch.push(line);
    if (line.parentId === null) break;
    const parent = indexOf.get(line.parentId ?? "");
    const isParentGone =
      parent === undefined && line.entry && line.parentId && (index === 0 || lines[index - 1]?.entry);
    if (isParentGone) branch.push({ number: line.number, isGone: true });
    index = parent ?? index - 1;
  }
  return branch.reverse();
}
