// A whole session to scroll through. It is drawn in batches of entries, each of which is fetched as it comes near.
import { clamp, formatRange, formatTag } from "@magic-context/core/display";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { View } from "../../server/archive.ts";
import { goTo, params, setParam } from "../address.ts";
import { useQuery } from "../api.ts";
import { recall, remember, visitName } from "../place.ts";
import { button, Choice } from "../ui/controls.tsx";
import { Load } from "../ui/lists.tsx";
import { topOfBestMark } from "../ui/marks.ts";
import { empty, notice } from "../ui/parts.tsx";
import { END_PX, useScroller } from "../ui/scroller.ts";
import { EntryView } from "./entry.tsx";

const BATCH_ENTRIES = 20;
const GUESSED_ENTRY_PX = 80;
/** Browsers cannot scroll further than about twice this. */
const TALLEST_PX = 8_000_000;
const PASSING_MS = 80;
const ROOM_ABOVE_TARGET_PX = 72;
const VIEWS: Record<View, string> = {
  conversation: "Conversation",
  messages: "Messages alone",
  verbatim: "Word for word",
};
const NO_ENTRIES = empty("No entries yet", "What is said in this session will appear here.");

/** Where the reader is: at the end, or with an entry so far below the top edge. */
type Spot = "end" | { tag: number; top?: number };

interface BatchProps {
  id: string;
  index: number;
  /** The session's last tag. */
  entries: number;
  /** What it takes up until it has loaded. */
  height: number;
  onLoad(element: HTMLElement, index: number): void;
}

const batchOf = (tag: number): number => Math.floor((tag - 1) / BATCH_ENTRIES);
const entriesIn = (element: Element): HTMLElement[] => [...element.querySelectorAll<HTMLElement>("[data-tag]")];
const topOf = (element: Element): number => element.getBoundingClientRect().top;

function Batch({ id, index, entries, height, onLoad }: BatchProps): VNode {
  const view = params.value.view as View | undefined;
  const target = Number(params.value.tag);
  const start = index * BATCH_ENTRIES + 1;
  const end = start + BATCH_ENTRIES - 1;
  const { data, error } = useQuery("entries", { id, start, end, view });
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (data && element.current) onLoad(element.current, index);
  }, [Boolean(data)]);
  return (
    <div
      ref={element}
      class={data ? "batch" : "batch loading"}
      style={{ height: data ? "" : `${height}px` }}
      data-index={index}
    >
      {error && notice(error)}
      {data?.items.length === 0 && (
        <small data-tag={start}>No messages in {formatRange(start, Math.min(end, entries))}</small>
      )}
      {data?.items.map((entry) => (
        <EntryView
          key={entry.tag}
          sessionId={id}
          entry={entry}
          isTarget={target === entry.tag || target === entry.stepTag}
          isVerbatim={view === "verbatim"}
          showsReasoning={Boolean(params.value.reasoning)}
        />
      ))}
    </div>
  );
}

/** While the list scrolls, a batch waits a moment. Dragging the scroll bar would otherwise ask for hundreds. */
function PatientBatch({ isScrolling, ...batch }: BatchProps & { isScrolling: boolean }): VNode {
  const [isDue, setDue] = useState(!isScrolling);
  useLayoutEffect(() => {
    const timer = setTimeout(() => setDue(true), PASSING_MS);
    return () => clearTimeout(timer);
  }, []);
  return isDue ? <Batch {...batch} /> : <div class="loading" style={{ height: `${batch.height}px` }} />;
}

/** Undefined while nothing in sight has loaded. */
function spotIn(pane: HTMLElement): Spot | undefined {
  if (pane.scrollHeight - pane.scrollTop - pane.clientHeight <= END_PX) return "end";
  const first = entriesIn(pane).find((entry) => entry.getBoundingClientRect().bottom > topOf(pane));
  return first && { tag: Number(first.dataset.tag), top: topOf(first) - topOf(pane) };
}

/** How far the pane must scroll to show a spot. */
function distanceTo({ tag, top }: Exclude<Spot, "end">, pane: HTMLElement): number {
  const entries = entriesIn(pane);
  const entry = entries.find(({ dataset }) => Number(dataset.tag) >= tag) ?? entries.at(-1) ?? pane;
  if (top !== undefined) return topOf(entry) - topOf(pane) - (entry.dataset.tag === String(tag) ? top : 0);
  const mark = topOfBestMark() ?? 0;
  const isMarkFarDown = mark - topOf(entry) > pane.clientHeight / 2;
  if (isMarkFarDown) return mark - topOf(pane) - pane.clientHeight / 3;
  return topOf(entry) - topOf(pane) - ROOM_ABOVE_TARGET_PX;
}

function firstSpot(entries: number): Spot {
  const wanted = Number(params.value.tag);
  const spot = recall<Spot>("spot") ?? (wanted ? { tag: wanted } : "end");
  return spot === "end" ? spot : { ...spot, tag: clamp(spot.tag, 1, entries) };
}

/** Those that must load before a spot can be shown. A match in a call stands with its result, perhaps in the next. */
function batchesAround(spot: Spot, entries: number): Set<number> {
  if (spot === "end") return new Set([batchOf(entries)]);
  const reach = params.value.mark ? BATCH_ENTRIES : 0;
  return new Set([batchOf(spot.tag), batchOf(Math.min(spot.tag + reach, entries))]);
}

function Transcript({ id, entries }: { id: string; entries: number }): VNode {
  const pane = useRef<HTMLDivElement>(null);
  const [first] = useState(() => firstSpot(entries));
  const [awaited] = useState(() => batchesAround(first, entries));
  const [batchPx] = useState(Math.floor(BATCH_ENTRIES * Math.min(GUESSED_ENTRY_PX, TALLEST_PX / entries)));
  const scroller = useScroller(pane, {
    count: batchOf(entries) + 1,
    estimateSize: () => batchPx,
    // Without the calls a batch is short, and the reader is through it sooner.
    overscan: params.value.view === "messages" ? 3 : 1,
    initialOffset: batchOf(first === "end" ? entries : first.tag) * batchPx,
  });

  // A neighbour that loads can shift the spot. So it is held until all have loaded, or the reader takes over.
  const isHolding = useRef(true);
  const release = (): void => {
    isHolding.current = false;
  };
  const hold = (spot: Exclude<Spot, "end">): void => {
    const element = pane.current;
    if (!element || !isHolding.current) return;
    const { scrollTop } = element;
    const distance = distanceTo(spot, element);
    if (Math.abs(distance) >= 1) scroller.scrollToOffset(scrollTop + distance);
    if (element.scrollTop !== scrollTop || element.querySelector(".loading")) requestAnimationFrame(() => hold(spot));
  };
  const onLoad = (batch: HTMLElement, index: number): void => {
    scroller.measureElement(batch);
    if (!awaited.delete(index) || awaited.size > 0) return;
    // The list has yet to be drawn with the batch's real height.
    requestAnimationFrame(() => (first === "end" ? scroller.scrollToEnd() : hold(first)));
  };
  const onScroll = (): void => {
    // A last event may come after a change of view has taken the pane away.
    const spot = pane.current && awaited.size === 0 && spotIn(pane.current);
    if (spot) remember("spot", spot);
  };
  // What the reader opens should unfold downward, which it cannot while the list holds on to its end.
  const letGoOfEnd = ({ target }: Event): void => {
    const opens = (target as Element).closest("summary, button");
    if (opens && scroller.isAtEnd()) pane.current?.scrollBy(0, -2 * END_PX);
  };
  const batches = scroller.getVirtualItems();
  return (
    <section
      ref={pane}
      class="transcript"
      aria-label="Entries"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard scrolls only what can have the focus.
      tabIndex={0}
      onScroll={onScroll}
      onWheel={release}
      onPointerDown={release}
      onKeyDown={release}
      onClickCapture={letGoOfEnd}
    >
      <div style={{ height: `${scroller.getTotalSize()}px`, paddingTop: `${batches[0]?.start ?? 0}px` }}>
        {batches.map(({ index, size }) => (
          <PatientBatch
            key={index}
            isScrolling={scroller.isScrolling}
            id={id}
            index={index}
            entries={entries}
            height={size}
            onLoad={onLoad}
          />
        ))}
      </div>
    </section>
  );
}

function Reader({ id, entries }: { id: string; entries: number }): VNode {
  const { view, tag, reasoning } = params.value;
  const [jumps, setJumps] = useState(0);
  const jump = (to: string | undefined): void => {
    goTo({ tag: to, mark: undefined });
    // The address may be the same as before, if the reader has only scrolled away since.
    remember("spot", undefined);
    setJumps(jumps + 1);
  };
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    jump(/\d+/.exec(String(new FormData(event.target as HTMLFormElement).get("tag")))?.[0]);
  };
  return (
    <>
      <div class="hstack toolbar">
        <Choice name="view" options={VIEWS} />
        <label>
          <input
            type="checkbox"
            checked={Boolean(reasoning)}
            onChange={() => setParam("reasoning", reasoning ? "" : "on")}
          />{" "}
          Show reasoning
        </label>
        <form onSubmit={submit}>
          <input
            name="tag"
            aria-label="Go to tag"
            placeholder={`Go to §1§-${formatTag(entries)}`}
            required
            pattern="\s*§?0*[1-9]\d*§?\s*"
          />
        </form>
        {button("Oldest", () => jump("1"), "outline")}
        {button("Newest", () => jump(undefined), "outline")}
      </div>
      {Number(tag) > entries &&
        notice(`There is no ${formatTag(Number(tag))}: the session ends at ${formatTag(entries)}.`)}
      <Transcript key={[visitName(), jumps, view, reasoning].join()} id={id} entries={entries} />
    </>
  );
}

export const Archive = ({ id }: { id: string }): VNode => (
  <Load
    name="session"
    input={{ id }}
    show={({ entries }) => (entries > 0 ? <Reader id={id} entries={entries} /> : NO_ENTRIES)}
  />
);
