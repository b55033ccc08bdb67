import { formatRange, plural } from "@magic-context/core/display";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { ShownHit } from "../../server/search.ts";
import { goTo, linkTo, params } from "../address.ts";
import type { Output } from "../api.ts";
import { Choice } from "../ui/controls.tsx";
import { List, Load } from "../ui/lists.tsx";
import { patternOf } from "../ui/marks.ts";
import { badge, empty, Fold, Item, NO_MATCH, notice, when } from "../ui/parts.tsx";

type OfProject = { project: string };

const SOURCES = {
  "": "Everything",
  message: "Messages",
  tool: "Tool output",
  compartment: "Compartments",
  memory: "Memories",
  note: "Notes",
  commit: "Commits",
};
const HINT = "A question, a name or an exact value";
const NO_QUERY = empty("Nothing is lost", "What has left the prompt is still here. Ask why, or paste an error.");
const NO_WORDS = "No hit holds a word of the query. They are only the nearest in meaning, and may be beside the point.";

function linkOf({ source, session, tag, endTag, id, words }: ShownHit, project: string): ComponentChildren {
  const mark = words.join(" ") || undefined;
  if (source === "memory") return <a href={linkTo("memories", { project, filter: `#${id}`, mark })}>Open</a>;
  if (source === "note") return <a href={linkTo("notes", { project, note: id, mark })}>Open</a>;
  if (!session || !tag) return undefined;
  const tab = source === "compartment" ? "compartments" : "archive";
  const href = linkTo("session", { id: session, tab, tag, mark });
  return <a href={href}>Open {formatRange(tag, endTag ?? tag)}</a>;
}

function hitRow(hit: ShownHit, project: string): VNode {
  const { source, label, timestamp, text, words, sessionTitle, holdsWords } = hit;
  const details = [when(timestamp), !holdsWords && "by meaning only", linkOf(hit, project)];
  return (
    <Item details={details}>
      <small class="clip hit-source">
        {badge(label, "accent")} {sessionTitle && `in “${sessionTitle}”`}
      </small>
      <p class={source === "tool" ? "mono" : ""}>
        {text.split(patternOf(words)).map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece))}
      </p>
    </Item>
  );
}

function results({ hits, mode, partial }: Output<"search">, project: string): VNode {
  const list = <List items={hits} row={(hit) => hitRow(hit, project)} empty={NO_MATCH} />;
  const isBesideThePoint = hits.length > 0 && !hits.some(({ holdsWords }) => holdsWords);
  return (
    <>
      <small>
        By {mode === "hybrid" && "meaning and by "}keyword. {partial && "Indexing is still under way."}
      </small>
      {isBesideThePoint && notice(NO_WORDS)}
      {isBesideThePoint ? <Fold summary={`Show the nearest ${plural(hits.length, "hit")}`}>{list}</Fold> : list}
    </>
  );
}

export function Search({ project }: OfProject): VNode {
  const { query = "", source } = params.value;
  const [typed, setTyped] = useState(query);
  useLayoutEffect(() => setTyped(query), [query]);
  // The same query is asked anew each time, since more may have been said meanwhile.
  const [searches, setSearches] = useState(0);
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    goTo({ query: typed.trim() || undefined });
    setSearches(searches + 1);
  };
  const input = { project, query, source: source as ShownHit["source"] | undefined };
  const show = (found: Output<"search">): VNode => results(found, project);
  return (
    <>
      <form class="hstack" onSubmit={submit}>
        <input
          type="search"
          class="grow"
          aria-label={HINT}
          placeholder={HINT}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <Choice name="source" options={SOURCES} />
        <button type="submit">Search</button>
      </form>
      {query ? <Load key={[query, source, searches].join()} name="search" input={input} show={show} /> : NO_QUERY}
    </>
  );
}
