import { formatTag } from "@magic-context/core/display";
import type { Hit } from "@magic-context/core/search";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { entryLink, linkTo, params, setParam } from "../address.ts";
import type { Output } from "../api.ts";
import { Choice } from "../ui/controls.tsx";
import { List, Load } from "../ui/lists.tsx";
import { badge, empty, Item, NO_MATCH, when } from "../ui/parts.tsx";

const SOURCES = {
  "": "Everything",
  message: "Messages",
  tool: "Tool output",
  compartment: "Compartments",
  memory: "Memories",
  note: "Notes",
  commit: "Commits",
};
const WORD = /([\p{L}\p{N}]{3,})/gu;
const HINT = "A question, a name or an exact value";
const NO_QUERY = empty("Nothing is lost", "What has left the prompt is still here. Ask why, or paste an error.");

export function Search({ project }: { project: string }): VNode {
  const { query = "", source } = params.value;
  const [typed, setTyped] = useState(query);
  const sought = new Set(query.toLowerCase().match(WORD));
  const row = ({ source, label, session, tag, id, timestamp, text }: Hit): VNode => {
    const link = session && tag && <a href={entryLink(session, tag)}>Open {formatTag(tag)}</a>;
    const memoryLink = source === "memory" && <a href={linkTo("memories", { project, filter: `#${id}` })}>Open</a>;
    return (
      <Item details={[[badge(label, "accent"), " ", when(timestamp)], link, memoryLink]}>
        <p class={source === "tool" ? "mono" : ""}>
          {text.split(WORD).map((piece) => (sought.has(piece.toLowerCase()) ? <mark>{piece}</mark> : piece))}
        </p>
      </Item>
    );
  };
  const show = ({ hits, mode, partial }: Output<"search">): VNode => (
    <>
      <small>
        By {mode === "hybrid" && "meaning and by "}keyword. {partial && "Indexing is still under way."}
      </small>
      <List items={hits} row={row} empty={NO_MATCH} />
    </>
  );
  const submit = (event: Event): void => {
    event.preventDefault();
    setParam("query", typed.trim());
  };
  const input = { project, query, source: source as Hit["source"] | undefined };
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
      {query ? <Load key={query + source} name="search" input={input} show={show} /> : NO_QUERY}
    </>
  );
}
