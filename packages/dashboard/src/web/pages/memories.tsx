import { formatTag } from "@magic-context/core/display";
import type { Category, Status } from "@magic-context/core/memory";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ChangeLine } from "../../server/memory.ts";
import { entryLink, matches, params } from "../address.ts";
import { act, attempt, type Output } from "../api.ts";
import { button, Choice, Filter, optionsOf } from "../ui/controls.tsx";
import { edit } from "../ui/editor.tsx";
import { List, Load } from "../ui/lists.tsx";
import { badge, Card, empty, Fold, Header, Item, NO_MATCH, sentenceCase, when } from "../ui/parts.tsx";

type Memory = Output<"memories">["memories"][number];

const STATUSES: Status[] = ["active", "archived", "merged", "deleted", "withdrawn"];
const NO_MEMORIES = empty(
  "Nothing is remembered yet",
  "The historian keeps lasting facts as you work. You can also add one here, or ask the agent to remember it.",
);
const NO_HABITS = empty("No habits yet", "The dreamer adds what it has seen several times. You can also add one here.");

export function changeRow({ id, action, before, content, ...change }: ChangeLine, trail?: VNode): VNode {
  const details = [`#${change.memoryId}`, change.task ?? change.actor, change.reason, when(change.at)];
  return (
    <Item key={id} lead={<span class="slot">{badge(action)}</span>} details={details} trail={trail}>
      {before && before !== content && <del>{before}</del>}
      <p>{content}</p>
    </Item>
  );
}

function recentChanges(project: string): VNode {
  const row = (change: ChangeLine): VNode =>
    changeRow(
      change,
      button("Undo", () => act("undo", { project, batch: change.batch })),
    );
  const show = (changes: ChangeLine[]): VNode => (
    <List items={changes} row={row} empty={<p>Nothing has changed yet.</p>} />
  );
  return (
    <Fold summary="Recent changes">
      <Load name="recentChanges" input={{ project }} show={show} />
    </Fold>
  );
}

function Shelf({ project, memories, categories, sightings }: { project: string } & Output<"memories">): VNode {
  const { status = "active", category, filter = "" } = params.value;
  const [selected, setSelected] = useState<number[]>([]);
  const compose = (chosen: Memory[]): void => {
    const ids = chosen.map(({ id }) => id);
    edit({
      title: `${["New memory", "Edit"][ids.length] ?? "Merge"} ${ids.map((id) => `#${id}`).join(", ")}`,
      text: chosen.map(({ content }) => content).join(" "),
      category: chosen[0]?.category,
      categories,
      save: (content, own) => attempt("saveMemory", { project, ids, content, category: own as Category }),
    });
  };
  const actions = (chosen: Memory[], look?: string): VNode => {
    const move = (verb: "archive" | "delete" | "restore"): VNode =>
      button(sentenceCase(verb), () => act("moveMemories", { project, ids: chosen.map(({ id }) => id), verb }), look);
    return (
      <span class="hstack gap-1">
        {status === "active" && button(chosen.length > 1 ? "Merge" : "Edit", () => compose(chosen), look)}
        {move(status === "active" ? "archive" : "restore")}
        {status !== "deleted" && move("delete")}
      </span>
    );
  };
  const row = (memory: Memory): VNode => {
    const { id, content, source, strength, origin } = memory;
    const isSelected = selected.includes(id);
    const toggle = (): void => setSelected(isSelected ? selected.filter((other) => other !== id) : [...selected, id]);
    const box = <input type="checkbox" aria-label={`Select #${id}`} checked={isSelected} onChange={toggle} />;
    const details = [
      project && badge(sentenceCase(memory.category), "accent"),
      `#${id}`,
      `from the ${source}`,
      memory.unconfirmed > 0 && "unconfirmed: edit and save to make it your rule",
      strength > 1 && `said ${strength} times`,
      when(memory.updatedAt),
      origin && <a href={entryLink(origin.sessionId, origin.tag)}>source {formatTag(origin.tag)}</a>,
    ];
    return (
      <Item key={id} lead={box} details={details} trail={actions([memory])}>
        <p>{content}</p>
        {memory.gloss && <p>(unconfirmed) gloss: {memory.gloss}</p>}
      </Item>
    );
  };
  const found = memories
    .filter((own) => !category || own.category === category)
    .filter(({ id, content }) => (/^#\d+$/.test(filter) ? filter === `#${id}` : matches(content)));
  const chosen = found.filter(({ id }) => selected.includes(id));
  const none = memories.length > 0 || status !== "active" ? NO_MATCH : project ? NO_MEMORIES : NO_HABITS;
  return (
    <>
      <div class="hstack">
        <Filter label="Search memories" />
        <Choice name="status" options={optionsOf(STATUSES)} />
        {project && <Choice name="category" options={{ "": "All categories", ...optionsOf(categories) }} />}
        <small class="grow">{chosen.length > 0 ? `${chosen.length} selected` : `${found.length} ${status}`}</small>
        {chosen.length > 1 && actions(chosen, "outline")}
        {button("Add", () => compose([]), "")}
      </div>
      <List items={found} row={row} empty={none} />
      {sightings.length > 0 && (
        <Card title="Seen, but not yet a habit">
          <List items={sightings} first={6} row={({ id, content }) => <Item key={id}>{content}</Item>} />
        </Card>
      )}
      <div class="list">{recentChanges(project)}</div>
    </>
  );
}

export function Memories({ project }: { project: string }): VNode {
  const status = (params.value.status ?? "active") as Status;
  return <Load name="memories" input={{ project, status }} show={(data) => <Shelf project={project} {...data} />} />;
}

export const Profile = (): VNode => (
  <>
    <Header title="Profile" about="Your habits, seen again and again. Every project shares them." />
    <Memories project="" />
  </>
);
