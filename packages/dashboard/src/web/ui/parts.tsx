// The small pieces that pages are made of. Stored text only ever becomes a text node.
import { plural } from "@magic-context/core/display";
import { signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useRef } from "preact/hooks";
import { Scope, usePlace, useScope } from "../place.ts";
import { useMarks } from "./marks.ts";

export type Children = { children?: ComponentChildren };
export type Tone = "secondary" | "accent" | "success" | "warning" | "danger";

const UNIT_MS = Object.entries({ day: 86_400_000, hour: 3_600_000, minute: 60_000 });

/** Read by all that shows an age, so that it stays true on a page that is left open. */
const now = signal(Date.now());
setInterval(() => (now.value = Date.now()), 60_000);

export const sentenceCase = (name: string): string =>
  name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ");

/** What stands between backticks is shown as code. */
export const prose = (text: string): ComponentChildren =>
  text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? <code key={piece}>{piece}</code> : piece));

/** Those that there are, with dots between them. */
export const dotted = (details: ComponentChildren[]): ComponentChildren =>
  details.filter(Boolean).flatMap((detail, index) => (index > 0 ? [" · ", detail] : [detail]));

export const badge = (text = "", tone: Tone = "secondary"): VNode => (
  <span class="badge" data-variant={tone}>
    {text}
  </span>
);

export function when(at: number): VNode {
  const ageMs = now.value - at;
  const [unit, unitMs = 0] = UNIT_MS.find(([, ms]) => ageMs >= ms) ?? [];
  // The first date in the user's locale takes long, so none is made until it is wanted.
  const addTitle = ({ target }: Event): void =>
    (target as Element).setAttribute("title", new Date(at).toLocaleString());
  return <time onPointerEnter={addTitle}>{unit ? `${plural(Math.floor(ageMs / unitMs), unit)} ago` : "just now"}</time>;
}

export const notice = (text: string): VNode => (
  <p role="alert" data-variant="warning">
    <span class="text">{prose(text)}</span>
  </p>
);

export const empty = (title: string, advice: string): VNode => (
  <div class="card empty align-center">
    <h2>{title}</h2>
    <p class="text-light">{prose(advice)}</p>
  </div>
);

export const NO_REQUEST = empty("No request yet", "This session has only its archive so far.");
export const NO_MATCH = empty("Nothing matches", "Try fewer words, or another filter.");

export function Header({ title, about, children }: { title: string; about: ComponentChildren } & Children): VNode {
  document.title = `${title} · Magic Context`;
  return (
    <header class="hstack">
      <div class="grow text">
        <h1 class="clip" title={title}>
          {title}
        </h1>
        <p class="text-light">{about}</p>
      </div>
      {children}
    </header>
  );
}

export const Card = ({ title, aside, children }: { title: string; aside?: ComponentChildren } & Children): VNode => (
  <section class="card vstack">
    <div class="hstack justify-between">
      <h2>{title}</h2>
      <small>{aside}</small>
    </div>
    <Scope value={useScope(title)}>{children}</Scope>
  </section>
);

interface ItemProps extends Children {
  lead?: ComponentChildren;
  /** The small print under its text. */
  details?: ComponentChildren[];
  trail?: ComponentChildren;
}

/** One row of a list. */
export function Item({ lead, details, trail, children }: ItemProps): VNode {
  const text = useRef<HTMLDivElement>(null);
  useMarks(text);
  return (
    <div class="item hstack">
      {lead}
      <div class="grow text" ref={text}>
        {children}
        {details && <small>{dotted(details)}</small>}
      </div>
      {trail}
    </div>
  );
}

/** `name` is unique among its neighbours. Back and reload find the fold by it, or by a summary that is plain text. */
type FoldProps = Children & { open?: boolean } & (
    | { summary: string; name?: string }
    | { summary: VNode; name: string }
  );

/** Its content is made only once it is opened. */
export function Fold({ summary, name, open = false, children }: FoldProps): VNode {
  const ownName = name ?? String(summary);
  const [isOpen, setOpen] = usePlace(ownName, open);
  const scope = useScope(ownName);
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && (
        <div class="vstack">
          <Scope value={scope}>{children}</Scope>
        </div>
      )}
    </details>
  );
}
