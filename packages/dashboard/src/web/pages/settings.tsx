import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Scope } from "../../server/settings.ts";
import { matches, params } from "../address.ts";
import { attempt, type Output } from "../api.ts";
import { button, Choice, Filter, Select } from "../ui/controls.tsx";
import { List, Load } from "../ui/lists.tsx";
import { Card, Header, Item, NO_MATCH, notice, prose, sentenceCase } from "../ui/parts.tsx";

const SCOPES: Record<Scope, string> = { all: "All hosts", opencode: "OpenCode only", pi: "Pi only" };

function Field({ scope, field }: { scope: Scope; field: Output<"settings">["fields"][number] }): VNode {
  const { key, description, hint, choices, secret, isSet, value, inherited } = field;
  const [draft, setDraft] = useState<string>();
  const [problem, setProblem] = useState<string>();
  const save = async (text: string): Promise<void> => {
    const error = await attempt("saveSetting", { scope, key, text });
    setProblem(error);
    if (!error) setDraft(undefined);
  };
  const options = Object.fromEntries([["", `Default (${inherited})`], ...(choices ?? []).map((name) => [name, name])]);
  const control = choices ? (
    <Select label={key} options={options} value={value} onChange={save} />
  ) : (
    <input
      {...(secret ? { type: "password" } : { type: "text" })}
      aria-label={key}
      title={hint}
      autocomplete="off"
      placeholder={secret && isSet ? "Set, and hidden" : inherited || "Not set"}
      value={draft ?? value}
      onInput={(event) => setDraft(event.currentTarget.value)}
      onChange={(event) => save(event.currentTarget.value)}
    />
  );
  return (
    <Item trail={[isSet && button("Reset", () => save("")), control]}>
      <b class="mono">{key}</b>
      <p class="text-light">{prose(description)}</p>
      {problem && notice(problem)}
    </Item>
  );
}

export function Settings(): VNode {
  const scope = (params.value.scope ?? "all") as Scope;
  const show = ({ path, fields, warnings }: Output<"settings">): VNode => {
    const found = fields.filter(({ key, description }) => matches(`${key} ${description}`));
    const groups = Map.groupBy(found, ({ key }) => /^(\w+)\./.exec(key)?.[1] ?? "general");
    return (
      <>
        <small class="text">{prose(`Editing \`${path}\``)}</small>
        {warnings.map(notice)}
        {[...groups].map(([name, own]) => (
          <Card key={name} title={sentenceCase(name)}>
            <List items={own} row={(field) => <Field key={field.key} scope={scope} field={field} />} />
          </Card>
        ))}
        {found.length === 0 && NO_MATCH}
      </>
    );
  };
  return (
    <>
      <Header
        title="Settings"
        about="Saved as you go, with the file's comments kept. A host reads them when it starts."
      >
        <Filter label="Filter settings" />
        <Choice name="scope" options={SCOPES} />
      </Header>
      <Load key={scope} name="settings" input={{ scope }} show={show} />
    </>
  );
}
