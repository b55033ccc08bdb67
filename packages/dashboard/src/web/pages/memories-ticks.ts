import { useSignalEffect } from "@preact/signals";
import { useRef, useState } from "preact/hooks";
import { params } from "../address.ts";
import { toast } from "../api.ts";

interface Row {
  id: number;
  updatedAt: number;
}

export interface Ticks<Item> {
  /** In the order of the list. */
  chosen: Item[];
  isTicked(item: Item): boolean;
  /** With `isRange`, does the same to all from the last one toggled. */
  toggle(item: Item, isRange: boolean): void;
  setAll(isTicked: boolean): void;
}

/** A tick is on a row as it stood. It goes when the row changes, when the list is filtered anew, and after any action. */
export function useTicks<Item extends Row>(items: readonly Item[]): Ticks<Item> {
  const [versions, setVersions] = useState(new Map<number, number>());
  const anchorId = useRef<number | undefined>(undefined);
  const isTicked = ({ id, updatedAt }: Item): boolean => versions.get(id) === updatedAt;
  const tick = (chosen: readonly Item[]): void => setVersions(new Map(chosen.map((own) => [own.id, own.updatedAt])));
  function clear(): void {
    anchorId.current = undefined;
    tick([]);
  }
  useSignalEffect(() => void (params.value && clear()));
  useSignalEffect(() => void (toast.value && !toast.value.failed && clear()));

  function toggle(item: Item, isRange: boolean): void {
    const clicked = items.indexOf(item);
    const anchor = isRange ? items.findIndex(({ id }) => id === anchorId.current) : -1;
    const ends = anchor < 0 ? [clicked] : [anchor, clicked];
    const isWithin = (index: number): boolean => Math.min(...ends) <= index && index <= Math.max(...ends);
    tick(items.filter((own, index) => (isWithin(index) ? !isTicked(item) : isTicked(own))));
    anchorId.current = item.id;
  }
  return { chosen: items.filter(isTicked), isTicked, toggle, setAll: (isOn) => (isOn ? tick(items) : clear()) };
}
