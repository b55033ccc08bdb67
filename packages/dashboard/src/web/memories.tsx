import type { Category, Memory, Status } from "@magic-context/core/store/memories";
import { formatTag } from "@magic-context/core/text/format";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ChangeLine } from "../server/memory.ts";
import { act, attempt, type Output, useQuery } from "./api.ts";
import {
  Badge,
  Button,
  Card,
  type Children,
  Empty,
  entryLink,
  Filter,
  Fold,
  List,
  Load,
  matches,
  NO_MATCH,
  type Params,
  Select,
  sentenceCase,
  Waiting,
  When,
} from "./parts.tsx";

const STATUSES: Status[] = ["active", "archived", "merged", "deleted", "withdrawn"];
const NO_MEMORIES = (
  <Empty
    title="Nothing is remembered yet"
    text="The historian keeps lasting facts as you work. You can also add one here, or ask the agent to remember it."
  />
);
const NO_HABITS = (
  <Empty
    title="No habits yet"
    text="A habit joins the profile once the dreamer has seen it several times. You can also add one here."
  />
);

/** A dialog around one text. It stays open if saving fails, and says why. */
export function Editor(
  props: { title: string; text: string; save(text: string): Promise<string | undefined>; onClose(): void } & Children,
): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [text, setText] = useState(props.text);
  const [problem, setProblem] = useState<string>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    const refusal = await props.save(text);
    if (refusal) setProblem(refusal);
    else dialog.current?.close();
  };
  return (
    <dialog ref={dialog} onClose={props.onClose} aria-label={props.title}>
      <form onSubmit={submit}>
        <h2>{props.title}</h2>
        <textarea
          aria-label="Text"
          rows={5}
          required
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        {problem && (
          <p class="notice" role="alert">
            {problem}
          </p>
        )}
        <div class="row">
          <span class="grow">{props.children}</span>
          <Button onClick={() => dialog.current?.close()}>Cancel</Button>
          <button type="submit">Save</button>
        </div>
      </form>
    </dialog>
  );
}

function MemoryEditor({
  project,
  chosen,
  categories,
  onClose,
}: {
  project: string;
  chosen: Memory[];
  categories: readonly Category[];
  onClose(): void;
}): VNode {
  const [category, setCategory] = useState(chosen[0]?.category ?? (categories[0] as Category));
  const ids = chosen.map(({ id }) => id);
  return (
    <Editor
      title={`${["New memory", "Edit"][ids.length] ?? "Merge"} ${ids.map((id) => `#${id}`).join(", ")}`}
      text={chosen.map(({ content }) => content).join(" ")}
      save={(content) => attempt("saveMemory", { project, ids, content, category })}
      onClose={onClose}
    >
      {categories.length > 1 && (
        <Select
          label="Category"
          value={category}
          options={categories.map((name) => [name, sentenceCase(name)])}
          onChange={setCategory}
        />
      )}
    </Editor>
  );
}

export const Change = ({ change, children }: { change: ChangeLine } & Children): VNode => (
  <div class="row item top">
    <span class="kind">
      <Badge>{change.action}</Badge>
    </span>
    <div class="grow text">
      {change.before && change.before !== change.content && <del class="muted">{change.before}</del>}
      <p>{change.content}</p>
      <small>
        {[`#${change.memoryId}`, change.task ?? change.actor, change.reason].filter(Boolean).join(" · ")} ·{" "}
        <When at={change.at} />
      </small>
    </div>
    {children}
  </div>
);

export function Memories({ project, params }: { project: string; params: Params }): VNode {
  const [status, setStatus] = useState<Status>("active");
  const [category, setCategory] = useState("");
  const [filter, setFilter] = useState(params.filter ?? "");
  const [selected, setSelected] = useState<number[]>([]);
  const [editing, setEditing] = useState<Memory[]>();
  const actions = (chosen: Memory[]): VNode[] => {
    const move = (verb: "archive" | "delete" | "restore"): VNode => (
      <Button onClick={() => act("moveMemories", { project, ids: chosen.map(({ id }) => id), verb })}>
        {sentenceCase(verb)}
      </Button>
    );
    const edit = <Button onClick={() => setEditing(chosen)}>{chosen.length > 1 ? "Merge" : "Edit"}</Button>;
    return [
      ...(status === "active" ? [edit, move("archive")] : [move("restore")]),
      ...(status === "deleted" ? [] : [move("delete")]),
    ];
  };
  const row = (memory: Output<"memories">["memories"][number]): VNode => {
    const { id, content, source, strength, origin } = memory;
    const toggle = (): void =>
      setSelected(selected.includes(id) ? selected.filter((other) => other !== id) : [...selected, id]);
    return (
      <div class="row item top" key={id}>
        <input type="checkbox" aria-label={`Select #${id}`} checked={selected.includes(id)} onChange={toggle} />
        <div class="grow text">
          <p>{content}</p>
          <small>
            {project && <Badge tone="accent">{sentenceCase(memory.category)}</Badge>} #{id} · from the {source}
            {strength > 1 && ` · said ${strength} times`} · <When at={memory.updatedAt} />
            {origin && (
              <>
                {" "}
                · <a href={entryLink(origin.sessionId, origin.tag)}>source {formatTag(origin.tag)}</a>
              </>
            )}
          </small>
        </div>
        <span class="actions">{actions([memory])}</span>
      </div>
    );
  };
  const query = useQuery("memories", { project, status });
  const { memories, categories = [], sightings = [] } = query.data ?? {};
  const found = memories?.filter(
    (own) =>
      (!category || own.category === category) &&
      (/^#\d+$/.test(filter) ? filter === `#${own.id}` : matches(own.content, filter)),
  );
  const chosen = found?.filter(({ id }) => selected.includes(id)) ?? [];
  const empty = memories?.length || status !== "active" ? NO_MATCH : project ? NO_MEMORIES : NO_HABITS;
  return (
    <>
      <div class="row wrap">
        <Filter label="Search memories" value={filter} onInput={setFilter} />
        <Select
          label="Status"
          value={status}
          options={STATUSES.map((name) => [name, sentenceCase(name)])}
          onChange={setStatus}
        />
        {project && (
          <Select
            label="Category filter"
            value={category}
            options={[["", "All categories"], ...categories.map((name) => [name, sentenceCase(name)] as const)]}
            onChange={setCategory}
          />
        )}
        <small class="grow">
          {chosen.length > 0 && `${chosen.length} selected of `}
          {found?.length} {status}
        </small>
        {chosen.length > 1 && actions(chosen)}
        <button type="submit" onClick={() => setEditing([])}>
          Add
        </button>
      </div>
      {found ? (
        <List items={found} empty={empty}>
          {row}
        </List>
      ) : (
        <Waiting error={query.error} />
      )}
      {sightings.length > 0 && (
        <Card title="Seen, but not yet a habit">
          <List items={sightings} first={6}>
            {({ id, content }) => (
              <p class="item text" key={id}>
                {content}
              </p>
            )}
          </List>
        </Card>
      )}
      <div class="list">
        <Fold summary="Recent changes">
          <Load name="changes" input={{ project }}>
            {(changes) => (
              <List items={changes} empty={<p class="muted">Nothing has changed yet.</p>}>
                {(change) => (
                  <Change key={change.id} change={change}>
                    <Button onClick={() => act("undo", { project, batch: change.batch })}>Undo</Button>
                  </Change>
                )}
              </List>
            )}
          </Load>
        </Fold>
      </div>
      {editing && (
        <MemoryEditor
          project={project}
          chosen={editing}
          categories={categories}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}
