import type { Action } from "../conversation/host-tools.ts";
import { type Exchange, failed } from "./actions.ts";
import { withRelativePaths } from "./project-paths.ts";

/** The longest folder that all of `paths` are in, if naming it once saves anything. */
function sharedFolder(paths: readonly string[]): string {
  const sorted = paths.flatMap((path) => path.split(" → ")).sort();
  const [first = "", last = ""] = [sorted[0], sorted.at(-1)];
  let length = 0;
  while (length < first.length && first[length] === last[length]) length++;
  const folder = first.slice(0, length).replace(/[^\\/]*$/, "");
  return paths.length > 2 && folder.length > 8 ? folder : "";
}

/** One line for the first `most` of `paths`, or none if that is none. A move is written "from → to". */
export function listFiles(label: string, paths: readonly string[], most: number): string[] {
  const shown = paths.slice(0, most);
  if (shown.length === 0) return [];
  const folder = sharedFolder(shown);
  const short = shown.map((path) => path.slice(folder.length).replace(` → ${folder}`, " → "));
  const more = paths.length > shown.length ? ` and ${paths.length - shown.length} more` : "";
  return [`${label}${folder && ` (in ${folder})`}: ${short.join(", ")}${more}`];
}

const VERBS = { write: "Wrote", edit: "Edited", move: "Moved", delete: "Deleted", read: "Read" } as const;
type Verb = keyof typeof VERBS;

/** The files that some calls were aimed at, by what was done to them. Each list has its newest first. */
export type FileWork = Partial<Record<Verb, string[]>>;

const subjectOf = (action: Extract<Action, { path: string }>): string =>
  action.kind === "move" ? `${action.path} → ${action.to}` : action.path;

export function fileWorkIn(exchanges: readonly Exchange[], directory: string): FileWork {
  const verbs = new Map<string, Verb>();
  for (const action of exchanges.flatMap((exchange) => (failed(exchange) ? [] : exchange.actions))) {
    if (!("path" in action)) continue;
    const subject = withRelativePaths(subjectOf(action), directory);
    const before = verbs.get(subject);
    const saysLess = action.kind === "read" || (action.kind === "edit" && before === "write");
    verbs.delete(subject);
    verbs.set(subject, (saysLess && before) || action.kind);
  }
  return Object.groupBy([...verbs.keys()].reverse(), (subject) => verbs.get(subject) as Verb);
}

export const describeFileWork = (work: FileWork, itemsPerList: number): string =>
  Object.entries(VERBS)
    .flatMap(([verb, label]) =>
      listFiles(label, work[verb as Verb] ?? [], verb === "read" ? itemsPerList / 2 : itemsPerList),
    )
    .join("\n");
