import { lstatSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { git } from "../../basics/git.ts";
import { projectText } from "../../files/project-file.ts";
import { REDACTED } from "../../secrets/mark.ts";
import { redact } from "../../secrets/redact.ts";
import { headWithin } from "../../text/clip.ts";
import { element } from "../../text/markup.ts";
import { estimateTokens } from "../../text/tokens.ts";
import { DOC_NAMES } from "../docs/feature.ts";
import type { Dream } from "./dream.ts";
import { projectTools } from "./tools.ts";

/** A longer doc could not be written back whole. */
const MOST_DOC_TOKENS = 2500;

const INSTRUCTIONS = `You keep two documents of a coding project true. ARCHITECTURE.md says how it works: the parts, how data flows, and the decisions behind them. STRUCTURE.md says what lives in which folder and where new code goes. Read the source, then write in full each given document that is empty or has become wrong:
<doc name="ARCHITECTURE.md">the whole Markdown text, under 1,000 words</doc>
Keep what is still true word for word, in its language. State only what you have seen. If nothing needs a change, reply <done/>.`;

/** A doc's text, or "" if there is no such file. Undefined if overwriting it could lose what git does not hold. */
async function replaceable(root: string, name: string): Promise<string | undefined> {
  const stats = lstatSync(join(root, name), { throwIfNoEntry: false });
  if ((await git(root, "--no-optional-locks", "status", "--porcelain", "--ignored", "--", name)) !== "") {
    return undefined;
  }
  const text = stats ? stats.isFile() && projectText(root, name) : "";
  const isWhole = typeof text === "string" && estimateTokens(text) <= MOST_DOC_TOKENS && redact(text) === text;
  return isWhole ? text : undefined;
}

export async function maintainDocs(dream: Dream): Promise<void> {
  const { root, report } = dream;
  const head = await git(root, "log", "-1", "--format=%H", "--", ".", ...DOC_NAMES.map((name) => `:!${name}`));
  const seen = dream.lastSeen();
  if (!head || head === seen) return;
  const docs = new Map<string, string>();
  for (const name of DOC_NAMES) {
    const text = await replaceable(root, name);
    if (text === undefined) {
      report.remarks.push(`left ${name} alone: it is uncommitted, long, a link, or holds a secret`);
    } else docs.set(name, text);
  }
  if (docs.size === 0) return;
  const changed = seen && (await git(root, "diff-tree", "-r", "--name-status", seen, head));
  const files = changed || (await git(root, "ls-files")) || "";
  const material = [
    ...[...docs].map(([path, text]) => element("doc", { path }, text)),
    element(changed ? "changed-files" : "files", {}, headWithin(files, 2000)),
  ].join("\n");
  const tools = projectTools(root);
  const written = await dream.ask({ instructions: INSTRUCTIONS, material, tools, rounds: 5, kinds: ["doc"] });
  await dream.write((db) => dream.markChecked(db, 0, head));
  for (const { attributes, body } of written) {
    const { name = "" } = attributes;
    const text = redact(`${body.trim()}\n`);
    if (!body.trim() || !docs.has(name) || text === docs.get(name) || text.includes(REDACTED)) continue;
    if ((await replaceable(root, name)) !== docs.get(name)) continue;
    writeFileSync(join(root, name), text);
    report.remarks.push(`wrote ${name}`);
  }
}
