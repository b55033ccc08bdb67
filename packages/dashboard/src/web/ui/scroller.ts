// A list too long to draw, of which only the rows near the window exist. It stays at its end while that grows.
import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from "@tanstack/virtual-core";
import type { RefObject } from "preact";
import { useLayoutEffect, useReducer, useState } from "preact/hooks";

/** This close to the end counts as at the end. */
export const END_PX = 8;

export type Scroller = Virtualizer<HTMLElement, HTMLElement>;

interface Rows {
  count: number;
  estimateSize(index: number): number;
  initialOffset: number;
  /** How many rows are drawn beyond each edge. */
  overscan: number;
}

export function useScroller(element: RefObject<HTMLElement | null>, rows: Rows): Scroller {
  const [, redraw] = useReducer((count: number, _: undefined) => count + 1, 0);
  const options: ConstructorParameters<typeof Virtualizer<HTMLElement, HTMLElement>>[0] = {
    ...rows,
    getScrollElement: () => element.current,
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    onChange: () => redraw(undefined),
    anchorTo: "end",
    followOnAppend: true,
    scrollEndThreshold: END_PX,
  };
  const [scroller] = useState(() => new Virtualizer(options));
  scroller.setOptions(options);
  useLayoutEffect(() => scroller._didMount(), []);
  useLayoutEffect(() => scroller._willUpdate());
  return scroller;
}
