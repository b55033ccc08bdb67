import { effect } from "@preact/signals";
import { render, type VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { linkTo, type PageName, page, params, setParam } from "./address.ts";
import { act, isStopped, type Output, STOPPED, toast } from "./api.ts";
import { Dreams, KeyFiles, Notes } from "./pages/knowledge.tsx";
import { Log } from "./pages/log.tsx";
import { Memories, Profile } from "./pages/memories.tsx";
import { Search } from "./pages/search.tsx";
import { Session } from "./pages/session.tsx";
import { Sessions } from "./pages/sessions.tsx";
import { Settings } from "./pages/settings.tsx";
import { keepScroll } from "./place.ts";
import { THEMES, theme } from "./theme.ts";
import { button, Select } from "./ui/controls.tsx";
import { Load } from "./ui/lists.tsx";
import { empty, Header, notice, sentenceCase } from "./ui/parts.tsx";

const TOAST_MS = 12_000;

const NO_PROJECTS = empty("No projects yet", "A project appears once you have opened a session in it.");
const NO_SUCH_PROJECT = empty(
  "This project is not in the store",
  "It may have been joined to another. Choose one above.",
);

/** A page about one project: the one in the address, or else the last one chosen. */
function ofProject(title: string, about: string, Body: (props: { project: string }) => VNode): () => VNode {
  function Page({ projects }: { projects: Output<"projects"> }): VNode {
    const names = Object.fromEntries(projects.map(({ id, name }) => [id, name]));
    const usual = projects.find(({ id }) => id === sessionStorage.getItem("project")) ?? projects[0];
    const project = params.value.project ?? usual?.id ?? "";
    const isKnown = Object.hasOwn(names, project);
    // The address must name it, or another tab would show another project.
    useLayoutEffect(() => {
      if (!isKnown) return;
      sessionStorage.setItem("project", project);
      if (!params.value.project) setParam("project", project);
    });
    return (
      <>
        <Header title={title} about={about}>
          {usual && (
            <Select label="Project" options={names} value={project} onChange={(id) => setParam("project", id)} />
          )}
        </Header>
        {isKnown ? <Body key={project} project={project} /> : usual ? NO_SUCH_PROJECT : NO_PROJECTS}
      </>
    );
  }
  return () => <Load name="projects" input={{}} show={(projects) => <Page projects={projects} />} />;
}

const NO_PAGE = (): VNode => <Header title="There is no such page" about="Choose one from the menu." />;
const PAGES: Record<PageName, () => VNode> = {
  sessions: Sessions,
  session: Session,
  search: ofProject("Search", "All that was said, run, summarised or remembered, as ctx_search finds it.", Search),
  memories: ofProject(
    "Memories",
    "What the project remembers. An edit reaches live sessions at no cost to the cache.",
    Memories,
  ),
  profile: Profile,
  notes: ofProject("Notes", "What the agent has put off until later.", Notes),
  key_files: ofProject("Key files", "The files that agents read most. The dreamer can pin them.", KeyFiles),
  dreamer: ofProject("Dreamer", "What was tidied while you were away. Every run can be undone.", Dreams),
  log: Log,
  settings: Settings,
};
const NAVIGATION: Record<string, PageName[]> = {
  Activity: ["sessions", "search"],
  Knowledge: ["memories", "profile", "notes", "key_files", "dreamer"],
  System: ["log", "settings"],
};

function pageLink(name: PageName): VNode {
  const isCurrent = name === (page.value === "session" ? "sessions" : page.value);
  return (
    <a key={name} href={linkTo(name)} aria-current={isCurrent && "page"}>
      {sentenceCase(name)}
    </a>
  );
}

const Navigation = (): VNode => (
  <nav aria-label="Pages">
    {button("Skip to the page", () => document.querySelector("main")?.focus(), "skip")}
    <strong class="hstack">
      <img src="/icon.svg" alt="" width="24" /> Magic Context
    </strong>
    <div class="links">
      {Object.entries(NAVIGATION).flatMap(([group, names]) => [
        <small key={group} class="group">
          {group}
        </small>,
        ...names.map(pageLink),
      ])}
    </div>
    <Select label="Theme" options={THEMES} value={theme.value} onChange={(name) => (theme.value = name)} />
  </nav>
);

function Toast(): VNode {
  const { message, undo, failed } = toast.value ?? {};
  return (
    <div role="status" class="toast-container" data-placement="bottom-right">
      {message && (
        <p class="toast hstack justify-between" data-variant={failed ? "danger" : "success"}>
          {message} {undo && button("Undo", () => act("undo", undo), "outline small")}
        </p>
      )}
    </div>
  );
}

function App(): VNode {
  const Page = page.value ? PAGES[page.value] : NO_PAGE;
  return (
    <>
      <Navigation />
      <main class="container vstack" tabIndex={-1}>
        {isStopped.value && <div class="stopped">{notice(STOPPED)}</div>}
        <Page key={params.value.id} />
      </main>
      <Toast />
    </>
  );
}

keepScroll();
effect(() => {
  const timer = toast.value && setTimeout(() => (toast.value = undefined), TOAST_MS);
  return () => clearTimeout(timer);
});
render(<App />, document.body);
