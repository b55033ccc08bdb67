import type { VNode } from "preact";
import { params, setParam } from "../address.ts";
import { sentenceCase } from "./parts.tsx";

/** Labels by value. */
type Options = Record<string, string>;

export const optionsOf = (values: readonly string[]): Options =>
  Object.fromEntries(values.map((value) => [value, sentenceCase(value)]));

const busyButtons = new WeakSet<EventTarget>();

/** Does the work once. By the second half of a double click, another row's button may lie under the pointer. */
async function once({ detail, currentTarget }: MouseEvent, work: () => unknown): Promise<void> {
  if (!currentTarget || detail > 1 || busyButtons.has(currentTarget)) return;
  busyButtons.add(currentTarget);
  try {
    await work();
  } finally {
    busyButtons.delete(currentTarget);
  }
}

/** `meaning` spells out a label that is only a sign. */
export const button = (label: string, onClick: () => unknown, look = "ghost small", meaning?: string): VNode => (
  <button type="button" class={look} aria-label={meaning} title={meaning} onClick={(event) => once(event, onClick)}>
    {label}
  </button>
);

interface SelectProps {
  label: string;
  options: Options;
  value: string;
  onChange(value: string): void;
}

export const Select = ({ label, options, value, onChange }: SelectProps): VNode => (
  <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
    {Object.entries(options).map(([own, text]) => (
      <option key={own} value={own}>
        {text}
      </option>
    ))}
  </select>
);

/** Chooses a parameter of the address. Without it, the first option holds. */
export function Choice({ name, options }: { name: string; options: Options }): VNode {
  const value = params.value[name] ?? Object.keys(options)[0] ?? "";
  return <Select label={sentenceCase(name)} options={options} value={value} onChange={(own) => setParam(name, own)} />;
}

/** Sets the words that `matches` looks for. */
export const Filter = ({ label }: { label: string }): VNode => (
  <input
    type="search"
    aria-label={label}
    placeholder={label}
    value={params.value.filter ?? ""}
    onInput={(event) => setParam("filter", event.currentTarget.value)}
  />
);
