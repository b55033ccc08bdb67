import { formatCost, formatTokens, plural, savingOf } from "@magic-context/core/display";
import type { Cost } from "@magic-context/core/store";
import type { VNode } from "preact";
import type { ListedSession } from "../../server/sessions.ts";
import { hostTitle } from "../../words.ts";
import { linkTo, params, setParam } from "../address.ts";
import { type Output, useQuery } from "../api.ts";
import { Filter, Select } from "../ui/controls.tsx";
import { Load, type Order, Table } from "../ui/lists.tsx";
import { badge, dotted, empty, Header, NO_MATCH, when } from "../ui/parts.tsx";

const NO_SESSIONS = empty(
  "No sessions yet",
  "Run `magic-context setup` and start your agent, or bring in past sessions with `magic-context import`.",
);

/** Tokens cannot be weighed against dollars, so they come after them. Last come sessions with no request. */
function byCost(amountOf: (cost: Cost) => number): Order<ListedSession> {
  const rankOf = (cost?: Cost): number => (cost ? { dollars: 2, tokens: 1 }[cost.unit] : 0);
  return ({ cost: a }, { cost: b }) => rankOf(b) - rankOf(a) || (a && b ? amountOf(b) - amountOf(a) : 0);
}

const ORDERS: Record<string, Order<ListedSession>> = {
  Active: (a, b) => b.activeAt - a.activeAt,
  Session: (a, b) => a.title.localeCompare(b.title),
  Entries: (a, b) => b.entries - a.entries,
  "Last prompt": (a, b) => (b.promptTokens ?? 0) - (a.promptTokens ?? 0),
  Cost: byCost(({ ours }) => ours),
  "Est. saving": byCost(({ ours, bare }) => bare - ours),
};

const nameCell = ({ id, title, project, host, model, parentId, originId }: ListedSession): VNode => (
  // A session that was imported has only its archive.
  <a class="session" href={linkTo("session", { id, tab: model ? undefined : "archive" })} title={title}>
    <b class="clip">{title}</b>
    <small class="clip">
      {parentId && badge("subagent")} {originId && badge("fork", "accent")}{" "}
      {dotted([project, hostTitle(host), model ?? "archive only"])}
    </small>
  </a>
);

function sessionTable(sessions: ListedSession[]): VNode {
  const { project, filter } = params.value;
  return (
    <Table
      items={sessions.filter(({ projectId }) => !project || projectId === project)}
      empty={project || filter ? NO_MATCH : NO_SESSIONS}
      orders={ORDERS}
      first={30}
      columns={{ Session: nameCell }}
      figures={{
        Entries: ({ entries }) => entries.toLocaleString("en"),
        "Last prompt": ({ promptTokens }) => promptTokens !== null && formatTokens(promptTokens),
        Cost: ({ cost }) => cost && formatCost(cost.ours, cost.unit),
        "Est. saving": ({ cost }) => cost && savingOf({ cost }),
        Active: ({ activeAt }) => when(activeAt),
      }}
    />
  );
}

function totals({ days, projects }: Output<"spending">): VNode | false {
  const tile = ({ id, name, costs }: (typeof projects)[number]): VNode => {
    const isChosen = params.value.project === id;
    return (
      <button
        key={id}
        type="button"
        class="card"
        aria-pressed={isChosen}
        onClick={() => setParam("project", isChosen ? "" : id)}
      >
        <span class="clip">{name}</span>
        {costs.map((cost) => [
          <strong key={cost.unit} class="figure">
            {formatCost(cost.ours, cost.unit)}
          </strong>,
          <small key={`saving in ${cost.unit}`}>Est. saving {savingOf({ cost })}</small>,
        ])}
      </button>
    );
  };
  return (
    projects.length > 0 && (
      <section class="vstack gap-2 totals" aria-label="Totals by project">
        <small>The last {plural(days, "day")}, background work and the dreamer included</small>
        <div class="columns">{projects.map(tile)}</div>
      </section>
    )
  );
}

export function Sessions(): VNode {
  const { filter, project = "" } = params.value;
  const { data: projects = [] } = useQuery("projects", {});
  const names = { "": "All projects", ...Object.fromEntries(projects.map(({ id, name }) => [id, name])) };
  return (
    <>
      <Header title="Sessions" about="What each conversation sends to its model, and what that costs.">
        <Filter label="Filter sessions" />
        <Select label="Project" options={names} value={project} onChange={(id) => setParam("project", id)} />
      </Header>
      <Load name="spending" input={{}} show={totals} />
      <Load name="sessions" input={{ filter }} show={sessionTable} />
    </>
  );
}
