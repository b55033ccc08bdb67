import type { ComponentChildren, VNode } from "preact";
import { type Input, type Output, type QueryName, useQuery } from "../api.ts";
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
  return [error ? notice(error) : !data && <div class="loading" aria-busy="true" />, data && show(data)];
}

interface ListProps<Item> {
  items: readonly Item[];
  row(item: Item): VNode;
  first?: number;
  empty?: VNode;
  frame?(rows: VNode[]): VNode;
}

/** A long list shows a page at a time. Two lists of one page keep their places apart if a card or fold holds each. */
export function List<Item>({ items, row, first = PAGE_ITEMS, empty, frame }: ListProps<Item>): VNode | undefined {
  const [count, setCount] = usePlace("rows", first);
  if (items.length === 0) return empty;
  const rows = items.slice(0, count).map(row);
  const left = items.length - count;
  return (
    <div class="list">
      {frame?.(rows) ?? rows}
      {left > 0 && button(`Show more (${left} left)`, () => setCount(count + PAGE_ITEMS))}
    </div>
  );
}

/** Cells by heading. */
type Columns<Item> = Record<string, (item: Item) => ComponentChildren>;

/** `figures` follow `columns`, and are set to the right. Where that is too wide, each row wraps and names its figures. */
export function Table<Item>(
  props: Omit<ListProps<Item>, "row"> & Record<"columns" | "figures", Columns<NoInfer<Item>>>,
): VNode {
  const line = (Cell: "th" | "td", item?: Item): VNode => (
    <tr>
      {Object.entries({ ...props.columns, ...props.figures }).map(([heading, cellOf]) => (
        <Cell key={heading} class={heading in props.figures ? "number" : "text"} data-heading={heading}>
          {item ? cellOf(item) : heading}
        </Cell>
      ))}
    </tr>
  );
  const frame = (rows: VNode[]): VNode => (
    <div class="sheet">
      <table>
        <thead>{line("th")}</thead>
        <tbody>{rows}</tbody>
      </table>
    </div>
  );
  return <List {...props} row={(item) => line("td", item)} frame={frame} />;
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
