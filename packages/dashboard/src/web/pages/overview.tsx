import {
  figuresOf,
  formatCost,
  formatPercent,
  formatTag,
  formatTokens,
  headerOf,
  legendOf,
  missText,
  plural,
  promptTokensOf,
  savingOf,
} from "@magic-context/core/display";
import type { Status } from "@magic-context/core/history";
import type { Period } from "@magic-context/core/store";
import type { VNode } from "preact";
import type { ShownRequest } from "../../server/sessions.ts";
import { entryLink, params } from "../address.ts";
import type { Output } from "../api.ts";
import { Chart, loadPlot } from "../ui/chart.tsx";
import { Choice } from "../ui/controls.tsx";
import { Load, Table } from "../ui/lists.tsx";
import { badge, Card, dotted, NO_REQUEST, notice, when } from "../ui/parts.tsx";

const LENGTHS = { 200: "Last 200 requests", 400: "Last 400 requests", 600: "Last 600 requests" };

const tile = (name: string, value: string, note: string): VNode => (
  <div class="card vstack gap-1">
    <span class="text-light">{name}</span>
    <strong class="figure">{value}</strong>
    <small>{note}</small>
  </div>
);

function tiles(status: Status): VNode {
  const { cost, background, hitShare, cacheExpiresAt, limits } = status;
  const price = (amount: number): string => formatCost(amount, cost.unit);
  const assumed = limits.source === "assumed" ? "; window assumed" : "";
  // A time of day stays true on a page that is left open.
  const lifetime = (end: number): string =>
    end > Date.now() ? `warm until ${new Date(end).toTimeString().slice(0, 5)}` : "expired";
  const cache = `cache ${cacheExpiresAt ? lifetime(cacheExpiresAt) : "lifetime unknown"}`;
  return (
    <div class="columns tiles">
      {tile("Context", headerOf(status).right.text, `threshold at ${formatTokens(limits.thresholdTokens)}${assumed}`)}
      {tile("Cache hits", hitShare ? formatPercent(hitShare) : "none reported", cache)}
      {tile("Cost", price(cost.ours), `${price(background.cost)} of it background work`)}
      {tile("Estimated saving", savingOf(status), `against ${price(cost.bare)} for the host alone`)}
    </div>
  );
}

/** These count all that there is, whether it is in the prompt or not. */
function counts(status: Status): VNode {
  const figures = figuresOf(status).map(([label, { text }]) => [`${label} `, <b key={label}>{text}</b>]);
  return <Card title="Session and project" aside={dotted(figures.slice(0, -1))} />;
}

function breakdown(status: Status): VNode {
  const slices = legendOf(status);
  return (
    <Card title="In the prompt now">
      <div class="bar flex">
        {slices.map(
          ({ color, tokens }) => tokens > 0 && <i key={color} style={{ background: color, flexGrow: tokens }} />,
        )}
      </div>
      <div class="hstack legend">
        {slices.map(({ label, color, tokens, percent }) => (
          <small key={label}>
            <i class="dot" style={{ background: color }} /> {label} <b>{formatTokens(tokens)}</b> {percent}
          </small>
        ))}
      </div>
    </Card>
  );
}

const comparison = (curves: Period[], ours: keyof Period, bare: keyof Period, format: typeof formatTokens): VNode => (
  <Chart
    label="By request, with Magic Context and with the host alone"
    points={curves}
    format={format}
    lines={{
      "Magic Context": { kind: "area", tone: "primary", of: (point) => point[ours] },
      "Host alone (est.)": { kind: "dashed", tone: "muted-foreground", of: (point) => point[bare] },
      Fold: { kind: "dots", tone: "fold", of: (point) => (point.folds ? point[ours] : null) },
    }}
  />
);

const describe = ({ miss, reported }: ShownRequest): string =>
  `${miss ? missText(miss) : ""} ${reported ? "" : "(estimated)"}`;

function timeline(requests: ShownRequest[]): VNode {
  const misses = requests.filter(({ miss }) => miss).reverse();
  return (
    <Card title="Cache" aside={<Choice name="length" options={LENGTHS} />}>
      <Chart
        label={`${plural(misses.length, "miss", "misses")} in ${plural(requests.length, "request")}`}
        points={requests}
        format={formatTokens}
        describe={describe}
        lines={{
          "Prompt, on a hit": { kind: "bars", tone: "primary", of: (own) => (own.miss ? null : promptTokensOf(own)) },
          "Prompt, on a miss": { kind: "bars", tone: "fold", of: (own) => (own.miss ? promptTokensOf(own) : null) },
          "Read from cache": { kind: "bars", tone: "cached", of: (own) => own.cacheRead },
        }}
      />
      <Table
        items={misses}
        first={6}
        columns={{
          Request: ({ number }) => `#${number}`,
          Entry: ({ sessionId, tag, isUndone }) =>
            isUndone ? badge("undone") : <a href={entryLink(sessionId, tag)}>{formatTag(tag)}</a>,
          "Cause of the miss": describe,
        }}
        figures={{
          Prompt: (own) => formatTokens(promptTokensOf(own)),
          "Not cached": ({ input, cacheWrite }) => formatTokens(input + cacheWrite),
          When: ({ at }) => when(at),
        }}
      />
    </Card>
  );
}

function overview({ status, curves, requests }: Output<"overview">): VNode {
  if (!status) return NO_REQUEST;
  const inDollars = status.cost.unit === "dollars";
  const jobs = [{ name: "historian", ...status.historian }, ...status.jobs];
  return (
    <>
      {jobs.map(({ name, error }) => error && notice(`The ${name}'s last call failed: ${error}`))}
      {tiles(status)}
      {breakdown(status)}
      {counts(status)}
      <div class="columns">
        <Card title="Prompt size" aside={`${plural(status.requests, "request")}, ${plural(status.folds, "fold")}`}>
          {comparison(curves, "promptTokens", "bareTokens", formatTokens)}
        </Card>
        <Card title="Cost so far" aside={inDollars ? "at each model's prices" : "in plain input tokens"}>
          {comparison(curves, "cost", "bareCost", inDollars ? (cost) => formatCost(cost, "dollars") : formatTokens)}
        </Card>
      </div>
      {timeline(requests)}
    </>
  );
}

export function Overview({ id }: { id: string }): VNode {
  void loadPlot();
  return <Load name="overview" input={{ id, length: params.value.length }} show={overview} />;
}
