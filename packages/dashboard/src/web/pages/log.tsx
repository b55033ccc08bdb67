import { plural } from "@magic-context/core/display";
import type { VNode } from "preact";
import type { LogEvent } from "../../server/log.ts";
import { params } from "../address.ts";
import type { Output } from "../api.ts";
import { usePlace } from "../place.ts";
import { button, Choice, Filter } from "../ui/controls.tsx";
import { Load } from "../ui/lists.tsx";
import { badge, empty, Header, Item, NO_MATCH, prose, type Tone, when } from "../ui/parts.tsx";

const PAGE_LINES = 100;
const KINDS = { "": "All lines", problems: "Errors and warnings" };
const TONES: Record<string, Tone> = { WARN: "warning", ERROR: "danger" };
const NO_EVENTS = empty("The log is empty", "Folds, background calls and errors are written here as they happen.");

const eventRow = ({ at, level, message }: LogEvent): VNode => (
  <Item
    lead={<span class="level">{badge(level.toLowerCase(), TONES[level])}</span>}
    trail={at > 0 && <small>{when(at)}</small>}
  >
    <p class="mono">{message}</p>
  </Item>
);

export function Log(): VNode {
  const { filter, only } = params.value;
  const [count, setCount] = usePlace("lines", PAGE_LINES);
  const show = ({ path, lines, matches, events }: Output<"log">): VNode => {
    if (matches === 0) return lines > 0 ? NO_MATCH : NO_EVENTS;
    const left = matches - events.length;
    return (
      <>
        <small class="text">
          {prose(`${matches < lines ? `${matches} of ` : ""}${plural(lines, "line")} in \`${path}\``)}
        </small>
        <div class="list">
          {events.map(eventRow)}
          {left > 0 && button(`Show more (${left} left)`, () => setCount(count + PAGE_LINES))}
        </div>
      </>
    );
  };
  return (
    <>
      <Header title="Log" about="What every host has noted, the newest first.">
        <Filter label="Filter the log" />
        <Choice name="only" options={KINDS} />
      </Header>
      <Load name="log" input={{ filter, only: only as "problems" | undefined, count }} show={show} />
    </>
  );
}
