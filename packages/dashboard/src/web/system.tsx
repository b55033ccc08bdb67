import type { Hit } from "@magic-context/core/search/search";
import { formatTag } from "@magic-context/core/text/format";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Scope } from "../server/system.ts";
import { attempt, type Output } from "./api.ts";
import {
  Badge,
  Button,
  Card,
  Empty,
  entryLink,
  Filter,
  Header,
  List,
  Load,
  linkTo,
  matches,
  NO_MATCH,
  type Params,
  Prose,
  Select,
  sentenceCase,
  When,
} from "./parts.tsx";

const SOURCES: Record<string, string> = {
  "": "Everything",
  message: "Messages",
  tool: "Tool output",
  compartment: "Compartments",
  memory: "Memories",
  note: "Notes",
  commit: "Commits",
};
const WORD = /([\p{L}\p{N}]{3,})/gu;
const SCOPES: [Scope, string][] = [
  ["all", "All hosts"],
  ["opencode", "OpenCode only"],
  ["pi", "Pi only"],
];

export function Search({ project, params }: { project: string; params: Params }): VNode {
  const { query = "" } = params;
  const source = params.source as Hit["source"] | undefined;
  const [text, setText] = useState(query);
  const sought = new Set(query.toLowerCase().match(WORD));
  const go = (wanted: string | undefined): void =>
    location.assign(linkTo("search", { project, query: text, source: wanted || undefined }));
  const row = ({ source, label, session, tag, id, timestamp, text }: Hit): VNode => (
    <div class="item">
      <div class="row">
        <span class="grow">
          <Badge tone="accent">{label}</Badge>{" "}
          <small>
            <When at={timestamp} />
          </small>
        </span>
        {session && tag && <a href={entryLink(session, tag)}>Open {formatTag(tag)}</a>}
        {source === "memory" && <a href={linkTo("memories", { project, filter: `#${id}` })}>Open</a>}
      </div>
      <p class={source === "tool" ? "text mono" : "text"}>
        {text.split(WORD).map((piece) => (sought.has(piece.toLowerCase()) ? <mark>{piece}</mark> : piece))}
      </p>
    </div>
  );
  const submit = (event: Event): void => {
    event.preventDefault();
    go(source);
  };
  return (
    <>
      <form class="row search" onSubmit={submit}>
        <Filter label="A question, a name or an exact value" value={text} onInput={setText} />
        <Select<string> label="Source" value={source ?? ""} options={Object.entries(SOURCES)} onChange={go} />
        <button type="submit">Search</button>
      </form>
      {query.trim() ? (
        <Load name="search" input={{ project, query, source }}>
          {({ hits, mode, partial }) => (
            <>
              <small>
                {mode === "hybrid" ? "By meaning and by keyword." : "By keyword."}{" "}
                {partial && "Indexing is still under way."}
              </small>
              <List items={hits} empty={NO_MATCH}>
                {row}
              </List>
            </>
          )}
        </Load>
      ) : (
        <Empty
          title="Nothing is lost"
          text="What has left the prompt is still here. Ask why something was decided, or paste an error."
        />
      )}
    </>
  );
}

export function Log(): VNode {
  const [filter, setFilter] = useState("");
  const [levels, setLevels] = useState("");
  const empty = (
    <Empty title="The log is empty" text="Folds, background calls and errors are written here as they happen." />
  );
  return (
    <Load name="log" input={{}}>
      {({ path, events }) => (
        <>
          <Header title="Log" about={`The newest lines of ${path}`}>
            <Filter label="Filter the log" value={filter} onInput={setFilter} />
            <Select
              label="Level"
              value={levels}
              options={[
                ["", "All levels"],
                ["WARN ERROR", "Warnings and errors"],
                ["ERROR", "Errors"],
              ]}
              onChange={setLevels}
            />
          </Header>
          <List
            items={events.filter(
              ({ level, message }) => (!levels || levels.includes(level)) && matches(message, filter),
            )}
            empty={events.length ? NO_MATCH : empty}
          >
            {({ at, level, message }) => (
              <div class="row item top">
                <Badge tone={level === "ERROR" ? "bad" : level === "WARN" ? "warn" : ""}>{level.toLowerCase()}</Badge>
                <p class="grow text mono">{message}</p>
                {at > 0 && <When at={at} />}
              </div>
            )}
          </List>
        </>
      )}
    </Load>
  );
}

function Field({ scope, field }: { scope: Scope; field: Output<"settings">["fields"][number] }): VNode {
  const { key, description, hint, choices, secret, isSet, value, inherited } = field;
  const [draft, setDraft] = useState<string>();
  const [problem, setProblem] = useState<string>();
  const save = async (text: string): Promise<void> => {
    const refusal = await attempt("saveSetting", { scope, key, text });
    setProblem(refusal);
    if (!refusal) setDraft(undefined);
  };
  return (
    <div class="row item setting">
      <div class="grow text">
        <b class="mono">{key}</b>
        <p class="muted">
          <Prose text={description} />
        </p>
        {problem && (
          <p class="notice" role="alert">
            {problem}
          </p>
        )}
      </div>
      {isSet && (
        <span class="actions">
          <Button onClick={() => save("")}>Reset</Button>
        </span>
      )}
      {choices ? (
        <Select
          label={key}
          value={value}
          options={[["", `Default (${inherited})`], ...choices.map((name) => [name, name] as const)]}
          onChange={save}
        />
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
      )}
    </div>
  );
}

export function Settings(): VNode {
  const [scope, setScope] = useState<Scope>("all");
  const [filter, setFilter] = useState("");
  const body = ({ path, fields, warnings }: Output<"settings">): VNode => {
    const found = fields.filter(({ key, description }) => matches(`${key} ${description}`, filter));
    const groups = Map.groupBy(found, ({ key }) => (key.includes(".") ? key.split(".")[0] : undefined) ?? "general");
    return (
      <>
        <small class="text">
          Editing <code>{path}</code>
        </small>
        {warnings.map((warning) => (
          <p class="notice" key={warning}>
            <Prose text={warning} />
          </p>
        ))}
        {[...groups].map(([name, own]) => (
          <Card key={scope + name} title={sentenceCase(name)}>
            <div class="list">
              {own.map((field) => (
                <Field key={field.key} scope={scope} field={field} />
              ))}
            </div>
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
        <Filter label="Filter settings" value={filter} onInput={setFilter} />
        <Select label="Settings file" value={scope} options={SCOPES} onChange={setScope} />
      </Header>
      <Load name="settings" input={{ scope }}>
        {body}
      </Load>
    </>
  );
}
