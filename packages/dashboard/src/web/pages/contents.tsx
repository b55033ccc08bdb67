// What a session holds: its prompt, its compartments and its background calls.

import { formatRange, formatTag, formatTokens, PART_STYLES, sumOf } from "@magic-context/core/display";
import type { Range } from "@magic-context/core/history";
import type { BackgroundCall } from "@magic-context/core/store";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Block, Stretch } from "../../server/contents.ts";
import { entryLink, linkTo, params } from "../address.ts";
import type { Output } from "../api.ts";
import { usePlace } from "../place.ts";
import { List, Load, Pages, Table } from "../ui/lists.tsx";
import { useMarks } from "../ui/marks.ts";
import { badge, Card, empty, Fold, NO_REQUEST, when } from "../ui/parts.tsx";
import { EntryView } from "./entry.tsx";

type OfSession = { id: string };

const TIERS = ["p1", "p2", "p3", "p4"] as const;
const PREVIEW_CHARS = 240;
const FIRST_BLOCKS = 12;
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

function blockRow(id: string, { label, part, tag, text, tokens, original }: Block): VNode {
  const summary = (
    <>
      <span class="slot kind clip" title={label}>
        <i class="dot" style={{ background: PART_STYLES[part].color }} /> {label}
      </span>
      <small class="slot tags">{tag ? formatTag(tag) : original && formatRange(original.start, original.end)}</small>
      <span class="grow clip">{previewOf(text)}</span>
      {tag && original && badge("stub", "warning")}
      <small>{formatTokens(tokens)}</small>
    </>
  );
  return (
    <Fold key={tag ?? text} name={`${label} ${tag ?? previewOf(text)}`} summary={summary}>
      <pre class="text">{text}</pre>
      {original && originalOf(id, original)}
    </Fold>
  );
}

const originalOf = (id: string, { start, end }: Range): VNode => (
  <Fold summary={`Original, ${formatRange(start, end)}`}>
    <div class="batch">
      <Pages
        name="entries"
        input={{ id, start, end }}
        row={(entry) => <EntryView key={entry.tag} sessionId={id} entry={entry} />}
      />
    </div>
  </Fold>
);

export function Prompt({ id }: OfSession): VNode {
  const sizeOf = (blocks: Block[]): string => formatTokens(sumOf(blocks, ({ tokens }) => tokens));
  const card = (title: string, about: string, blocks: Block[], fromEnd?: boolean): VNode => (
    <Card title={title} aside={`${about} · ${sizeOf(blocks)} tokens`}>
      <List items={blocks} first={FIRST_BLOCKS} fromEnd={fromEnd} row={(block) => blockRow(id, block)} />
    </Card>
  );
  const show = ({ records, tail, promptTokens, fixedTokens }: Output<"prompt">): VNode => {
    if (tail.length === 0) return NO_REQUEST;
    return (
      <>
        <p class="text-light">
          The next request has <b>{formatTokens(promptTokens)}</b> tokens: {formatTokens(fixedTokens)} of system prompt
          and tools, then what is below. Summaries and stubs open to their originals.
        </p>
        {records.length > 0 && card("Record", "changes only at a fold", records)}
        {card("Tail", "the newest steps", tail, true)}
      </>
    );
  };
  return <Load name="prompt" input={{ id }} show={show} />;
}

function StretchRow({ id, stretch }: OfSession & { stretch: Stretch }): VNode {
  const texts = useRef<HTMLDivElement>(null);
  useMarks(texts);
  const { start, end, kind, title = "Made by code, until a summary is written", type, importance, tier } = stretch;
  const use = tier ? badge(tier < 5 ? `P${tier} in use` : "merged line", "accent") : badge("not in use yet");
  const summary = (
    <>
      <small class="slot tags">{formatRange(start, end)}</small>
      <span class="grow clip title">{title}</span>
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
    <Fold name={kind + start} summary={summary} open={Boolean(params.value.tag)}>
      <div class="vstack" ref={texts}>
        {kind === "summary" ? tiers : stretch.p1 && <pre class="text">{stretch.p1}</pre>}
      </div>
      {originalOf(id, stretch)}
    </Fold>
  );
}

export function Compartments({ id }: OfSession): VNode {
  const tag = Number(params.value.tag) || undefined;
  const row = (stretch: Stretch): VNode => <StretchRow key={stretch.kind + stretch.start} id={id} stretch={stretch} />;
  return (
    <>
      {tag && (
        <p class="text-light">
          Only what covers <a href={entryLink(id, tag)}>{formatTag(tag)}</a>.{" "}
          <a href={linkTo("session", { id, tab: "compartments" })}>Show all compartments</a>
        </p>
      )}
      <div class="list">
        <Pages
          name="compartments"
          input={{ id, tag }}
          row={row}
          empty={tag ? originalOf(id, { start: tag, end: tag }) : NO_COMPARTMENTS}
        />
      </div>
    </>
  );
}

export function Calls({ id }: OfSession): VNode {
  const [showsCached, setShowsCached] = usePlace("cached", false);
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
