// The controls for each form that a setting's value can have. They nest: a list holds text, and a map holds choices.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Form } from "../../server/settings.ts";
import { button, Select } from "../ui/controls.tsx";

/** Given the latest value, which an earlier edit may have changed since the control was drawn. Resolves to whether it was saved. */
export type Change = (next: (value: unknown) => unknown) => Promise<boolean>;

export interface ControlProps {
  label: string;
  form: Form;
  value: unknown;
  change: Change;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const spell = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** What is no plain number stays text, for the server to refuse: "4.000" and "4,000" mean different things to different people. */
export function parseTyped(form: Form, typed: string): unknown {
  const text = typed.trim();
  const isNumber = form.type === "number" && (form.isWhole ? /^\d+$/ : /^\d*\.?\d+$/).test(text);
  return isNumber ? Number(text) : text;
}

/** Saves on Enter, and on leaving it. What was refused stays, to be corrected, until Escape. */
export function TextControl({
  label,
  form,
  value,
  change,
  placeholder = "Not set",
}: ControlProps & { placeholder?: string }): VNode {
  const [draft, setDraft] = useState<string>();
  async function save(typed: string): Promise<void> {
    const isSaved = await change(() => parseTyped(form, typed));
    if (isSaved) setDraft((latest) => (latest === typed ? undefined : latest));
  }
  return (
    <input
      type="text"
      inputMode={form.type === "number" ? "decimal" : "text"}
      aria-label={label}
      autocomplete="off"
      spellcheck={false}
      placeholder={value === "" ? "Empty" : placeholder}
      value={draft ?? spell(value)}
      onInput={(event) => setDraft(event.currentTarget.value)}
      onChange={(event) => save(event.currentTarget.value)}
      onKeyDown={({ key }) => key === "Escape" && setDraft(undefined)}
    />
  );
}

/** A line for a text that is not in the file yet. `add` resolves to whether it was taken. */
export function Adder({ label, add }: { label: string; add(text: string): Promise<boolean> }): VNode {
  const [text, setText] = useState("");
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (!text.trim()) return;
    // Emptied at once, so that a second click adds nothing.
    setText("");
    if (!(await add(text.trim()))) setText(text);
  }
  return (
    <form class="line" onSubmit={submit}>
      <input
        type="text"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <button type="submit" class="outline small" disabled={!text.trim()}>
        Add
      </button>
    </form>
  );
}

export const iconButton = (icon: string, label: string, onClick: () => unknown): VNode =>
  button(icon, onClick, "ghost small", label);

function Checklist({ label, names, value, change }: Omit<ControlProps, "form"> & { names: string[] }): VNode {
  const set = (name: string, isOn: boolean): unknown =>
    change((latest) => [...listOf(latest).filter((own) => own !== name), ...(isOn ? [name] : [])]);
  return (
    <fieldset aria-label={label}>
      {names.map((name) => (
        <label key={name}>
          <input
            type="checkbox"
            checked={listOf(value).includes(name)}
            onChange={(event) => set(name, event.currentTarget.checked)}
          />
          {name}
        </label>
      ))}
    </fieldset>
  );
}

function ListControl({ label, form, value, change }: ControlProps): VNode {
  const isNested = form.type === "list";
  // An item that is emptied, as a text or as a group, is removed.
  const edit = (next: (items: unknown[]) => unknown[]): Promise<boolean> =>
    change((latest) => next(listOf(latest)).filter((item) => (item as string | unknown[])?.length !== 0));
  const itemRow = (item: unknown, index: number): VNode => {
    const name = `${label} ${index + 1}`;
    const changeItem: Change = (next) => edit((items) => items.with(index, next(items[index])));
    const moveUp = (): unknown => edit((items) => items.toSpliced(index - 1, 2, items[index], items[index - 1]));
    return (
      <div key={index} class={isNested ? "group" : "line"}>
        <Control label={name} form={form} value={item} change={changeItem} />
        {!isNested && (index > 0 ? iconButton("↑", `Move up ${name}`, moveUp) : <span class="no-button" />)}
        {!isNested && iconButton("✕", `Remove ${name}`, () => changeItem(() => ""))}
      </div>
    );
  };
  const add = (text: string): Promise<boolean> => edit((items) => [...items, isNested ? [text] : text]);
  return (
    <fieldset aria-label={label}>
      {listOf(value).map(itemRow)}
      <Adder label={isNested ? "Start a group" : "Add an item"} add={add} />
    </fieldset>
  );
}

export function Control(props: ControlProps): VNode {
  const { label, form, value, change } = props;
  switch (form.type) {
    case "switch":
      return (
        <input
          type="checkbox"
          role="switch"
          aria-label={label}
          aria-checked={value === true}
          checked={value === true}
          onChange={({ currentTarget: { checked } }) => change(() => checked)}
        />
      );
    case "choice": {
      const options = Object.fromEntries([...form.names, spell(value)].map((name) => [name, name]));
      return <Select label={label} options={options} value={spell(value)} onChange={(name) => change(() => name)} />;
    }
    case "list":
      return form.of.type === "choice" ? (
        <Checklist {...props} names={form.of.names} />
      ) : (
        <ListControl {...props} form={form.of} />
      );
    default:
      return <TextControl {...props} />;
  }
}
