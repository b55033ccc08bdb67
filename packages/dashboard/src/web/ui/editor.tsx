import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { button } from "./controls.tsx";
import { notice } from "./parts.tsx";

interface EditorProps {
  title: string;
  /** The text as the store has it now. Undefined once it is gone. */
  stored: string | undefined;
  /** Controls for the rest of what is saved. */
  extras?(isReworded: boolean): ComponentChildren;
  /** Resolves to what went wrong, if anything did. */
  save(text: string, isReworded: boolean): Promise<string | undefined>;
  onClose(): void;
}

const GONE = "This was archived, merged or deleted while you were editing. Copy your text if you want to keep it.";

/** A dialog around one text. It stays open if saving fails, and saves over a newer text only when told to. */
export function Editor({ title, stored, extras, save, onClose }: EditorProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const isSaving = useRef(false);
  const [seen, setSeen] = useState(stored);
  const [text, setText] = useState(stored ?? "");
  const [problem, setProblem] = useState<string>();
  const isReworded = text !== seen;
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (isSaving.current) return;
    isSaving.current = true;
    const error = await save(text, isReworded);
    isSaving.current = false;
    if (error) setProblem(error);
    else dialog.current?.close();
  }
  function goOnWith(chosen: string): void {
    setSeen(stored);
    setText(chosen);
    setProblem(undefined);
  }
  const conflict = (newer: string): VNode => (
    <div role="alert" data-variant="warning" class="conflict">
      <b>This changed while you were editing. It now reads:</b>
      <p class="text">{newer}</p>
      <div class="hstack gap-2">
        {button("Use the newer text", () => goOnWith(newer), "outline small")}
        {button("Keep mine", () => goOnWith(text), "outline small")}
      </div>
    </div>
  );
  return (
    <dialog ref={dialog} class="editor" onClose={onClose} aria-label={title}>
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
          {extras?.(isReworded)}
          {stored === undefined ? notice(GONE) : stored !== seen ? conflict(stored) : problem && notice(problem)}
        </div>
        <footer>
          {button("Cancel", () => dialog.current?.close(), "outline")}
          <button type="submit" disabled={stored !== seen}>
            Save
          </button>
        </footer>
      </form>
    </dialog>
  );
}
