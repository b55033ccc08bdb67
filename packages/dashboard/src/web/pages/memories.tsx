import { formatTag } from "@magic-context/core/display";
import type { Status } from "@magic-context/core/memory";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Verb } from "../../server/memory.ts";
import { entryLink, linkTo, matches, params } from "../address.ts";
import { act, type Output } from "../api.ts";
import { button, Choice, Filter, optionsOf } from "../ui/controls.tsx";
import { List, Load } from "../ui/lists.tsx";
import { badge, Card, empty, Header, Item, NO_MATCH, sentenceCase, when } from "../ui/parts.tsx";
import { MemoryEditor } from "./memories-editor.tsx";
import { MemoryHistory } from "./memories-history.tsx";
import { type Ticks, useTicks } from "./memories-ticks.ts";

type Shelf = Output<"memories">;
type Memory = Shelf["memories"][number];

const STATUSES: Status[] = ["active", "archived", "merged", "deleted", "withdrawn"];
/** The text of more would hardly fit one memory. */
const MOST_MERGED = 20;
const NO_MEMORIES = empty(
  "Nothing is remembered yet",
  "The historian keeps lasting facts as you work. You can also add one here, or ask the agent to remember it.",
);
const NO_HABITS = empty("No habits yet", "The dreamer adds what it has seen several times. You can also add one here.");

const awaitsConfirming = ({ unconfirmed, gloss }: Memory): boolean => unconfirmed > 0 || gloss !== null;

const SUBSETS: Record<string, { label: string; has(memory: Memory): boolean }> = {
  "": { label: "All", has: () => true },
  unconfirmed: { label: "Unconfirmed", has: awaitsConfirming },
  told: { label: "In the prompt", has: ({ isTold }) => isTold },
  untold: { label: "Search only", has: ({ isTold }) => !isTold },
};

const SORTS: Record<string, { label: string; compare(a: Memory, b: Memory): number }> = {
  "": { label: "By priority", compare: () => 0 },
  newest: { label: "Newest first", compare: (a, b) => b.createdAt - a.createdAt || b.id - a.id },
  oldest: { label: "Oldest first", compare: (a, b) => a.createdAt - b.createdAt || a.id - b.id },
  changed: { label: "Last changed", compare: (a, b) => b.updatedAt - a.updatedAt },
  said: { label: "Most said", compare: (a, b) => b.strength - a.strength },
  longest: { label: "Longest first", compare: (a, b) => b.content.length - a.content.length },
  text: { label: "A to Z", compare: (a, b) => a.content.localeCompare(b.content) },
};

const labelsOf = <Option,>(
  options: Record<string, Option>,
  labelOf: (option: Option) => string,
): Record<string, string> =>
  Object.fromEntries(Object.entries(options).map(([name, option]) => [name, labelOf(option)]));

/** Those that the address asks for, in its order. */
function found({ memories, status }: Shelf): Memory[] {
  const { category, filter = "", show = "", sort = "" } = params.value;
  return memories
    .filter((memory) => status !== "active" || (SUBSETS[show]?.has(memory) ?? true))
    .filter((memory) => !category || memory.category === category)
    .filter(({ id, content, gloss }) =>
      /^#\d+$/.test(filter) ? filter === `#${id}` : matches(`${content} ${gloss ?? ""}`),
    )
    .sort(SORTS[sort]?.compare ?? (() => 0));
}

function forecast({ memories, offBy }: Shelf, project: string): ComponentChildren {
  const told = memories.filter(({ isTold }) => isTold).length;
  const setting = (key: string, text: string): VNode => <a href={linkTo("settings", { filter: key })}>{text}</a>;
  if (offBy) return ["No session is told any of these, since ", setting(offBy, offBy), " is off."];
  if (told === memories.length) return `A new session is told ${told === 1 ? "this" : "all of these"}.`;
  const rest = [
    " The agent has to search for the rest. ",
    setting("memory.injection_budget_tokens", "Change the room"),
  ];
  return [`A new session is told the ${told} of ${memories.length} that fit its prompt.`, project && rest];
}

function memoryRow(memory: Memory, ticks: Ticks<Memory>, actions: VNode): VNode {
  const { id, content, gloss, source, strength, origin } = memory;
  const box = (
    <input
      type="checkbox"
      aria-label={`Select #${id}`}
      checked={ticks.isTicked(memory)}
      onClick={({ shiftKey }) => ticks.toggle(memory, shiftKey)}
    />
  );
  const details = [
    `#${id}`,
    memory.category !== "HABITS" && sentenceCase(memory.category),
    `from the ${source}`,
    strength > 1 && `said ${strength} times`,
    when(memory.updatedAt),
    origin && <a href={entryLink(origin.sessionId, origin.tag)}>source {formatTag(origin.tag)}</a>,
  ];
  const marks = (
    <span class="marks">
      {memory.unconfirmed > 0 && badge("unconfirmed", "warning")}
      {memory.status === "active" && (memory.isTold ? badge("in the prompt", "accent") : badge("search only"))}
    </span>
  );
  return (
    <Item key={id} lead={box} details={details} trail={[marks, actions]}>
      <p>{content}</p>
      {gloss && (
        <p class="text-light">
          {badge("unconfirmed gloss", "warning")} {gloss}
        </p>
      )}
    </Item>
  );
}

function selectAll({ chosen, setAll }: Ticks<Memory>, count: number): VNode {
  const isAll = chosen.length === count;
  return (
    <label>
      <input
        type="checkbox"
        aria-label="Select all"
        checked={isAll}
        indeterminate={!isAll && chosen.length > 0}
        onChange={() => setAll(!isAll)}
      />
      {chosen.length > 0 ? <b>{`${chosen.length} of ${count} selected`}</b> : `Select all ${count}`}
    </label>
  );
}

function MemoryList({ project, shelf }: { project: string; shelf: Shelf }): VNode {
  const { memories, status, categories, sightings, seenAt } = shelf;
  const listed = found(shelf);
  const ticks = useTicks(listed);
  const [editing, setEditing] = useState<number[]>();
  const isActive = status === "active";

  function actions(chosen: Memory[], look?: string): VNode {
    const idsOf = (own: Memory[]): number[] => own.map(({ id }) => id);
    const change = (verb: Verb, own = chosen): VNode => {
      const label = own.length < chosen.length ? `${sentenceCase(verb)} ${own.length}` : sentenceCase(verb);
      return button(label, () => act("changeMemories", { project, ids: idsOf(own), seenAt, verb }), look);
    };
    const unconfirmed = chosen.filter(awaitsConfirming);
    const edit = button(chosen.length > 1 ? "Merge" : "Edit", () => setEditing(idsOf(chosen)), look);
    return (
      <span class="actions">
        {isActive && unconfirmed.length > 0 && change("confirm", unconfirmed)}
        {isActive && chosen.length <= MOST_MERGED && edit}
        {change(isActive ? "archive" : "restore")}
        {status !== "deleted" && change("delete")}
      </span>
    );
  }
  const subsets = labelsOf(SUBSETS, ({ label, has }) => `${label} (${memories.filter(has).length})`);
  const none = memories.length > 0 || !isActive ? NO_MATCH : project ? NO_MEMORIES : NO_HABITS;
  return (
    <>
      <div class="memory-filters">
        <Filter label="Search memories" />
        <Choice name="status" options={optionsOf(STATUSES)} />
        {isActive && <Choice name="show" options={subsets} />}
        {project && <Choice name="category" options={{ "": "All categories", ...optionsOf(categories) }} />}
        <Choice name="sort" options={labelsOf(SORTS, ({ label }) => label)} />
        {button("Add", () => setEditing([]), "")}
      </div>
      {isActive && memories.length > 0 && <p class="text-light">{forecast(shelf, project)}</p>}
      <div class="memories">
        {listed.length > 0 && (
          <div role="toolbar" aria-label="Selected memories">
            {selectAll(ticks, listed.length)}
            {ticks.chosen.length > 0 ? (
              actions(ticks.chosen, "outline small")
            ) : (
              <small>Shift-click ticks a range</small>
            )}
          </div>
        )}
        <List items={listed} row={(memory) => memoryRow(memory, ticks, actions([memory]))} empty={none} />
      </div>
      {sightings.length > 0 && (
        <Card title="Seen, but not yet a habit">
          <List items={sightings} first={6} row={({ id, content }) => <Item key={id}>{content}</Item>} />
        </Card>
      )}
      {editing && <MemoryEditor project={project} shelf={shelf} ids={editing} onClose={() => setEditing(undefined)} />}
    </>
  );
}

export function Memories({ project }: { project: string }): VNode {
  const isHistory = params.value.view === "history";
  const status = STATUSES.find((own) => own === params.value.status) ?? "active";
  const tab = (label: string, view?: string): VNode => (
    <a
      role="tab"
      href={linkTo(project ? "memories" : "profile", { ...params.value, view })}
      aria-selected={isHistory === Boolean(view)}
    >
      {label}
    </a>
  );
  const show = (shelf: Shelf): VNode => <MemoryList project={project} shelf={shelf} />;
  return (
    <>
      <div role="tablist" aria-label="Views of the memory">
        {tab(project ? "Memories" : "Habits")}
        {tab("History", "history")}
      </div>
      {isHistory ? (
        <MemoryHistory project={project} />
      ) : (
        <Load name="memories" input={{ project, status }} show={show} />
      )}
    </>
  );
}

export const Profile = (): VNode => (
  <>
    <Header title="Profile" about="Your habits, seen again and again. Every project shares them." />
    <Memories project="" />
  </>
);
