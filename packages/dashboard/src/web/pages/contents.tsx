// What a session holds: its prompt, its archive, its compartments and its background calls.

import { formatRange, formatTag, formatTokens, PART_STYLES, sumOf } from "@magic-context/core/display";
import type { Range } from "@magic-context/core/history";
import type { BackgroundCall } from "@magic-context/core/store";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Block, Stretch } from "../../server/contents.ts";
import { entryLink, params } from "../address.ts";
import type { Output } from "../api.ts";
import { List, Load, Pages, Table } from "../ui/lists.tsx";
import { badge, Card, empty, Fold, NO_REQUEST, when } from "../ui/parts.tsx";

type OfSession = { id: string };

const TIERS = ["p1", "p2", "p3", "p4"] as const;
const PREVIEW_CHARS = 240;
const ENTRIES_BEFORE = 3;
const NO_COMPARTMENTS = empty("No compartments yet", "The historian writes them once the agent has moved on.");
const NO_CALLS = empty(
  "No background calls",
  "What the historian and the sidekick ask for this session is listed here.",
);

/** One line for a list, without our own markup and tags. */
const previewOf = (text: string): string =>
  text
    .slice(0, PREVIEW_CHARS * 2)
    .replace(/<ctx-[^>]*?(?:title|path)="([^"]*)"[^>]*>/, "$1: ")
    .replace(/<\/?ctx-[^>]*>|^§\d+§(-§\d+§)?|^\[reasoning\]/g, "")
    .slice(0, PREVIEW_CHARS);

function blockRow(id: string, { label, part, tag, text, tokens, original, removed }: Block, open?: boolean): VNode {
  const summary = (
    <>
      <span class="slot">
        <i class="dot" style={{ background: PART_STYLES[part].color }} /> {label}
      </span>
      <small class="slot tags">{tag ? formatTag(tag) : original && formatRange(original.start, original.end)}</small>
      <span class="grow clip">{removed ? <del>{previewOf(text)}</del> : previewOf(text)}</span>
      {removed && badge("removed in the host", "danger")}
      {tag && original && badge("stub", "warning")}
      <small>{formatTokens(tokens)}</small>
    </>
  );
  return (
    <Fold key={tag ?? text} summary={summary} open={open}>
      <pre class="text">{text}</pre>
      {original && originalOf(id, original)}
    </Fold>
  );
}

const entries = (input: OfSession & Pick<Range, "start"> & Partial<Range>, openTag?: number): VNode => (
  <div class="list" key={input.start}>
    <Pages name="entries" input={input} row={(block) => blockRow(input.id, block, block.tag === openTag)} />
  </div>
);

const originalOf = (id: string, { start, end }: Range): VNode => (
  <Fold summary={`Original, ${formatRange(start, end)}`}>
    {entries({ id, start, end }, end - start < 8 ? end : undefined)}
  </Fold>
);

export function Archive({ id }: OfSession): VNode {
  const tag = Number(params.value.tag) || 1;
  const start = Math.max(1, tag - ENTRIES_BEFORE);
  return (
    <>
      <p class="text-light">
        Every entry, word for word. {start > 1 && <a href={entryLink(id, Math.max(1, tag - 30))}>Show earlier ones</a>}
      </p>
      {entries({ id, start }, tag)}
    </>
  );
}

export function Prompt({ id }: OfSession): VNode {
  const card = (title: string, about: string, blocks: Block[]): VNode => (
    <Card title={title} aside={`${about} · about ${formatTokens(sumOf(blocks, ({ tokens }) => tokens))} tokens`}>
      <List items={blocks} first={12} row={(block) => blockRow(id, block)} />
    </Card>
  );
  const show = ({ records, tail }: Output<"prompt">): VNode => (
    <>
      <p class="text-light">
        The next request, after the host's system prompt and tools. Stubs open to their originals.
      </p>
      {records.length > 0 && card("Record", "changes only at a fold", records)}
      {tail.length > 0 ? card("Tail", "the newest steps", tail) : NO_REQUEST}
    </>
  );
  return <Load name="prompt" input={{ id }} show={show} />;
}

function stretchRow(id: string, stretch: Stretch): VNode {
  const { start, end, kind, title = "Made by code, until a summary is written", type, importance, tier } = stretch;
  const use = tier ? badge(tier < 5 ? `P${tier} in use` : "merged line", "accent") : badge("not in use yet");
  const summary = (
    <>
      <small class="slot tags">{formatRange(start, end)}</small>
      <span class="grow clip">{title}</span>
      {kind === "summary" ? badge(type) : badge(kind === "flat" ? "flat summary" : "digest", "warning")}
      {importance && <small>importance {importance}</small>}
      {importance && <progress max={100} value={importance} />}
      <span class="slot number">{use}</span>
    </>
  );
  const tiers = TIERS.map((name, index) => (
    <p class="text" key={name}>
      {badge(name.toUpperCase(), tier === index + 1 ? "accent" : "secondary")} {stretch[name]}
    </p>
  ));
  return (
    <Fold key={kind + start} summary={summary}>
      {kind === "summary" ? tiers : stretch.p1 && <pre class="text">{stretch.p1}</pre>}
      {originalOf(id, stretch)}
    </Fold>
  );
}

export const Compartments = ({ id }: OfSession): VNode => (
  <div class="list">
    <Pages name="compartments" input={{ id }} row={(stretch) => stretchRow(id, stretch)} empty={NO_COMPARTMENTS} />
  </div>
);

export function Calls({ id }: OfSession): VNode {
  const [showsCached, setShowsCached] = useState(false);
  const table = (calls: BackgroundCall[]): VNode => (
    <Table<BackgroundCall>
      items={calls}
      empty={NO_CALLS}
      columns={{
        Agent: ({ agent }) => agent,
        Model: ({ model }) => model,
        Outcome: ({ outcome, error }) => [badge(outcome, outcome === "ok" ? "success" : "danger"), " ", error],
      }}
      figures={{
        "Fresh input": ({ input, cacheWrite }) => formatTokens(input + cacheWrite),
        ...(showsCached && { Cached: ({ cacheRead }) => formatTokens(cacheRead) }),
        Output: ({ output }) => formatTokens(output),
        Took: ({ ms }) => `${(ms / 1000).toFixed(1)} s`,
        When: ({ at }) => when(at),
      }}
    />
  );
  return (
    <>
      <label>
        <input type="checkbox" checked={showsCached} onChange={() => setShowsCached(!showsCached)} /> Show cached tokens
      </label>
      <Load name="calls" input={{ id }} show={table} />
    </>
  );
}
