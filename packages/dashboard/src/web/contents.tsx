// What a session holds: its prompt, its archive, its compartments and its background calls.
import { PART_STYLES } from "@magic-context/core/status/layout";
import type { BackgroundCall } from "@magic-context/core/store/background-calls";
import type { Range } from "@magic-context/core/store/compartments";
import { formatRange, formatTag, formatTokens } from "@magic-context/core/text/format";
import { sumOf } from "@magic-context/core/text/numbers";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Block, Stretch } from "../server/sessions.ts";
import { Badge, Card, Empty, Fold, List, Load, More, When } from "./parts.tsx";

const TIERS = ["p1", "p2", "p3", "p4"] as const;
const PREVIEW_CHARS = 240;

/** One line for a list, without our own markup and tags. */
const previewOf = (text: string): string =>
  text
    .slice(0, PREVIEW_CHARS * 2)
    .replace(/<ctx-[^>]*?(?:title|path)="([^"]*)"[^>]*>/, "$1: ")
    .replace(/<\/?ctx-[^>]*>|^§\d+§(-§\d+§)?|^\[reasoning\]/g, "")
    .slice(0, PREVIEW_CHARS);

function BlockRow({ id, block, open }: { id: string; block: Block; open?: boolean }): VNode {
  const { label, part, tag, text, tokens, original } = block;
  const summary = (
    <>
      <span class="kind">
        <i class="dot" style={{ background: PART_STYLES[part].color }} /> {label}
      </span>
      <small class="tags">{tag ? formatTag(tag) : original && formatRange(original.start, original.end)}</small>
      <span class="grow clip">{previewOf(text)}</span>
      {tag && original && <Badge tone="warn">stub</Badge>}
      <small>{formatTokens(tokens)}</small>
    </>
  );
  return (
    <Fold summary={summary} open={open}>
      <pre>{text}</pre>
      {original && <Original id={id} range={original} />}
    </Fold>
  );
}

const Original = ({ id, range: { start, end } }: { id: string; range: Range }): VNode => (
  <div class="list">
    <Fold summary={<span class="link">Original, {formatRange(start, end)}</span>}>
      <div class="list">
        <Entries id={id} start={start} end={end} openTag={end - start < 8 ? end : undefined} />
      </div>
    </Fold>
  </div>
);

export function Entries({ openTag, ...input }: { id: string; start: number; end?: number; openTag?: number }): VNode {
  const [more, setMore] = useState(false);
  return (
    <Load name="entries" input={input}>
      {({ blocks, next }) => (
        <>
          {blocks.map((block) => (
            <BlockRow key={block.tag} id={input.id} block={block} open={block.tag === openTag} />
          ))}
          {next &&
            (more ? (
              <Entries {...input} start={next} />
            ) : (
              <More onClick={() => setMore(true)}>Show later entries</More>
            ))}
        </>
      )}
    </Load>
  );
}

export function Prompt({ id }: { id: string }): VNode {
  const card = (title: string, about: string, blocks: Block[]): VNode | false =>
    blocks.length > 0 && (
      <Card
        title={title}
        aside={
          <small>
            {about} · about {formatTokens(sumOf(blocks, ({ tokens }) => tokens))} tokens
          </small>
        }
      >
        <List items={blocks} first={12}>
          {(block) => <BlockRow key={block.tag ?? block.text} id={id} block={block} />}
        </List>
      </Card>
    );
  return (
    <Load name="prompt" input={{ id }}>
      {({ records, tail }) => (
        <>
          <p class="muted">
            The next request, in order, after the host's system prompt and tools. Every summary and stub opens to its
            original.
          </p>
          {card("Record", "changes only at a fold", records)}
          {card("Tail", "the newest steps", tail)}
        </>
      )}
    </Load>
  );
}

function StretchRow({ id, stretch }: { id: string; stretch: Stretch }): VNode {
  const { start, end, kind, title = "Made by code, until a summary is written", type, importance, tier } = stretch;
  const summary = (
    <>
      <small class="tags">{formatRange(start, end)}</small>
      <span class="grow clip">{title}</span>
      {kind === "summary" ? (
        <Badge>{type}</Badge>
      ) : (
        <Badge tone="warn">{kind === "flat" ? "flat summary" : "digest"}</Badge>
      )}
      {importance && (
        <small class="row">
          importance {importance} <meter max={100} value={importance} />
        </small>
      )}
      <span class="kind number">
        <Badge tone={tier ? "accent" : ""}>
          {tier ? (tier < 5 ? `P${tier} in use` : "merged line") : "not in use yet"}
        </Badge>
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      {kind === "summary"
        ? TIERS.map((name, index) => (
            <div class="row top" key={name}>
              <Badge tone={tier === index + 1 ? "accent" : ""}>P{index + 1}</Badge>
              <p class="grow text">{stretch[name]}</p>
            </div>
          ))
        : stretch.p1 && <pre>{stretch.p1}</pre>}
      <Original id={id} range={stretch} />
    </Fold>
  );
}

export const Compartments = ({ id }: { id: string }): VNode => (
  <Load name="compartments" input={{ id }}>
    {(stretches) => (
      <List
        items={stretches}
        empty={
          <Empty
            title="No compartments yet"
            text="The historian writes them in the background, once the agent has moved on from enough work."
          />
        }
      >
        {(stretch) => <StretchRow key={stretch.kind + stretch.start} id={id} stretch={stretch} />}
      </List>
    )}
  </Load>
);

export function Calls({ calls }: { calls: BackgroundCall[] }): VNode {
  const [cached, setCached] = useState(false);
  if (calls.length === 0) {
    return (
      <Empty
        title="No background calls"
        text="Every call that the historian or the sidekick makes for this session is listed here."
      />
    );
  }
  return (
    <>
      <label class="row muted">
        <input type="checkbox" checked={cached} onChange={() => setCached(!cached)} /> Show cached tokens
      </label>
      <List
        items={calls}
        columns={[
          "Agent",
          "Model",
          "Outcome",
          "Fresh input#",
          ...(cached ? ["Cached#"] : []),
          "Output#",
          "Took#",
          "When#",
        ]}
      >
        {(call) => (
          <tr>
            <td>{call.agent}</td>
            <td>{call.model}</td>
            <td>
              <Badge tone={call.outcome === "ok" ? "good" : "bad"}>{call.outcome}</Badge> <small>{call.error}</small>
            </td>
            <td class="number">{formatTokens(call.input + call.cacheWrite)}</td>
            {cached && <td class="number">{formatTokens(call.cacheRead)}</td>}
            <td class="number">{formatTokens(call.output)}</td>
            <td class="number">{(call.ms / 1000).toFixed(1)} s</td>
            <td class="number">
              <When at={call.at} />
            </td>
          </tr>
        )}
      </List>
    </>
  );
}
