import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Shown } from "../../server/settings.ts";
import { button } from "../ui/controls.tsx";
import { type Change, spell } from "./settings-controls.tsx";

/** The page cannot show a secret again, so only a press of Save replaces one, and a blank never does. */
export function SecretControl({ label, shown, change }: { label: string; shown: Shown; change: Change }): VNode {
  const [text, setText] = useState("");
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (text.trim() && (await change(() => text.trim()))) setText("");
  }
  return (
    <form class="line" onSubmit={submit}>
      <input
        type="password"
        aria-label={label}
        autocomplete="new-password"
        placeholder={shown.isHidden ? "Set, and hidden" : spell(shown.value) || "Not set"}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <button type="submit" class="outline small" disabled={!text.trim()}>
        Save
      </button>
    </form>
  );
}

/** For the same reason, removing one takes two steps. */
export function RemoveSecret({ remove }: { remove(): unknown }): VNode {
  const [isAsking, setAsking] = useState(false);
  if (!isAsking) return button("Remove", () => setAsking(true));
  return (
    <>
      {button("Keep it", () => setAsking(false))}
      {button("Remove for good", remove, "outline small")}
    </>
  );
}
