import { formatCost, formatPercent, headerOf, legendOf, rowsOf, savingOf } from "@magic-context/core/status/layout";
import type { Status } from "@magic-context/core/status/status";
import { MISS_CAUSES, type Step } from "@magic-context/core/status/steps";
import { cacheText } from "@magic-context/core/status/text";
import { formatTag, formatTokens, plural } from "@magic-context/core/text/format";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Output } from "./api.ts";
import { Chart } from "./chart.tsx";
import { Badge, Card, entryLink, List, Select, When } from "./parts.tsx";

export type Measures = NonNullable<Output<"session">["measures"]>;

const TIMELINE_LENGTHS = ["200", "400", "600"];

function Tiles({ status }: { status: Status }): VNode {
  const { cost, cache, limits } = status;
  const price = (amount: number): string => formatCost(amount, cost.dollarsPerToken);
  const tiles = [
    [
      "Context",
      headerOf(status).right,
      `threshold at ${formatTokens(limits.ceilingTokens)}${limits.source === "assumed" ? "; window assumed" : ""}`,
    ],
    [
      "Cache hits",
      cache.hitShare === undefined ? "none reported" : formatPercent(cache.hitShare),
      `cache ${cacheText(status, Date.now())}`,
    ],
    ["Cost", price(cost.ours), `${price(cost.background)} of it background work`],
    ["Estimated saving", savingOf(status), `against ${price(cost.bare)} for the host alone`],
  ];
  return (
    <div class="columns tiles">
      {tiles.map(([name, value, note]) => (
        <div class="card" key={name}>
          <span class="muted">{name}</span>
          <strong>{value}</strong>
          <small>{note}</small>
        </div>
      ))}
    </div>
  );
}

function Breakdown({ status }: { status: Status }): VNode {
  const slices = legendOf(status);
  const facts = rowsOf(status)
    .slice(0, -1)
    .map(([name, value]) => (
      <small key={name}>
        {name} <b>{value}</b>
      </small>
    ));
  return (
    <Card title="In the prompt now" aside={<div class="row wrap">{facts}</div>}>
      <div class="bar">
        {slices.map(
          ({ part, color, tokens }) => tokens > 0 && <i key={part} style={{ background: color, flexGrow: tokens }} />,
        )}
      </div>
      <div class="row wrap legend">
        {slices.map(({ part, label, color, tokens, percent }) => (
          <span key={part}>
            <i class="dot" style={{ background: color }} /> {label} <b>{formatTokens(tokens)}</b>{" "}
            <small>{percent}</small>
          </span>
        ))}
      </div>
    </Card>
  );
}

function Timeline({ id, all }: { id: string; all: Step[] }): VNode {
  const [length, setLength] = useState("200");
  const steps = all.slice(-Number(length));
  const misses = steps.flatMap((step) => (step.miss ? { ...step, miss: step.miss } : [])).reverse();
  const describe = (index: number): string => {
    const { miss, reported } = steps[index] as Step;
    return [miss && `· ${MISS_CAUSES[miss]}`, !reported && "(estimated)"].filter(Boolean).join(" ");
  };
  const lengths = TIMELINE_LENGTHS.map((count) => [count, `Last ${count} requests`] as const);
  return (
    <Card
      title="Cache"
      aside={<Select label="Length of the timeline" value={length} options={lengths} onChange={setLength} />}
    >
      <Chart
        label={`${plural(misses.length, "miss", "misses")} in ${plural(steps.length, "request")}`}
        first={steps[0]?.number ?? 1}
        format={formatTokens}
        describe={describe}
        lines={[
          {
            label: "Prompt, on a hit",
            tone: "accent",
            kind: "bars",
            values: steps.map((step) => (step.miss ? null : step.promptTokens)),
          },
          {
            label: "Prompt, on a miss",
            tone: "fold",
            kind: "bars",
            values: steps.map((step) => (step.miss ? step.promptTokens : null)),
          },
          { label: "Read from cache", tone: "cached", kind: "bars", values: steps.map((step) => step.usage.cacheRead) },
        ]}
      />
      <List items={misses} first={6} columns={["Request", "Cause of the miss", "Prompt#", "Not cached#", "When#"]}>
        {({ number, tag, miss, promptTokens, usage, at, reported }) => (
          <tr key={number}>
            <td>
              {number} <a href={entryLink(id, tag)}>{formatTag(tag)}</a>
            </td>
            <td>
              {MISS_CAUSES[miss]} {!reported && <Badge>estimated</Badge>}
            </td>
            <td class="number">{formatTokens(promptTokens)}</td>
            <td class="number">{formatTokens(promptTokens - usage.cacheRead)}</td>
            <td class="number">
              <When at={at} />
            </td>
          </tr>
        )}
      </List>
    </Card>
  );
}

export function Overview({ id, measures: { status, series, steps } }: { id: string; measures: Measures }): VNode {
  const { dollarsPerToken } = status.cost;
  const folds = new Set(series.folds);
  const compare = (label: string, ours: number[], bare: number[], format: (value: number) => string): VNode => (
    <Chart
      label={label}
      first={1}
      format={format}
      lines={[
        { label: "Magic Context", tone: "accent", kind: "area", values: ours },
        { label: "Host alone (est.)", tone: "muted", kind: "dashed", values: bare },
        {
          label: "Fold",
          tone: "fold",
          kind: "dots",
          values: ours.map((value, index) => (folds.has(index) ? value : null)),
        },
      ]}
    />
  );
  const errors = [{ name: "historian", ...status.historian }, ...status.jobs].filter(({ error }) => error);
  return (
    <>
      {errors.map(({ name, error }) => (
        <p class="notice" key={name}>
          The {name}'s last call failed: {error}
        </p>
      ))}
      <Tiles status={status} />
      <Breakdown status={status} />
      <div class="columns">
        <Card
          title="Prompt size"
          aside={
            <small>
              {plural(status.requests, "request")}, {plural(status.folds, "fold")}
            </small>
          }
        >
          {compare("Prompt size by request", series.prompt, series.barePrompt, formatTokens)}
        </Card>
        <Card
          title="Cost so far"
          aside={<small>{dollarsPerToken ? "at the current model's prices" : "in plain input tokens"}</small>}
        >
          {compare("Total cost by request", series.cost, series.bareCost, (cost) =>
            dollarsPerToken ? formatCost(cost, dollarsPerToken) : formatTokens(cost),
          )}
        </Card>
      </div>
      <Timeline id={id} all={steps} />
    </>
  );
}
