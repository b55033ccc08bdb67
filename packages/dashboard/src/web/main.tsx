import { render, type VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { ProjectLine } from "../server/sessions.ts";
import { act, askEarly, type Toast } from "./api.ts";
import { Dreams, KeyFiles, Notes } from "./knowledge.tsx";
import { Memories } from "./memories.tsx";
import { Button, Empty, Header, Load, linkTo, type Params, Select, sentenceCase } from "./parts.tsx";
import { Session, Sessions } from "./sessions.tsx";
import { Log, Search, Settings } from "./system.tsx";

const TOAST_MS = 12_000;
const THEMES = ["system", "light", "dark"];

/** The pages of one project: a title, what the page is for, and its body. */
const PROJECT_PAGES: Record<string, [string, string, (props: { project: string; params: Params }) => VNode]> = {
  memories: [
    "Memories",
    "What every session of this project is told. An edit reaches live sessions at no cost to the cache.",
    Memories,
  ],
  notes: ["Notes", "What the agent has put off until later.", Notes],
  files: ["Key files", "The files that agents read most. The dreamer can pin them in the prompt.", KeyFiles],
  dreamer: ["Dreamer", "What was tidied while you were away. Every run can be undone.", Dreams],
  search: ["Search", "Everything said, run, summarised or remembered in this project, as ctx_search finds it.", Search],
};
const NAVIGATION = {
  Activity: ["sessions", "search"],
  Knowledge: ["memories", "profile", "notes", "files", "dreamer"],
  System: ["log", "settings"],
};

function useEvent<Detail>(name: string, listener: (event: CustomEvent<Detail>) => void): void {
  useLayoutEffect(() => {
    addEventListener(name, listener as EventListener);
    return () => removeEventListener(name, listener as EventListener);
  }, []);
}

function Page({ page, params, projects }: { page: string; params: Params; projects: ProjectLine[] }): VNode {
  const [title, about, Body] = (Object.hasOwn(PROJECT_PAGES, page) && PROJECT_PAGES[page]) || [];
  if (page === "session") return <Session key={params.id} params={params} projects={projects} />;
  if (page === "log") return <Log />;
  if (page === "settings") return <Settings />;
  if (page === "profile") {
    return (
      <>
        <Header title="Profile" about="Your habits, seen again and again. Every project shares them." />
        <Memories project="" params={params} />
      </>
    );
  }
  if (!title || !Body) return <Sessions projects={projects} />;
  const wanted = params.project ?? sessionStorage.getItem("project");
  const project = (projects.find(({ id }) => id === wanted) ?? projects[0])?.id;
  if (project) sessionStorage.setItem("project", project);
  const choose = (id: string): void => location.assign(linkTo(page, { project: id }));
  return (
    <>
      <Header title={title} about={about}>
        {project && (
          <Select
            label="Project"
            value={project}
            options={projects.map(({ id, name }) => [id, name])}
            onChange={choose}
          />
        )}
      </Header>
      {project ? (
        <Body key={project} project={project} params={params} />
      ) : (
        <Empty title="No projects yet" text="A project appears once you have opened a session in it." />
      )}
    </>
  );
}

function Toasts(): VNode {
  const [toast, setToast] = useState<Toast>();
  useEvent<Toast>("changed", ({ detail }) => setToast(detail));
  useLayoutEffect(() => {
    const timer = setTimeout(setToast, TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);
  const { project = "", batch, failed, message } = toast ?? {};
  return (
    <div role="status" class={toast && `toast row ${failed ? "failed" : ""}`}>
      {message}
      {batch && <Button onClick={() => act("undo", { project, batch })}>Undo</Button>}
    </div>
  );
}

function App(): VNode {
  const [hash, setHash] = useState(location.hash);
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? "system");
  useEvent("hashchange", () => setHash(location.hash));
  const [path, query] = hash.slice(2).split("?");
  const page = path || "sessions";
  useLayoutEffect(() => scrollTo(0, 0), [page]);
  useLayoutEffect(() => {
    localStorage.setItem("theme", theme);
    dispatchEvent(new Event("theme"));
  }, [theme]);
  document.documentElement.dataset.theme = theme;
  return (
    <>
      <nav aria-label="Pages">
        <button type="button" class="skip" onClick={() => document.querySelector("main")?.focus()}>
          Skip to the page
        </button>
        <strong class="row">
          <img src="/icon.svg" alt="" width="24" /> Magic Context
        </strong>
        {Object.entries(NAVIGATION).flatMap(([group, names]) => [
          <small key={group}>{group}</small>,
          ...names.map((name) => (
            <a key={name} href={`#/${name}`} aria-current={name.startsWith(page) && "page"}>
              {PROJECT_PAGES[name]?.[0] ?? sentenceCase(name)}
            </a>
          )),
        ])}
        <Select
          label="Theme"
          value={theme}
          options={THEMES.map((name) => [name, `${sentenceCase(name)} theme`])}
          onChange={setTheme}
        />
      </nav>
      <main tabIndex={-1}>
        <Load name="projects" input={{}}>
          {(projects) => (
            <Page key={page} page={page} params={Object.fromEntries(new URLSearchParams(query))} projects={projects} />
          )}
        </Load>
      </main>
      <Toasts />
    </>
  );
}

// A session's page would otherwise wait for three answers in a row.
const { id, tab } = Object.fromEntries(new URLSearchParams(location.hash.split("#/session?")[1]));
askEarly("projects", {});
if (id) askEarly("session", { id });
if (id && (tab === "prompt" || tab === "compartments")) askEarly(tab, { id });

render(<App />, document.body);
