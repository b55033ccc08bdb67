// One entry of a session, as a turn of a conversation.
import { formatTag } from "@magic-context/core/display";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { ShownEntry, ShownExchange } from "../../server/archive.ts";
import { entryLink } from "../address.ts";
import { useMarks } from "../ui/marks.ts";
import { badge, Fold } from "../ui/parts.tsx";
import { Diff, Markdown, Plain, Shortened, Terminal } from "../ui/stored-text.tsx";

const SPEAKERS = { user: "User", assistant: "Agent", host: "Host", tool: "Result" };
/** How many lines are shown unasked. */
const LINES = { said: 120, subject: 6, diff: 24, output: 6, failure: 20 };

interface EntryProps {
  sessionId: string;
  entry: ShownEntry;
  /** The reader has come for this one, so all of it is shown. */
  isTarget?: boolean;
  isVerbatim?: boolean;
  showsReasoning?: boolean;
}

let clock: Intl.DateTimeFormat | undefined;

function stamp(sessionId: string, { tag, time, removed }: ShownEntry): VNode {
  clock ??= new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  return (
    <small class="stamp">
      {removed && badge("removed in the host", "danger")}
      <time dateTime={new Date(time).toISOString()}>{clock.format(time)}</time>
      <a href={entryLink(sessionId, tag)}>{formatTag(tag)}</a>
    </small>
  );
}

function exchangeBox(exchange: ShownExchange, name: string, { sessionId, entry, isTarget }: EntryProps): VNode {
  const { tool, subject, diff, output, remark, failed } = exchange;
  const part = (
    label: string,
    text: string | undefined,
    lines: number,
    As: typeof Plain,
    keepsEnd?: boolean,
  ): VNode | false =>
    Boolean(text) && (
      <div class={label}>
        <Shortened
          name={`${name} ${label}`}
          text={text?.trimEnd() ?? ""}
          lines={lines}
          As={As}
          isWhole={isTarget}
          keepsEnd={keepsEnd}
        />
      </div>
    );
  return (
    <div key={name} class={failed ? "exchange failed" : "exchange"}>
      <div class="call">
        <b>{tool}</b>
        {remark && badge(remark, failed ? "danger" : "secondary")}
        {part("subject", subject, LINES.subject, Plain)}
        {stamp(sessionId, entry)}
      </div>
      {part("changes", diff, LINES.diff, Diff)}
      {/* A failure usually gives its reason last. */}
      {part("output", output, failed ? LINES.failure : LINES.output, Terminal, failed)}
    </div>
  );
}

export function EntryView(props: EntryProps): VNode {
  const { sessionId, entry, isTarget, isVerbatim, showsReasoning } = props;
  const { tag, speaker, text, reasoning, exchanges } = entry;
  const element = useRef<HTMLElement>(null);
  useMarks(element, Boolean(isTarget));
  const isProse = speaker === "user" || speaker === "assistant";
  const As = isVerbatim ? Plain : isProse ? Markdown : Terminal;
  const opensReasoning = Boolean(showsReasoning || isVerbatim);
  const lines = isProse ? LINES.said : LINES.output;
  // A step that only makes calls is shown by their results.
  const hasHeading = Boolean(text || reasoning) || speaker === "user" || isVerbatim;
  return (
    <article ref={element} class={`entry ${speaker}${isTarget ? " target" : ""}`} data-tag={tag}>
      {hasHeading && (
        <div class="speaker">
          <b>{SPEAKERS[speaker]}</b>
          {stamp(sessionId, entry)}
        </div>
      )}
      {reasoning && (
        <Fold name={`${tag} reasoning ${opensReasoning}`} summary="Reasoning" open={opensReasoning}>
          <As text={reasoning} />
        </Fold>
      )}
      {text && (
        <Shortened name={`${tag} ${isVerbatim}`} text={text} lines={lines} As={As} isWhole={isTarget || isVerbatim} />
      )}
      {exchanges.map((exchange, index) => exchangeBox(exchange, `${tag} ${index}`, props))}
    </article>
  );
}
