import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { button, optionsOf, Select } from "./controls.tsx";
import { notice } from "./parts.tsx";

interface Draft {
  title: string;
  text: string;
  category?: string;
  categories?: readonly string[];
  /** Resolves to what went wrong, if anything did. */
  save(text: string, category: string): Promise<string | undefined>;
}

export const draft = signal<Draft>();

/** Opens the editor, or with no draft closes it. */
export function edit(next?: Draft): void {
  draft.value = next;
}

/** A dialog around one text. It stays open if saving fails, and says why. */
export function Editor({ title, categories = [], save, ...initial }: Draft): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [text, setText] = useState(initial.text);
  const [category, setCategory] = useState(initial.category ?? categories[0] ?? "");
  const [problem, setProblem] = useState<string>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    const error = await save(text, category);
    if (error) setProblem(error);
    else dialog.current?.close();
  };
  return (
    <dialog ref={dialog} onClose={() => edit()} aria-label={title}>
      <form onSubmit={submit}>
        <div class="vstack">
          <h2>{title}</h2>
          <textarea
            aria-label="Text"
            rows={5}
            required
            value={text}
            onInput={(own) => setText(own.currentTarget.value)}
          />
          {problem && notice(problem)}
        </div>
        <footer>
          {categories.length > 1 && (
            <Select label="Category" options={optionsOf(categories)} value={category} onChange={setCategory} />
          )}
          {button("Cancel", () => dialog.current?.close(), "outline")}
          <button type="submit">Save</button>
        </footer>
      </form>
    </dialog>
  );
}
