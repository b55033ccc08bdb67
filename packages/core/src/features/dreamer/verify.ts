import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { git } from "../../basics/git.ts";
import { shortHash } from "../../basics/hash.ts";
import { projectText } from "../../files/project-file.ts";
import { redact } from "../../secrets/redact.ts";
import type { Candidate } from "../../store/dreams.ts";
import type { Memory } from "../../store/memories.ts";
import { element } from "../../text/markup.ts";
import { estimateTokens } from "../../text/tokens.ts";
import { flawInCorrection } from "../memory/particulars.ts";
import { isRule, isUsersRule } from "../memory/provenance.ts";
import { inBatches } from "./batches.ts";
import { type Dream, isUnchecked, listing, reasonOf } from "./dream.ts";
import { projectTools, recallTools } from "./tools.ts";

const PATH = /(?<![\w./:@~\\-])(?:\.\/)?(?:\.?[\w-][\w.-]*\/)*\.?[\w-][\w.-]*\.[a-z]\w{0,5}(?![\w/])/gi;
const ATTACHED = { fileTokens: 800, files: 5 };

const STALE = `You clean a coding project's memory, which should hold only what will matter in future sessions. Find memories that merely report progress, a one-off event, a plan for the moment or a guess. For each write:
<archive id="3">why</archive>
Decisions, constraints, values and facts about the code stay, however old. When in doubt, it stays. If all stay, reply <done/>.`;

const VERIFY = `You check a coding project's memories against its source. Look up the evidence, then answer with one element for each memory:
<keep id="3" files="the files that show it, if any"/>
<update id="4" files="src/config.ts">the memory with only the wrong part corrected, in its language</update>
<archive id="5">what shows that it no longer applies</archive>
Update or archive only on clear evidence in the source. Finding nothing is no evidence for what lies outside the source, such as a decision, a server or a customer: keep those.`;

/** Whatever in a text looks like a file's path within the project. */
export const pathsIn = (text: string): string[] => [
  ...new Set((text.match(PATH) ?? []).map((path) => path.replace(/^\.\//, ""))),
];

/** The memories to check against the code. The user's rules are left out, since code cannot disprove them. */
const claims = (dream: Dream): Candidate[] =>
  dream.memories().filter((memory) => memory.category !== "PROJECT_RULES" && !isUsersRule(memory));

/** When each file was last deleted, and not renamed or moved. In seconds; one that is not committed yet counts as now. */
async function deletions(root: string): Promise<Map<string, number>> {
  // In a huge repository git may time out, and then nothing counts as deleted.
  const [log = "", uncommitted = "", files = ""] = await Promise.all([
    git(root, "log", "-n2000", "--format=/%ct", "--name-only", "--find-renames", "--diff-filter=D"),
    git(root, "diff-index", "--name-only", "--find-renames", "--diff-filter=D", "HEAD"),
    git(root, "ls-files", "--cached", "--others", "--exclude-standard"),
  ]).catch(() => []);
  const unsaved = new Set(uncommitted.split("\n"));
  const names = new Set(files.split("\n").flatMap((path) => (unsaved.has(path) ? [] : basename(path))));
  const times = new Map<string, number>();
  let seconds = Infinity;
  for (const line of [...unsaved, ...log.split("\n")]) {
    if (line.startsWith("/")) seconds = Number(line.slice(1));
    else if (!times.has(line) && !names.has(basename(line)) && !existsSync(join(root, line))) times.set(line, seconds);
  }
  return times;
}

/** The memories whose files all existed when they were written, and have been deleted since. */
async function orphansAmong(memories: readonly Memory[], root: string): Promise<Memory[]> {
  const named = memories.filter(({ category, content }) => pathsIn(content).length > 0 && !isRule(category, content));
  if (named.length === 0) return [];
  const deleted = await deletions(root);
  return named.filter(({ content, updatedAt }) =>
    pathsIn(content).every((path) => (deleted.get(path) ?? -1) >= Math.floor(updatedAt / 1000)),
  );
}

export async function archiveStale(dream: Dream): Promise<void> {
  const memories = claims(dream);
  const orphans = new Set(await orphansAmong(memories, dream.root));
  await dream.write((_, editor) => {
    for (const memory of orphans) {
      const reason = `${pathsIn(memory.content).join(", ")} no longer exists`;
      if (dream.isAsShown(memory)) dream.archive(editor(), memory.id, reason);
    }
  });
  const byModels = memories.filter((memory) => isUnchecked(memory) && memory.source !== "user" && !orphans.has(memory));
  await inBatches(dream, byModels, { memories: 60 }, (batch) =>
    dream.review({ instructions: STALE, kinds: ["archive"] }, { batch }, (editor, group, { text }) => {
      for (const { id } of group) dream.archive(editor, id, reasonOf(text));
    }),
  );
}

function attachments(root: string, batch: readonly Memory[]): string[] {
  const small = pathsIn(batch.map(({ content }) => content).join("\n")).flatMap((path) => {
    const text = projectText(root, path);
    return text && estimateTokens(text) <= ATTACHED.fileTokens ? element("file", { path }, redact(text)) : [];
  });
  return small.slice(0, ATTACHED.files);
}

/**
 * Checks a memory again when a file that supported it changes, or without such a file, in each month that has commits.
 */
export async function verify(dream: Dream): Promise<void> {
  const { root } = dream;
  const month = (await git(root, "log", "-1", "--format=%cs"))?.slice(0, 7) ?? "";
  const hashes = new Map<string, string>();
  const hashOf = (path: string): string => {
    if (!hashes.has(path)) hashes.set(path, shortHash(projectText(root, path) ?? ""));
    return hashes.get(path) as string;
  };
  const stampOf = ({ version }: Candidate, files: string[]): string =>
    JSON.stringify([`${version} ${files.map(hashOf).join() || month}`, ...files]);
  const due = claims(dream).filter(
    (own) => !own.checked || own.checked !== stampOf(own, JSON.parse(own.checked).slice(1)),
  );

  const tools = [...projectTools(root), ...recallTools(dream.agent).slice(0, 1)];
  await inBatches(dream, due, { memories: 12, chars: 4000 }, async (batch) => {
    const material = [listing(batch), ...attachments(root, batch)].join("\n");
    const kinds = ["keep", "update", "archive"];
    const rulings = await dream.ask({ instructions: VERIFY, material, tools, rounds: 4, kinds });
    await dream.write((db, editor) => {
      for (const memory of batch) {
        if (!dream.isAsShown(memory)) continue;
        const { id, category, content } = memory;
        const { kind, text, attributes } = rulings.find(({ ids }) => ids.includes(id)) ?? {};
        const named = [...(attributes?.files?.split(/[\s,]+/) ?? []), ...pathsIn(`${content} ${text ?? ""}`)];
        const files = [...new Set(named)].filter((path) => projectText(root, path) !== undefined);
        if (kind === "archive") dream.archive(editor(), id, reasonOf(text));
        dream.markChecked(db, id, stampOf(memory, files));
        // What was read in a file may correct a memory, but never turn it into an instruction.
        if (kind !== "update" || !text || (isRule(category, text) && !isRule(category, content))) continue;
        const flaw = flawInCorrection(content, text);
        if (flaw) dream.decline([memory], flaw);
        else editor().update(id, { content: text, reason: reasonOf(files.join(", ")) });
      }
    });
  });
}
