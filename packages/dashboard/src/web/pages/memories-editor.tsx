import type { Category } from "@magic-context/core/memory";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { attempt, type Output } from "../api.ts";
import { optionsOf, Select } from "../ui/controls.tsx";
import { Editor } from "../ui/editor.tsx";

interface Props {
  project: string;
  shelf: Output<"memories">;
  /** None to add a memory, one to edit it, and more to merge them. */
  ids: number[];
  onClose(): void;
}

export function MemoryEditor({ project, shelf: { memories, categories, seenAt }, ids, onClose }: Props): VNode {
  const sources = ids.flatMap((id) => memories.find((memory) => memory.id === id) ?? []);
  const [chosenCategory, setCategory] = useState<string>();
  const [chosenConfirmed, setConfirmed] = useState<boolean>();
  const category = (chosenCategory ?? sources[0]?.category ?? categories[0]) as Category;
  const hasUnconfirmed = sources.some(({ unconfirmed }) => unconfirmed);
  // To rewrite a rule makes it the user's. To file it elsewhere, or to merge it, does not.
  const isConfirmed = (isReworded: boolean): boolean => chosenConfirmed ?? (ids.length === 1 && isReworded);

  const save = (content: string, isReworded: boolean): Promise<string | undefined> => {
    const confirmed = hasUnconfirmed ? isConfirmed(isReworded) : undefined;
    return attempt("saveMemory", { project, ids, seenAt, content, category, confirmed });
  };
  const extras = (isReworded: boolean): ComponentChildren => [
    categories.length > 1 && (
      <Select label="Category" options={optionsOf(categories)} value={category} onChange={setCategory} />
    ),
    hasUnconfirmed && (
      <div>
        <label>
          <input
            type="checkbox"
            checked={isConfirmed(isReworded)}
            onChange={(event) => setConfirmed(event.currentTarget.checked)}
          />
          Confirm it as my rule
        </label>
        <small>
          {ids.length > 1
            ? "One of these is an unconfirmed rule. Until you confirm the result, the agent takes no part of it as an order."
            : "Until you do, the agent takes it as a note and not as an order."}
        </small>
      </div>
    ),
  ];
  return (
    <Editor
      title={`${["New memory", "Edit"][ids.length] ?? "Merge"} ${ids.map((id) => `#${id}`).join(", ")}`}
      stored={sources.length === ids.length ? sources.map(({ content }) => content).join(" ") : undefined}
      extras={extras}
      save={save}
      onClose={onClose}
    />
  );
}
