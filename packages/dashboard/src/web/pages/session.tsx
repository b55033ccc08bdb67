import type { VNode } from "preact";
import { hostTitle } from "../../words.ts";
import { linkTo, params } from "../address.ts";
import { useQuery } from "../api.ts";
import { dotted, Header, when } from "../ui/parts.tsx";
import { Archive } from "./archive.tsx";
import { Calls, Compartments, Prompt } from "./contents.tsx";
import { Overview } from "./overview.tsx";

const TABS = [
  { name: "overview", label: "Overview", View: Overview },
  { name: "prompt", label: "What the model sees", View: Prompt },
  { name: "compartments", label: "Compartments", View: Compartments },
  { name: "calls", label: "Background calls", View: Calls },
  { name: "archive", label: "Archive", View: Archive },
] as const;

export function Session(): VNode {
  const { id = "", tab } = params.value;
  const current = TABS.find(({ name }) => name === tab) ?? TABS[0];
  // The view asks at the same time, and is the one to report an error.
  const { data: line } = useQuery("session", { id });
  const details = line ? [line.project, hostTitle(line.host), line.model, when(line.activeAt)] : [];
  return (
    <>
      <Header title={line?.title ?? "Session"} about={dotted(details)}>
        {line?.parentId && <a href={linkTo("session", { id: line.parentId })}>Parent session</a>}
        {line?.originId && <a href={linkTo("session", { id: line.originId })}>Original of this fork</a>}
      </Header>
      <div role="tablist" aria-label="Views of the session">
        {TABS.map(({ name, label }) => (
          <a key={name} role="tab" href={linkTo("session", { id, tab: name })} aria-selected={name === current.name}>
            {label}
          </a>
        ))}
      </div>
      <current.View id={id} />
    </>
  );
}
