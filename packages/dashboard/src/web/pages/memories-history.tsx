import { plural } from "@magic-context/core/display";
import type { ComponentChildren, VNode } from "preact";
import type { ChangeLine, Tally } from "../../server/memory-history.ts";
import { act, type Output } from "../api.ts";
import { button } from "../ui/controls.tsx";
import { List, Load, Newest } from "../ui/lists.tsx";
import { badge, dotted, empty, Fold, Item, sentenceCase, when } from "../ui/parts.tsx";

type Operation = Output<"operations">[number];

const NO_CHANGES = empty("Nothing has changed yet", "Every change to a memory is listed here, and can be undone.");
const DEEDS: Record<ChangeLine["action"], string> = {
  write: "added",
  repeat: "repeated",
  update: "edited",
  merge: "merged",
  archive: "archived",
  delete: "deleted",
  restore: "restored",
  undo: "undo",
  withdraw: "turn undone",
  return: "turn redone",
};

function deedOf({ action, before, unconfirmed, category, content }: ChangeLine): string {
  const isConfirmation =
    before?.unconfirmed && !unconfirmed && before.category === category && content.startsWith(before.content);
  return action === "update" && isConfirmation ? "confirmed" : DEEDS[action];
}

/** What a change did that neither its name nor its text shows. */
function sideEffectsOf({ action, before, status, category, unconfirmed }: ChangeLine): ComponentChildren[] {
  const isReversal = ["undo", "withdraw", "return"].includes(action) && before?.status !== status;
  return [
    isReversal && (status === "active" ? "put back" : before?.status === "active" ? "removed" : `${status} again`),
    before && before.category !== category && `from ${sentenceCase(before.category)} to ${sentenceCase(category)}`,
    status === "active" && unconfirmed > 0 && "unconfirmed",
  ];
}

const authorOf = ({ task, actor }: ChangeLine): string => (task ? `${actor}: ${task}` : actor);

export function changeRow(change: ChangeLine, undo?: () => unknown): VNode {
  const { id, before, content, standing } = change;
  const details = [`#${change.memoryId}`, authorOf(change), ...sideEffectsOf(change), change.reason, when(change.at)];
  const trail = standing === "holds" ? undo && button("Undo", undo) : badge(standing);
  return (
    <div key={id} class="change" data-standing={standing}>
      <Item lead={<span class="slot">{badge(deedOf(change), "accent")}</span>} details={details} trail={trail}>
        {before && before.content !== content && <del>{before.content}</del>}
        <p>{content}</p>
      </Item>
    </div>
  );
}

export function undoneBadge({ memories, undone }: Tally): VNode | undefined {
  if (undone === 0) return undefined;
  return badge(undone === memories ? "undone" : `${undone} of ${memories} undone`);
}

/** Half of a merge, undone or redone alone, would lose a memory's words. */
const isOfMerge = ({ action, before }: ChangeLine): boolean =>
  action === "merge" || (action === "undo" && before?.status === "merged");

function operationRow(project: string, operation: Operation): VNode {
  const { first, isMixed, memories, undoable } = operation;
  const { batch } = first;
  const undo = (memory?: number): Promise<void> => act("undo", { project, batch, memory });
  if (memories === 1 && !isMixed) return changeRow(first, () => undo());

  const lineRow = (line: ChangeLine): VNode => changeRow(line, isOfMerge(line) ? undefined : () => undo(line.memoryId));
  const showLines = (lines: ChangeLine[]): VNode => (
    <>
      {undoable > 0 && (
        <div class="hstack justify-end">
          {button(
            undoable === memories ? `Undo all ${memories}` : `Undo the other ${undoable}`,
            () => undo(),
            "outline small",
          )}
        </div>
      )}
      <List items={lines} first={10} row={lineRow} />
    </>
  );
  const summary = (
    <>
      <span class="slot">{badge(isMixed ? "changed" : deedOf(first), "accent")}</span>
      <span class="grow">
        <b>{plural(memories, "memory", "memories")}</b> <small>{dotted([authorOf(first), when(first.at)])}</small>
        <span class="clip text-light">{first.content}</span>
      </span>
      {undoneBadge(operation)}
    </>
  );
  return (
    <Fold key={first.id} name={`change ${batch}`} summary={summary}>
      <Load name="operation" input={{ project, batch }} show={showLines} />
    </Fold>
  );
}

export const MemoryHistory = ({ project }: { project: string }): VNode => (
  <Newest name="operations" project={project} row={(own) => operationRow(project, own)} empty={NO_CHANGES} />
);
