import { formatTokens, plural } from "@magic-context/core/text/format";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ProjectLine, SessionLine } from "../server/sessions.ts";
import { Calls, Compartments, Entries, Prompt } from "./contents.tsx";
import { Overview } from "./overview.tsx";
import {
  Badge,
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
  When,
} from "./parts.tsx";

const HOSTS: Record<string, string> = { opencode: "OpenCode", pi: "Pi", lmstudio: "LM Studio" };
const TABS = {
  overview: "Overview",
  prompt: "What the model sees",
  compartments: "Compartments",
  calls: "Background calls",
  archive: "Archive",
};
const ENTRIES_BEFORE = 3;

const SessionRow = ({
  id,
  title,
  parentId,
  host,
  model,
  entries,
  promptTokens,
  windowTokens,
  updatedAt,
}: SessionLine): VNode => (
  <a key={id} class="row item session" href={linkTo("session", { id })}>
    <span class="grow">
      <b class="clip">{title}</b>
      <small>{[HOSTS[host] ?? host, model, plural(entries, "entry", "entries")].filter(Boolean).join(" · ")}</small>
    </span>
    {parentId && <Badge>subagent</Badge>}
    {promptTokens !== null && windowTokens !== null && (
      <small class="row">
        {formatTokens(promptTokens)} / {formatTokens(windowTokens)} <meter max={windowTokens} value={promptTokens} />
      </small>
    )}
    <span class="kind number">
      <When at={updatedAt} />
    </span>
  </a>
);

export function Sessions({ projects }: { projects: ProjectLine[] }): VNode {
  const [filter, setFilter] = useState("");
  const names = new Map(projects.map(({ id, name }) => [id, name]));
  const body = (sessions: SessionLine[]): VNode | VNode[] => {
    if (sessions.length === 0) {
      return (
        <Empty
          title="No sessions yet"
          text="Run `magic-context setup` and start your agent, or bring in past sessions with `magic-context import`."
        />
      );
    }
    const found = sessions.filter((own) =>
      matches(`${own.title} ${names.get(own.projectId)} ${own.host} ${own.model}`, filter),
    );
    if (found.length === 0) return NO_MATCH;
    return [...Map.groupBy(found, ({ projectId }) => projectId)].map(([id, own]) => (
      <Card key={id} title={names.get(id) ?? "Unnamed project"} aside={<small>{plural(own.length, "session")}</small>}>
        <List items={own} first={6}>
          {SessionRow}
        </List>
      </Card>
    ));
  };
  return (
    <>
      <Header title="Sessions" about="What each conversation sends to its model, and what that costs.">
        <Filter label="Filter sessions" value={filter} onInput={setFilter} />
      </Header>
      <Load name="sessions" input={{}}>
        {body}
      </Load>
    </>
  );
}

function Archive({ id, tag }: { id: string; tag: number }): VNode {
  const start = Math.max(1, tag - ENTRIES_BEFORE);
  return (
    <>
      <p class="muted">
        Every entry, word for word. {start > 1 && <a href={entryLink(id, Math.max(1, tag - 30))}>Show earlier ones</a>}
      </p>
      <div class="list">
        <Entries key={tag} id={id} start={start} openTag={tag} />
      </div>
    </>
  );
}

export function Session({ params, projects }: { params: Params; projects: ProjectLine[] }): VNode {
  const { id = "", tab: wanted = "overview" } = params;
  return (
    <Load name="session" input={{ id }}>
      {({ title, host, projectId, parentId, updatedAt, measures }) => {
        const tab = wanted === "overview" && !measures ? "archive" : wanted;
        const facts = [projects.find((own) => own.id === projectId)?.name, HOSTS[host] ?? host, measures?.status.model];
        return (
          <>
            <Header
              title={title}
              about={
                <>
                  {facts.filter(Boolean).join(" · ")} · <When at={updatedAt} />
                </>
              }
            >
              {parentId && <a href={linkTo("session", { id: parentId })}>Parent session</a>}
            </Header>
            <nav class="tabs row" aria-label="Views of the session">
              {Object.entries(TABS)
                .filter(([name]) => measures || name === "compartments" || name === "archive")
                .map(([name, label]) => (
                  <a key={name} href={linkTo("session", { id, tab: name })} aria-current={name === tab && "page"}>
                    {label}
                  </a>
                ))}
            </nav>
            {tab === "overview" && measures && <Overview id={id} measures={measures} />}
            {tab === "prompt" && <Prompt id={id} />}
            {tab === "compartments" && <Compartments id={id} />}
            {tab === "calls" && <Calls calls={measures?.calls ?? []} />}
            {tab === "archive" && <Archive id={id} tag={Number(params.tag) || 1} />}
          </>
        );
      }}
    </Load>
  );
}
