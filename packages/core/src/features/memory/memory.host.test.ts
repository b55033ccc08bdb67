/** Both hosts share one home, and so one store. Pi works in a second worktree of OpenCode's repository. */
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { buildPlugin } from "../../../../testkit/src/contract/suite.ts";
import { writeFile } from "../../../../testkit/src/hosts/base.ts";
import { startRig, waitFor, withRig } from "../../../../testkit/src/index.ts";
import { dataHome, storePath } from "../../config/paths.ts";
import { listDreamRuns } from "../../store/dreams.ts";
import { identifyProject } from "../../store/identify.ts";
import { listMemories } from "../../store/memories.ts";
import { readSession } from "../../store/sessions.ts";
import { Store } from "../../store/store.ts";
import { MemoryEditor } from "./editor.ts";

const settings = { embedding: { provider: "off" } };
const pluginOf = (host) => join(import.meta.dirname, "../../../..", host === "pi" ? "pi" : "plugin");
const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd, stdio: "ignore" });

const rigs = {};
let [store, projectId] = [];
const edit = (work) => store.write((db) => work(new MemoryEditor(db, projectId, { actor: "agent" })));
const contents = () =>
  listMemories(store.db, projectId)
    .map(({ content }) => content)
    .sort();
const forgetAll = () => edit((editor) => listMemories(store.db, projectId).map(({ id }) => editor.delete(id)));

beforeAll(async () => {
  for (const host of ["opencode", "pi"]) buildPlugin(host);
  const hostSettings = { instructions: ["STRUCTURE.md"] };
  rigs.opencode = await startRig({ host: "opencode", plugin: pluginOf("opencode"), settings, hostSettings });
  const { home, project } = rigs.opencode.host;
  git(project, "worktree", "add", join(home, "worktree"));
  rigs.pi = await startRig({ host: "pi", plugin: pluginOf("pi"), settings, home, project: join(home, "worktree") });
  store = new Store(storePath({ HOME: home }));
  projectId = (await identifyProject(store, project)).id;
});

afterAll(async () => {
  store?.close();
  await rigs.pi?.close();
  await rigs.opencode?.close();
});

it("a memory written in OpenCode is in Pi's first request in another worktree, and in no other project", async () => {
  const content = "Migrations are named after birds.";
  expect(await rigs.opencode.callTool("ctx_memory", { action: "write", content, category: "NAMING" })).toContain(
    "Saved as #1",
  );
  expect((await rigs.pi.say("Hello")).text).toContain(content);
  const env = { XDG_DATA_HOME: dataHome({ HOME: rigs.opencode.host.home }) };
  await withRig({ host: "pi", plugin: pluginOf("pi"), settings, env }, async (rig) => {
    const { text } = await rig.say("Hello");
    await waitFor(() => readSession(store.db, rig.host.sessionId));
    expect(text).not.toContain("birds");
  });
});

it("a doc that OpenCode sends by itself is not sent again", async () => {
  const { host } = rigs.opencode;
  writeFile(join(host.project, "ARCHITECTURE.md"), "Three layers.");
  writeFile(join(host.project, "STRUCTURE.md"), "Two folders.");
  await host.newSession();
  expect((await rigs.opencode.say("Hello")).text.match(/Three layers|Two folders/g).sort()).toEqual([
    "Three layers",
    "Two folders",
  ]);
});

describe.each(["opencode", "pi"])("in %s", (name) => {
  async function fresh() {
    const rig = rigs[name];
    await forgetAll();
    await rig.host.newSession();
    rig.provider.options.respond = undefined;
    return rig;
  }

  it("twenty memory edits each reach the next request, and cause no cache miss", async () => {
    const rig = await fresh();
    const { id } = await edit((editor) => editor.write(`The ${name} limit is 0.`, "CONFIG_VALUES"));
    await rig.say("Hello");
    const seen = rig.provider.ofKind("agent").length;
    const textOf = (n) => `The ${name} limit is ${n}.`;
    // Odd edits are the agent's, and even ones come from this process while the agent is at work.
    const steps = Array.from({ length: 20 }, (_, index) => index + 1);
    rig.provider.options.respond = async ({ kind }) => {
      const n = kind === "agent" && steps.shift();
      if (!n) return undefined;
      if (n % 2) return { calls: [{ name: "ctx_memory", args: { action: "update", ids: [id], content: textOf(n) } }] };
      await edit((editor) => editor.update(id, { content: textOf(n) }));
      return { calls: [{ name: "bash", args: { command: `step ${n}` }, output: "ok" }] };
    };
    await rig.say("Go on.");
    const requests = rig.provider.ofKind("agent").slice(seen);
    expect(requests.map(({ extendsPrevious }) => extendsPrevious)).toEqual(Array(21).fill(true));
    for (const [index, { results }] of requests.slice(1).entries())
      expect(results.at(-1).text).toContain(`#${id} now reads (CONFIG_VALUES): ${textOf(index + 1)}`);
  });

  it("a dream leaves the right memories, is refused a shell, and can be undone", async () => {
    const rig = await fresh();
    const { project } = rig.host;
    writeFile(join(project, "src/config.ts"), "export const PORT = 8081;\nexport const RETRIES = 3;\n");
    writeFile(join(project, "src/legacy.ts"), "export {};\n");
    git(project, "add", "src");
    git(project, "commit", "-m", "Add the source");
    const seeded = [
      `The ${name} client retries 3 times.`,
      `Failed ${name} calls get 3 retries.`,
      `The ${name} server listens on port 8080.`,
      `Old ${name} formats are parsed in src/legacy.ts.`,
      `The ${name} settings are constants in src/config.ts.`,
    ];
    const [retries, twin, port, , trueOne] = await edit((editor) =>
      seeded.map((text) => editor.write(text, "ARCHITECTURE").id),
    );
    git(project, "rm", "src/legacy.ts");
    git(project, "commit", "-m", "Drop the old formats");
    await rig.say("Hello");

    const asked = [];
    rig.provider.options.respond = (request) => {
      if (request.kind !== "other") return undefined;
      asked.push(request);
      const { text } = request;
      if (text.includes("<merge ")) return `<merge ids="${retries},${twin}">${seeded[0]}</merge>`;
      if (!text.includes("<keep ")) return "<done/>";
      const found = /PORT = (\d+);<\/ctx-result>/.exec(text)?.[1];
      if (!found) return '<call tool="bash">touch made</call><call tool="grep">port =</call>';
      return `<keep id="${retries}"/><update id="${port}">${seeded[2].replace("8080", found)}</update><keep id="${trueOne}"/>`;
    };
    await rig.host.command("ctx-dream");
    const run = await waitFor(() => listDreamRuns(store.db, projectId, 1).find(({ endedAt }) => endedAt), 60_000);
    expect(contents()).toEqual([seeded[0], `The ${name} server listens on port 8081.`, seeded[4]]);
    expect(run.tasks.map(({ task, calls, tokens }) => [task, calls, tokens > 0])).toEqual([
      ["archive-stale", 1, true],
      ["consolidate", 1, true],
      ["verify", 2, true],
    ]);
    expect(asked.flatMap(({ request }) => request.tools)).toEqual([]);
    expect(asked.at(-1).text).toContain("Refused: you have no such tool");
    expect(existsSync(join(project, "made"))).toBe(false);

    expect(await rig.host.command("ctx-dream", "undo")).toContain("2 memories put back, 2 memories changed back.");
    expect(contents()).toEqual(seeded.toSorted());
  });

  it("/ctx-aug briefs a first prompt, and sends it as typed when the sidekick reaches for a host's tool", async () => {
    const rig = await fresh();
    const sent = async (reply) => {
      const seen = rig.provider.ofKind("agent").length;
      rig.provider.options.respond = ({ kind }) => (kind === "other" ? reply : undefined);
      await rig.host.command("ctx-aug", "Which port?");
      const request = await waitFor(() => rig.provider.ofKind("agent")[seen]);
      await rig.host.idle();
      return request.lastUserText;
    };
    expect(await sent("The port is 8081.")).toMatch(/Which port\?\n\n<ctx-note>.*The port is 8081/s);
    const made = join(rig.host.project, "made");
    const forbidden = { name: "write", args: { filePath: made, path: made, content: "x" } };
    expect(await sent({ calls: [forbidden] })).toMatch(/^§\d+§ Which port\?$/);
    expect(existsSync(made)).toBe(false);
  });
});
