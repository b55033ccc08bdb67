import type { DreamRun } from "@magic-context/core/store/dreams";
import type { Note } from "@magic-context/core/store/notes";
import { formatTokens, plural } from "@magic-context/core/text/format";
import { sumOf } from "@magic-context/core/text/numbers";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { act, attempt } from "./api.ts";
import { Change, Editor } from "./memories.tsx";
import { Badge, Button, Empty, Fold, List, Load, linkTo, When } from "./parts.tsx";

const NOTE_TONES = { open: "accent", ready: "good", waiting: "warn", retired: "", dismissed: "" } as const;

export function Notes({ project }: { project: string }): VNode {
  const [editing, setEditing] = useState<Note>();
  const row = (note: Note): VNode => {
    const { id, status, content, condition, finding, sessionId } = note;
    const isLive = NOTE_TONES[status] !== "";
    return (
      <div class="row item top" key={id}>
        <span class="kind">
          <Badge tone={NOTE_TONES[status]}>{status}</Badge>
        </span>
        <div class="grow text">
          <p>{content}</p>
          {condition && (
            <p class="muted">
              When: {condition} {finding && `Last check: ${finding}`}
            </p>
          )}
          <small>
            #{id} · {sessionId ? <a href={linkTo("session", { id: sessionId })}>one session</a> : "whole project"} ·{" "}
            <When at={note.updatedAt} />
          </small>
        </div>
        <span class="actions">
          <Button onClick={() => setEditing(note)}>Edit</Button>
          <Button onClick={() => act("saveNote", { project, id, dismissed: isLive })}>
            {isLive ? "Dismiss" : "Reopen"}
          </Button>
        </span>
      </div>
    );
  };
  const empty = (
    <Empty title="No notes" text="Ask the agent to note something for later, or for when a condition comes true." />
  );
  return (
    <>
      <Load name="notes" input={{ project }}>
        {(notes) => (
          <List items={notes} empty={empty}>
            {row}
          </List>
        )}
      </Load>
      {editing && (
        <Editor
          title={`Edit note #${editing.id}`}
          text={editing.content}
          save={(content) => attempt("saveNote", { project, id: editing.id, content })}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}

export const KeyFiles = ({ project }: { project: string }): VNode => (
  <Load name="files" input={{ project }}>
    {(files) => (
      <List
        items={files}
        empty={
          <Empty
            title="No key files"
            text="Turn on `dreamer.pin_key_files.enabled` in Settings, and the files that are read most appear here."
          />
        }
      >
        {({ path, reads, pinned }) => (
          <div class="row item" key={path}>
            <span class="grow text">
              <code>{path}</code> {pinned > 0 && <Badge tone="good">pinned</Badge>}
            </span>
            <small>{plural(reads, "read")}</small>
            <meter max={files[0]?.reads} value={reads} />
          </div>
        )}
      </List>
    )}
  </Load>
);

function Dream({
  run: { id, projectId, cause, startedAt, endedAt, tasks },
  open,
}: {
  run: DreamRun;
  open: boolean;
}): VNode {
  const [tone, state] = tasks.some(({ error }) => error)
    ? (["bad", "had errors"] as const)
    : endedAt
      ? (["good", "done"] as const)
      : (["warn", "unfinished"] as const);
  const summary = (
    <>
      <b class="grow">
        {cause === "user" ? "Run by /ctx-dream" : "Scheduled run"} <Badge tone={tone}>{state}</Badge>
      </b>
      <small>
        {plural(tasks.length, "task")} · {formatTokens(sumOf(tasks, ({ tokens }) => tokens))} tokens
      </small>
      <span class="kind number">
        <When at={startedAt} />
      </span>
    </>
  );
  return (
    <Fold summary={summary} open={open}>
      <List items={tasks} columns={["Task", "Remarks", "Calls#", "Tokens#"]}>
        {({ task, calls, tokens, remarks, error }) => (
          <tr key={task}>
            <td>{task}</td>
            <td class="text muted">
              {error && <Badge tone="bad">failed</Badge>} {[error ?? [], remarks].flat().join("\n")}
            </td>
            <td class="number">{calls}</td>
            <td class="number">{formatTokens(tokens)}</td>
          </tr>
        )}
      </List>
      <Load name="dream" input={{ id }}>
        {(changes) => (
          <>
            <div class="row">
              <h2 class="grow">{plural(changes.length, "memory change")}</h2>
              {changes.length > 0 && (
                <Button onClick={() => act("undoDream", { project: projectId, id })}>Undo this run</Button>
              )}
            </div>
            <List items={changes}>{(change) => <Change key={change.id} change={change} />}</List>
          </>
        )}
      </Load>
    </Fold>
  );
}

export const Dreams = ({ project }: { project: string }): VNode => (
  <Load name="dreams" input={{ project }}>
    {(runs) => (
      <List
        items={runs}
        empty={
          <Empty
            title="The dreamer has not run here"
            text="Type `/ctx-dream` in a session, or set `dreamer.model` to have it run on its schedule."
          />
        }
      >
        {(run) => <Dream key={run.id} run={run} open={run === runs[0]} />}
      </List>
    )}
  </Load>
);
