// What a project knows besides its memories: its notes, its key files, and what the dreamer has done to them.

import { formatTokens, plural, sumOf } from "@magic-context/core/display";
import type { Note } from "@magic-context/core/memory";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ChangeLine } from "../../server/memory-history.ts";
import { linkTo, params } from "../address.ts";
import { act, attempt, type Output } from "../api.ts";
import { button } from "../ui/controls.tsx";
import { Editor } from "../ui/editor.tsx";
import { List, Load, Newest, Table } from "../ui/lists.tsx";
import { badge, empty, Fold, Item, type Tone, when } from "../ui/parts.tsx";
import { changeRow, undoneBadge } from "./memories-history.tsx";

type OfProject = { project: string };
type Dream = Output<"dreams">[number];

const LIVE_NOTES: Partial<Record<Note["status"], Tone>> = { open: "accent", ready: "success", waiting: "warning" };
const NO_NOTES = empty("No notes", "Ask the agent to note something for later, or for when a condition comes true.");
const NO_FILES = empty("No key files", "Turn on `dreamer.pin_key_files.enabled` in Settings to see what is read most.");
const NO_DREAMS = empty("The dreamer has not run here", "Type `/ctx-dream`, or set `dreamer.model` to schedule it.");

function NoteRow({ note }: { note: Note }): VNode {
  const { id, projectId: project, sessionId, status, content, condition, finding, updatedAt } = note;
  const [isEditing, setEditing] = useState(false);
  const tone = LIVE_NOTES[status];
  const seen = { project, id, was: content };
  const save = (text: string): Promise<string | undefined> => attempt("saveNote", { ...seen, content: text });
  const scope = sessionId ? <a href={linkTo("session", { id: sessionId })}>one session</a> : "whole project";
  const lead = <span class="slot">{badge(status, tone)}</span>;
  const trail = (
    <span class="hstack gap-1">
      {button("Edit", () => setEditing(true))}
      {button(tone ? "Dismiss" : "Reopen", () => act("saveNote", { ...seen, dismissed: Boolean(tone) }))}
    </span>
  );
  return (
    <Item lead={lead} details={[`#${id}`, scope, when(updatedAt)]} trail={trail}>
      <p>{content}</p>
      {condition && <p class="text-light">When: {condition}</p>}
      {finding && <p class="text-light">Last check: {finding}</p>}
      {isEditing && (
        <Editor title={`Edit note #${id}`} stored={content} save={save} onClose={() => setEditing(false)} />
      )}
    </Item>
  );
}

const noteRow = (note: Note): VNode => <NoteRow key={note.id} note={note} />;

export function Notes({ project }: OfProject): VNode {
  // A search hit leads to one note.
  const onlyId = Number(params.value.note);
  const show = (notes: Note[]): VNode => (
    <>
      {onlyId > 0 && <a href={linkTo("notes", { project })}>Show all notes</a>}
      <List items={notes.filter(({ id }) => !onlyId || id === onlyId)} row={noteRow} empty={NO_NOTES} />
    </>
  );
  return <Load name="notes" input={{ project }} show={show} />;
}

const fileTable = (files: Output<"files">): VNode => (
  <Table
    items={files}
    empty={NO_FILES}
    columns={{ File: ({ path, pinned }) => [path, " ", pinned > 0 && badge("pinned", "success")] }}
    figures={{ Reads: ({ reads }) => [`${reads} `, <progress key="share" max={files[0]?.reads} value={reads} />] }}
  />
);

export const KeyFiles = ({ project }: OfProject): VNode => <Load name="files" input={{ project }} show={fileTable} />;

function dreamRow(dream: Dream, open: boolean): VNode {
  const { id, projectId: project, cause, startedAt, endedAt, tasks, undoable } = dream;
  const hasErrors = tasks.some(({ error }) => error);
  const state = endedAt ? badge("done", "success") : badge("unfinished", "warning");
  const summary = (
    <>
      <b class="grow title">
        {cause === "user" ? "Run by /ctx-dream" : "Scheduled run"} {hasErrors && badge("had errors", "danger")}{" "}
        {undoneBadge(dream) ?? (!hasErrors && state)}
      </b>
      <small>{`${plural(tasks.length, "task")} · ${formatTokens(sumOf(tasks, ({ tokens }) => tokens))} tokens`}</small>
      <small class="slot number">{when(startedAt)}</small>
    </>
  );
  const showChanges = (changes: ChangeLine[]): VNode => (
    <>
      <div class="hstack justify-between">
        <h2>{plural(changes.length, "memory change")}</h2>
        {undoable > 0 && button("Undo this run", () => act("undoDream", { project, id }), "outline")}
      </div>
      <List items={changes} row={(change) => changeRow(change)} />
    </>
  );
  return (
    <Fold key={id} name={`run ${id}`} summary={summary} open={open}>
      <Table
        items={tasks}
        columns={{
          Task: ({ task, error }) => [task, " ", error && badge("failed", "danger")],
          Remarks: ({ error, remarks, unchecked }) =>
            [error ?? [], remarks, unchecked ? `${unchecked} left unchecked` : []].flat().join("\n"),
        }}
        figures={{ Calls: ({ calls }) => calls, Tokens: ({ tokens }) => formatTokens(tokens) }}
      />
      <Load name="dream" input={{ id }} show={showChanges} />
    </Fold>
  );
}

export const Dreams = ({ project }: OfProject): VNode => (
  <Newest name="dreams" project={project} row={(run, index) => dreamRow(run, index === 0)} empty={NO_DREAMS} />
);
