import { opening } from "../text/clip.ts";
import { formatTag } from "../text/format.ts";
import { type Exchange, failed } from "./actions.ts";

/** Each list has its newest item first. */
export interface Ledger {
  created: string[];
  changed: string[];
  read: string[];
  /** Commands whose latest run failed, with its tag. */
  failing: string[];
}

/** Computed from tool calls, since file tracking is where a model's summaries are weakest. */
export function ledgerOf(exchanges: readonly Exchange[]): Ledger {
  const files = new Map<string, Exclude<keyof Ledger, "failing">>();
  const failing = new Map<string, string>();
  for (const exchange of exchanges) {
    for (const action of exchange.actions) {
      if (action.kind === "shell") {
        failing.delete(action.command);
        if (exchange.result && failed(exchange)) failing.set(action.command, formatTag(exchange.result.tag));
      } else if ("path" in action && !failed(exchange)) {
        const before = files.get(action.path);
        const changed = before === "created" || (!before && action.kind === "write") ? "created" : "changed";
        files.delete(action.path);
        files.set(action.path, action.kind === "read" ? (before ?? "read") : changed);
      }
    }
  }
  const paths = (state: string): string[] =>
    [...files].flatMap(([path, own]) => (own === state ? [path] : [])).reverse();
  const commands = [...failing].reverse().map(([command, tag]) => `${opening(command, 80)} ${tag}`);
  return { created: paths("created"), changed: paths("changed"), read: paths("read"), failing: commands };
}

/** The longest folder that all of `paths` are in, if naming it once saves anything. */
function sharedFolder(paths: readonly string[]): string {
  const sorted = paths.toSorted();
  const [first = "", last = ""] = [sorted[0], sorted.at(-1)];
  let length = 0;
  while (length < first.length && first[length] === last[length]) length++;
  const folder = first.slice(0, length).replace(/[^\\/]*$/, "");
  return paths.length > 2 && folder.length > 8 ? folder : "";
}

export function describeLedger(ledger: Ledger, itemsPerList: number): string {
  const line = (label: string, all: readonly string[], most: number): string[] => {
    const shown = all.slice(0, most);
    if (shown.length === 0) return [];
    const folder = label === "Failing" ? "" : sharedFolder(shown);
    const more = all.length > shown.length ? ` and ${all.length - shown.length} earlier` : "";
    return [
      `${label}${folder && ` in ${folder}`}: ${shown.map((item) => item.slice(folder.length)).join(", ")}${more}`,
    ];
  };
  return [
    ...line("Created", ledger.created, itemsPerList),
    ...line("Changed", ledger.changed, itemsPerList),
    ...line("Only read", ledger.read, Math.ceil(itemsPerList / 2)),
    ...line("Failing", ledger.failing, Math.ceil(itemsPerList / 8)),
  ].join("\n");
}
