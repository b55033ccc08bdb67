import type { ComponentChildren, VNode } from "preact";
import { params, setParam } from "../address.ts";
import { type Input, isStopped, type Output, type QueryName, STOPPED, useQuery } from "../api.ts";
import { usePlace } from "../place.ts";
import { button } from "./controls.tsx";
import { notice } from "./parts.tsx";

const PAGE_ITEMS = 60;

interface Query<Name extends QueryName> {
  name: Name;
  input: Input<Name>;
}

export function Load<Name extends QueryName>({
  name,
  input,
  show,
}: Query<Name> & { show(data: Output<Name>): ComponentChildren }): ComponentChildren {
  const { data, error } = useQuery(name, input);
  // The page says so once, at its top.
  const isSaid = error === STOPPED && isStopped.value;
  return [error && !isSaid ? notice(error) : !data && <div class="loading" aria-busy="true" />, data && show(data)];
}

interface ListProps<Item> {
  items: readonly Item[];
  row(item: Item): VNode;
  first?: number;
  /** It shows its last items, and so follows a list that grows. */
  fromEnd?: boolean;
  empty?: VNode;
  frame?(rows: VNode[]): VNode;
}

/** A long list shows a page at a time. Two lists of one page keep their places apart if a card or fold holds each. */
export function List<Item>({
  items,
  row,
  first = PAGE_ITEMS,
  fromEnd,
  empty,
  frame,
}: ListProps<Item>): VNode | undefined {
  const [count, setCount] = usePlace("rows", first);
  if (items.length === 0) return empty;
  const rows = (fromEnd ? items.slice(-count) : items.slice(0, count)).map(row);
  const left = items.length - count;
  const more =
    left > 0 && button(`Show ${fromEnd ? "earlier" : "more"} (${left} left)`, () => setCount(count + PAGE_ITEMS));
  return (
    <div class="list">
      {fromEnd && more}
      {frame?.(rows) ?? rows}
      {!fromEnd && more}
    </div>
  );
}

/** Cells by heading. */
type Columns<Item> = Record<string, (item: Item) => ComponentChildren>;
export type Order<Item> = (a: Item, b: Item) => number;

interface TableProps<Item> extends Omit<ListProps<Item>, "row"> {
  columns: Columns<NoInfer<Item>>;
  /** They follow `columns`, and are set to the right. */
  figures: Columns<NoInfer<Item>>;
  /** By heading, for the columns that sort. The first holds until the address has a `sort`. */
  orders?: Record<string, Order<NoInfer<Item>>>;
}

/** Where it is too wide, each row wraps and names its figures. */
export function Table<Item>({ columns, figures, orders = {}, items, ...list }: TableProps<Item>): VNode {
  // A minus before the heading reverses its order.
  const sort = params.value.sort ?? Object.keys(orders)[0];
  const [sortedBy, order] = Object.entries(orders).find(([heading]) => heading === sort?.replace(/^-/, "")) ?? [];
  const sorted = order ? items.toSorted(order) : [...items];
  if (order && sort !== sortedBy) sorted.reverse();

  const cells = Object.entries({ ...columns, ...figures });
  const kindOf = (heading: string): string => (heading in figures ? "number" : "text");
  const headingOf = (heading: string): ComponentChildren => {
    if (!orders[heading]) return heading;
    const look = heading !== sortedBy ? "sorter" : sort === heading ? "sorter sorted" : "sorter sorted reversed";
    return button(heading, () => setParam("sort", sort === heading ? `-${heading}` : heading), `ghost ${look}`);
  };
  const row = (item: Item): VNode => (
    <tr>
      {cells.map(([heading, cellOf]) => (
        <td key={heading} class={kindOf(heading)} data-heading={heading}>
          {cellOf(item)}
        </td>
      ))}
    </tr>
  );
  const frame = (rows: VNode[]): VNode => (
    <div class="sheet">
      <table>
        <thead>
          <tr>
            {cells.map(([heading]) => (
              <th key={heading} class={kindOf(heading)}>
                {headingOf(heading)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{rows}</tbody>
      </table>
    </div>
  );
  return <List {...list} items={sorted} row={row} frame={frame} />;
}

interface NewestProps<Name extends "operations" | "dreams"> {
  name: Name;
  project: string;
  row(item: Output<Name>[number], index: number): VNode;
  empty: VNode;
}

/** A project's list that grows at its top. The server gives one item more than is shown, if there is one. */
export function Newest<Name extends "operations" | "dreams">({ name, project, row, empty }: NewestProps<Name>): VNode {
  const [count, setCount] = usePlace(name, PAGE_ITEMS);
  const show = (items: Output<Name>): VNode =>
    items.length === 0 ? (
      empty
    ) : (
      <div class="list">
        {items.slice(0, count).map(row)}
        {items.length > count && button("Show more", () => setCount(count + PAGE_ITEMS))}
      </div>
    );
  return <Load name={name} input={{ project, count: count + 1 }} show={show} />;
}

/** The rows of a list that the server gives a page at a time. */
export function Pages<Name extends "entries" | "compartments">(
  props: Query<Name> & Pick<ListProps<Output<Name>["items"][number]>, "row" | "empty">,
): VNode {
  const [isExtended, setExtended] = usePlace(`after ${props.input.start}`, false);
  const rest = (start: number): VNode =>
    isExtended ? <Pages {...props} input={{ ...props.input, start }} /> : button("Show more", () => setExtended(true));
  const show = ({ items, next }: Output<Name>): ComponentChildren =>
    items.length > 0 ? [items.map(props.row), next && rest(next)] : props.empty;
  return <Load name={props.name} input={props.input} show={show} />;
}
