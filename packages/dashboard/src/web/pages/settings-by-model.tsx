import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Change, Control, type ControlProps, iconButton, parseTyped } from "./settings-controls.tsx";

type ByModel = Record<string, unknown>;

const isMap = (value: unknown): value is ByModel =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const mapOf = (value: unknown): ByModel => (isMap(value) ? value : value === undefined ? {} : { default: value });

/** With no entry, takes the model out. A plain value stays plain, unless it would replace an inherited map. */
function withEntry(own: unknown, inherited: unknown, model: string, entry: unknown): unknown {
  if (model === "default" && !isMap(own) && !isMap(inherited)) return entry;
  const entries = Object.entries({ ...mapOf(own), [model]: entry }).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function NewEntry({
  label,
  form,
  value,
  add,
}: Omit<ControlProps, "change"> & { add(model: string, entry: unknown): Promise<boolean> }): VNode {
  const [isOpen, setOpen] = useState(false);
  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    const typed = new FormData(event.currentTarget as HTMLFormElement);
    if (await add(String(typed.get("model")).trim(), parseTyped(form, String(typed.get("entry"))))) setOpen(false);
  }
  if (!isOpen) return iconButton("+ For one model", `Set ${label} for one model`, () => setOpen(true));
  const entry = { name: "entry", "aria-label": "Value", required: true };
  return (
    <form class="line" onSubmit={submit}>
      <input
        type="text"
        class="model"
        name="model"
        aria-label="Model"
        placeholder="provider/model"
        required
        spellcheck={false}
        ref={focus}
      />
      {form.type === "choice" ? (
        <select {...entry}>
          {form.names.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      ) : (
        <input {...entry} type="text" placeholder={String(value ?? "Value")} />
      )}
      <button type="submit" class="outline small">
        Add
      </button>
      {iconButton("✕", "Cancel", () => setOpen(false))}
    </form>
  );
}

const focus = (input: HTMLInputElement | null): void => input?.focus();

/** One control for all models, and one for each that has its own value. `value` and `change` are of this file alone. */
export function ByModelControl({
  label,
  form,
  value,
  change,
  inherited,
}: ControlProps & { inherited: unknown }): VNode {
  const own = mapOf(value);
  // A map adds to the inherited one, and a plain value replaces it.
  const { default: forAll, ...byModel } = value === undefined || isMap(value) ? { ...mapOf(inherited), ...own } : own;
  const changeOf =
    (model: string): Change =>
    (next) =>
      change((latest) => {
        const entry = next(mapOf(latest)[model]);
        return withEntry(latest, latest === undefined ? inherited : undefined, model, entry === "" ? undefined : entry);
      });
  const modelRow = ([model, entry]: [string, unknown]): VNode => (
    <div key={model} class="line">
      <span class="model mono">
        {model} {!(model in own) && <small>inherited</small>}
      </span>
      <Control label={`${label} for ${model}`} form={form} value={entry} change={changeOf(model)} />
      {model in own && iconButton("✕", `Remove ${model}`, () => changeOf(model)(() => undefined))}
    </div>
  );
  const rows = Object.entries(byModel).map(modelRow);
  return (
    <fieldset class="by-model" aria-label={`${label}, by model`}>
      <div class="line">
        {rows.length > 0 && <small class="model">Other models</small>}
        <Control label={label} form={form} value={forAll} change={changeOf("default")} />
      </div>
      {rows}
      <NewEntry label={label} form={form} value={forAll} add={(model, entry) => changeOf(model)(() => entry)} />
    </fieldset>
  );
}
