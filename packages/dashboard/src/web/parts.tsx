// The small pieces that pages are made of. Stored text only ever becomes a text node.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { type Input, type Output, paramsOf, type QueryName, useQuery } from "./api.ts";

export type Children = { children?: ComponentChildren };
export type Params = Record<string, string | undefined>;

const PAGE_ITEMS = 60;
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;
const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const linkTo = (page: string, params: object = {}): string => `#/${page}?${paramsOf(params)}`;
export const entryLink = (id: string, tag?: number): string => linkTo("session", { id, tab: "archive", tag });
export const matches = (text: string, filter: string): boolean =>
  filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.toLowerCase().includes(word));
export const sentenceCase = (name: string): string =>
  name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ");

export const Waiting = ({ error }: { error?: string }): VNode =>
  error ? (
    <p class="notice" role="alert">
      <Prose text={error} />
    </p>
  ) : (
    <p class="loading muted">Loading…</p>
  );

export function Load<Name extends QueryName>(props: {
  name: Name;
  input: Input<Name>;
  children(data: Output<Name>): ComponentChildren;
}): VNode {
  const { data, error } = useQuery(props.name, props.input);
  return (
    <>
      {(error || !data) && <Waiting error={error} />}
      {data && props.children(data)}
    </>
  );
}

/** What stands between backticks is shown as code. */
export const Prose = ({ text }: { text: string }): VNode => (
  <>{text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? <code key={piece}>{piece}</code> : piece))}</>
);

export function Header({ title, about, children }: { title: string; about: ComponentChildren } & Children): VNode {
  document.title = `${title} · Magic Context`;
  return (
    <header class="row">
      <div class="grow">
        <h1>{title}</h1>
        <p class="muted">{about}</p>
      </div>
      {children}
    </header>
  );
}

export const Card = ({ title, aside, children }: { title: string; aside?: ComponentChildren } & Children): VNode => (
  <section class="card">
    <div class="row heading">
      <h2 class="grow">{title}</h2>
      {aside}
    </div>
    {children}
  </section>
);

export const Empty = ({ title, text }: { title: string; text: string }): VNode => (
  <div class="empty">
    <h2>{title}</h2>
    <p class="muted">
      <Prose text={text} />
    </p>
  </div>
);

export const NO_MATCH = <Empty title="Nothing matches" text="Try fewer words, or another filter." />;

export const Badge = ({
  tone = "",
  children,
}: { tone?: "" | "good" | "warn" | "bad" | "accent" } & Children): VNode => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const Button = ({ onClick, children }: { onClick(): unknown } & Children): VNode => (
  <button type="button" onClick={onClick}>
    {children}
  </button>
);

export function When({ at }: { at: number }): VNode {
  const ageMs = Date.now() - at;
  const [unit, unitMs] = UNITS.find(([, ms]) => ageMs >= ms) ?? [];
  return (
    <time class="muted" title={DATE.format(at)}>
      {unit && unitMs ? RELATIVE.format(-Math.floor(ageMs / unitMs), unit) : "just now"}
    </time>
  );
}

export const Filter = ({
  label,
  value,
  onInput,
}: {
  label: string;
  value: string;
  onInput(text: string): void;
}): VNode => (
  <input
    type="search"
    aria-label={label}
    placeholder={label}
    value={value}
    onInput={(event) => onInput(event.currentTarget.value)}
  />
);

export function Select<Value extends string>(props: {
  label: string;
  value: Value;
  options: (readonly [NoInfer<Value>, string])[];
  onChange(value: NoInfer<Value>): void;
}): VNode {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.currentTarget.value as Value)}
    >
      {props.options.map(([value, name]) => (
        <option key={value} value={value}>
          {name}
        </option>
      ))}
    </select>
  );
}

/** Its content is made only once it is opened. */
export function Fold({
  summary,
  open = false,
  children,
}: { summary: ComponentChildren; open?: boolean } & Children): VNode {
  const [isOpen, setOpen] = useState(open);
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="row">{summary}</summary>
      {isOpen && <div class="inside">{children}</div>}
    </details>
  );
}

/** A long list shows a page at a time. With `columns` it is a table, in which a name ending in # holds numbers. */
export function List<Item>(props: {
  items: readonly Item[];
  columns?: string[];
  first?: number;
  empty?: VNode;
  children(item: Item): VNode;
}): VNode | undefined {
  const { items, columns, first = PAGE_ITEMS } = props;
  const [count, setCount] = useState(first);
  if (items.length === 0) return props.empty;
  const rows = items.slice(0, count).map(props.children);
  const heads = columns?.map((name) => (
    <th key={name} class={name.endsWith("#") ? "number" : ""}>
      {name.replace("#", "")}
    </th>
  ));
  return (
    <div class="list">
      {heads ? (
        <table>
          <thead>
            <tr>{heads}</tr>
          </thead>
          <tbody>{rows}</tbody>
        </table>
      ) : (
        rows
      )}
      {items.length > count && (
        <More onClick={() => setCount(count + PAGE_ITEMS)}>Show more ({items.length - count} left)</More>
      )}
    </div>
  );
}

export const More = ({ onClick, children }: { onClick(): void } & Children): VNode => (
  <button type="button" class="more" onClick={onClick}>
    {children}
  </button>
);
