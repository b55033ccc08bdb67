import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Scope } from "../../server/setting-sources.ts";
import type { Field, Shown } from "../../server/settings.ts";
import { linkTo, matches, params } from "../address.ts";
import { attempt, type Output, refresh } from "../api.ts";
import { button, Choice, Filter } from "../ui/controls.tsx";
import { Load } from "../ui/lists.tsx";
import { badge, Card, Header, NO_MATCH, notice, prose } from "../ui/parts.tsx";
import { ByModelControl } from "./settings-by-model.tsx";
import { type Change, Control, spell } from "./settings-controls.tsx";
import { RemoveSecret, SecretControl } from "./settings-secret.tsx";

const SUBSETS = { "": "All settings", changed: "Changed only" };

function inWords({ value, isHidden }: Shown): string {
  if (isHidden) return "a hidden value";
  if (typeof value === "boolean") return value ? "on" : "off";
  if (typeof value !== "object" || value === null) return value === undefined ? "not set" : spell(value) || "empty";
  const entry = ([model, own]: [string, unknown]): string => spell(own) + (model === "default" ? "" : ` for ${model}`);
  const pieces = Array.isArray(value) ? value.flat().map(spell) : Object.entries(value).map(entry);
  return pieces.join(", ") || "none";
}

/** The file's own value of a setting, which changes as soon as the user changes it. Saves go one after another. */
function useOwnValue(scope: Scope, { key, own }: Field): { value: unknown; problem?: string; change: Change } {
  const [state, setState] = useState<{ value: unknown; problem?: string }>({ value: own?.value });
  const saved = useRef(own?.value);
  const queue = useRef(Promise.resolve(true));
  useLayoutEffect(() => {
    saved.current = own?.value;
    setState(({ problem }) => ({ value: own?.value, problem }));
  }, [JSON.stringify(own)]);

  async function save(next: (value: unknown) => unknown): Promise<boolean> {
    const was = saved.current;
    const value = next(was);
    setState({ value });
    const problem = await attempt("saveSetting", { scope, key, value, was, wasHidden: own?.isHidden });
    if (problem) refresh();
    saved.current = problem ? was : value;
    setState({ value: saved.current, problem });
    return !problem;
  }
  const change: Change = (next) => {
    queue.current = queue.current.then(() => save(next));
    return queue.current;
  };
  return { ...state, change };
}

function origin({ own, inherited }: Field): ComponentChildren {
  const fallback = inherited.from ? `${inherited.from}: ${inWords(inherited)}` : `Default: ${inWords(inherited)}`;
  if (own?.isIgnored) return [badge("invalid here, so ignored", "danger"), <small key="">{fallback}</small>];
  if (own) return [badge("set here", "accent"), <small key="">{fallback}</small>];
  return inherited.from && badge(`from ${inherited.from}`);
}

function SettingRow({ scope, field }: { scope: Scope; field: Field }): VNode {
  const { key, label, description, takes, form, own, inherited, overrides } = field;
  const { value, problem, change } = useOwnValue(scope, field);
  const reset = (): unknown => change(() => undefined);

  function control(): VNode {
    const shown = own ?? inherited;
    if (field.isMasked || shown.isHidden) return <SecretControl label={label} shown={shown} change={change} />;
    if (field.isPerModel)
      return <ByModelControl label={label} form={form} value={value} inherited={inherited.value} change={change} />;
    // An edit starts from what is shown. Emptying a field resets it, unless empty is a value that it takes.
    const edit: Change = (next) =>
      change((latest) => {
        const edited = next(latest ?? inherited.value);
        return edited === "" && !field.takesEmpty ? undefined : edited;
      });
    const isPassedOver = own?.isIgnored && form.type === "switch";
    return (
      <Control
        label={label}
        form={form}
        value={isPassedOver ? inherited.value : (value ?? inherited.value)}
        change={edit}
      />
    );
  }
  return (
    <div class="item setting" data-key={key}>
      <div class="text">
        <p>
          <b>{label}</b> <small class="mono">{key}</small>
        </p>
        <p class="text-light">{prose(description)}</p>
        <p class="origin">
          {origin(field)}
          {own && (own.isHidden ? <RemoveSecret remove={reset} /> : button("Reset", reset))}
        </p>
        {overrides.map((override) => (
          <p key={override.from} class="origin">
            {badge("overridden", "warning")}
            <small>{`${override.from}: ${inWords(override)}`}</small>
          </p>
        ))}
      </div>
      <div class="control" title={`Takes ${takes}.`}>
        {control()}
      </div>
      {problem && notice(problem)}
    </div>
  );
}

const isChanged = ({ own, inherited, overrides }: Field): boolean => Boolean(own || inherited.from || overrides[0]);

function groupsOf(scope: Scope, { path, scopes, fields, warnings }: Output<"settings">): VNode {
  const found = fields
    .filter((field) => params.value.show !== "changed" || isChanged(field))
    .filter(({ key, group, label, description }) => matches(`${key} ${group} ${label} ${description}`));
  const groups = [...Map.groupBy(found, ({ group }) => group)];
  const jumpTo = (group: string): void => document.getElementById(`group-${group}`)?.scrollIntoView();
  return (
    <>
      <div role="tablist" aria-label="Which hosts the settings are for">
        {Object.entries(scopes).map(([name, label]) => (
          <a
            key={name}
            role="tab"
            href={linkTo("settings", { ...params.value, scope: name })}
            aria-selected={name === scope}
          >
            {label}
          </a>
        ))}
      </div>
      <small class="text">{prose(`Editing \`${path}\``)}</small>
      {warnings.map(notice)}
      {groups.length > 1 && (
        <div class="setting-groups">{groups.map(([group]) => button(group, () => jumpTo(group)))}</div>
      )}
      {groups.map(([group, own]) => (
        <div key={group} id={`group-${group}`} class="settings">
          <Card title={group}>
            <div class="list">
              {own.map((field) => (
                <SettingRow key={field.key} scope={scope} field={field} />
              ))}
            </div>
          </Card>
        </div>
      ))}
      {found.length === 0 && NO_MATCH}
    </>
  );
}

export function Settings(): VNode {
  const scope = (params.value.scope ?? "all") as Scope;
  return (
    <>
      <Header title="Settings" about="Changes are saved as you go. Restart a host to apply them.">
        <Filter label="Filter settings" />
        <Choice name="show" options={SUBSETS} />
      </Header>
      <Load key={scope} name="settings" input={{ scope }} show={(data) => groupsOf(scope, data)} />
    </>
  );
}
