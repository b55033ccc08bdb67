import { formatTokens, plural } from "@magic-context/core/display";
import type { SessionLine } from "@magic-context/core/store";
import type { ComponentChildren, VNode } from "preact";
import { linkTo, matches, params } from "../address.ts";
import { useQuery } from "../api.ts";
import { Filter } from "../ui/controls.tsx";
import { List, Load } from "../ui/lists.tsx";
import { badge, Card, dotted, empty, Header, NO_MATCH, when } from "../ui/parts.tsx";
import { Archive, Calls, Compartments, Prompt } from "./contents.tsx";
import { Overview } from "./overview.tsx";

const HOSTS: Record<string, string> = {
  opencode: "OpenCode",
  pi: "Pi",
  lmstudio: "LM Studio",
  "claude-code": "Claude Code",
  codex: "Codex",
};
const TABS = [
  { name: "overview", label: "Overview", View: Overview },
  { name: "prompt", label: "What the model sees", View: Prompt },
  { name: "compartments", label: "Compartments", View: Compartments },
  { name: "calls", label: "Background calls", View: Calls },
  { name: "archive", label: "Archive", View: Archive },
] as const;
const NO_SESSIONS = empty(
  "No sessions yet",
  "Run `magic-context setup` and start your agent, or bring in past sessions with `magic-context import`.",
);

function sessionRow({ id, title, host, model, entries, promptTokens, windowTokens, ...line }: SessionLine): VNode {
  // A session that was imported has only its archive.
  const href = linkTo("session", { id, tab: model ? undefined : "archive" });
  return (
    <a key={id} class="item hstack" href={href}>
      <span class="grow">
        <b class="clip">{title}</b>
        <small>{dotted([HOSTS[host] ?? host, model, plural(entries, "entry", "entries")])}</small>
      </span>
      {line.parentId && badge("subagent")}
      {promptTokens !== null && windowTokens !== null && (
        <small class="hstack">
          {formatTokens(promptTokens)} / {formatTokens(windowTokens)}{" "}
          <progress max={windowTokens} value={promptTokens} />
        </small>
      )}
      <small class="slot number">{when(line.updatedAt)}</small>
    </a>
  );
}

function byProject(sessions: SessionLine[]): ComponentChildren {
  const found = sessions.filter(({ title, project, host, model }) => matches(`${title} ${project} ${host} ${model}`));
  if (found.length === 0) return sessions.length > 0 ? NO_MATCH : NO_SESSIONS;
  return [...Map.groupBy(found, ({ project }) => project)].map(([project, own]) => (
    <Card key={project} title={project} aside={plural(own.length, "session")}>
      <List items={own} first={6} row={sessionRow} />
    </Card>
  ));
}

export const Sessions = (): VNode => (
  <>
    <Header title="Sessions" about="What each conversation sends to its model, and what that costs.">
      <Filter label="Filter sessions" />
    </Header>
    <Load name="sessions" input={{}} show={byProject} />
  </>
);

export function Session(): VNode {
  const { id = "", tab } = params.value;
  const current = TABS.find(({ name }) => name === tab) ?? TABS[0];
  // The view asks at the same time, and is the one to report an error.
  const { data: line } = useQuery("session", { id });
  const details = line ? [line.project, HOSTS[line.host] ?? line.host, line.model, when(line.updatedAt)] : [];
  return (
    <>
      <Header title={line?.title ?? "Session"} about={dotted(details)}>
        {line?.parentId && <a href={linkTo("session", { id: line.parentId })}>Parent session</a>}
      </Header>
      <div role="tablist" aria-label="Views of the session">
        {TABS.map(({ name, label }) => (
          <a key={name} role="tab" href={linkTo("session", { id, tab: name })} aria-selected={name === current.name}>
            {label}
          </a>
        ))}
      </div>
      <current.View id={id} />
    </>
  );
}
