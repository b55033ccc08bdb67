import { describe, expect, it } from "vitest";
import { listMemories } from "../../store/memories.ts";
import { IN_MEMORY, Store } from "../../store/store.ts";
import { MemoryEditor } from "./editor.ts";
import { flawInCorrection, flawInRewording } from "./particulars.ts";
import { likeness, wordingHashOf } from "./text.ts";

const PORTS = ["The API listens on port 8081.", "The admin app listens on port 8082."];

describe("a rewording", () => {
  it.each([
    [PORTS, "Each service listens on its own port.", /loses .*8081.*8082/],
    [PORTS, "The API listens on 8082 and the admin app on 8081.", /of something else/],
    [PORTS, "The API listens on 80810, the admin app on 8082.", /loses 8081/],
    [["The port is 80.", "The port is 81."], "The port is 81.", /loses 80/],
    [["The timeout is 30 seconds."], "The timeout is 30 minutes.", /loses 30s/],
    [["Uploads are retried three times."], "Uploads are retried.", /loses 3/],
    [["Delete branches with git branch -d."], "Delete branches with git branch -D.", /loses -d/],
    [["The config is in src/Config.ts."], "The config is in src/config.ts.", /loses src\/Config.ts/],
    [["Reviews go to Priya.", "Reviews are required."], "Reviews are required.", /loses Priya/],
    [["Redis holds the sessions."], "A cache holds the sessions.", /loses Redis/],
    [["Backups run nightly.", "Deploys need approval."], "Deploys need approval.", /loses Backups/],
    [["Install with pnpm."], "Install with the package manager.", /loses pnpm/],
    [["Deploy to staging first.", "Deploy to canary first."], "Deploy to staging first.", /loses canary/],
    [["The cache isn't shared."], "The cache is shared.", /loses not shared/],
    [["The cache is shared."], "The cache is not shared.", /adds not shared/],
    [["Never use npm, always use pnpm."], "Never use pnpm, always use npm.", /loses not npm/],
    [["Never push to main.", "Never edit lockfiles."], "Never push to main; edit lockfiles.", /not edit/],
    [["The pool holds 5."], "The pool holds 5, or 10 in CI.", /adds 10, CI/],
    [["Кэш не общий."], "Кэш общий.", /loses not/],
    [["端口是8081。", "不要提交密钥。"], "端口是8081，要提交密钥。", /loses not/],
  ])("of %j as %j is refused", (sources, text, flaw) => {
    expect(flawInRewording(sources, text)).toMatch(flaw);
  });

  it.each([
    [PORTS, "The API listens on port 8081 and the admin app on 8082."],
    [["The port is 80.", "It listens on 80."], "The server listens on port 80."],
    [["The client retries 3 times.", "Failed calls get 3 retries."], "The client retries 3 times."],
    [["Uploads are retried three times.", "The uploader retries 3 times."], "Uploads are retried 3 times."],
    [["The timeout is 30 seconds.", "Timeout: 30s"], "The timeout is 30 s."],
    [["Don't commit secrets.", "Never commit secrets."], "Secrets are never committed."],
    [["Use pnpm instead of npm.", "Never use npm."], "Use `pnpm`, not `npm`."],
    [["We found that the pool in src/db.ts basically holds 1,000."], "The pool (src/db.ts) holds 1000."],
  ])("of %j as %j is let through", (sources, text) => {
    expect(flawInRewording(sources, text)).toBeUndefined();
  });
});

it.each([
  ["The port is 80.", "The port is 81.", undefined],
  ["The cache is not shared.", "The cache is shared.", undefined],
  ["Sessions are in Redis on port 6379.", "Sessions are in Postgres.", undefined],
  ["The API is on 8081, the admin app on 8082.", "The API is on 9000, the admin app on 8082.", undefined],
  ["The API is on 8081 and the admin app on 8082.", "The API is on 9000.", "it loses 8082"],
  ["The API is on port 8081.", "The API has its own port.", "it loses 8081"],
])("a correction of %j to %j has the flaw %j", (old, text, flaw) => {
  expect(flawInCorrection(old, text)).toBe(flaw);
});

it.each([
  ["Delete old branches with git branch -d", "Delete old branches with git branch -D"],
  ["The settings are kept in src/Config.ts", "The settings are kept in src/config.ts"],
  ["The billing service listens on port 8081", "The billing service listens on port 8082"],
  ["Do squash the commits of a pull request", "Do not squash the commits of a pull request"],
  ["Pull requests about billing go to Priya", "Pull requests about billing go to Omar"],
])("%j and %j are two memories", (a, b) => {
  const editor = new MemoryEditor(new Store(IN_MEMORY).db, "p", { actor: "agent" });
  editor.delete(editor.write(a, "NAMING").id);
  expect(editor.withWording(b)).toEqual([]);
  expect(editor.write(b, "NAMING")).toMatchObject({ id: 2, content: b });
  expect(likeness(a, b)).toBe(0);
  expect(wordingHashOf(`${a.replace(/^./, (first) => first.toLowerCase())}.`)).toBe(wordingHashOf(a));
});

describe("the editor", () => {
  function project() {
    const { db } = new Store(IN_MEMORY);
    const as = (actor) => new MemoryEditor(db, "p", { actor });
    for (const text of PORTS) as("agent").write(text, "CONFIG_VALUES");
    for (const text of ["Use tabs.", "Squash commits."]) as("user").write(text, "PROJECT_RULES");
    return { as, contents: () => listMemories(db, "p").map(({ content }) => content) };
  }

  it.each(["agent", "dreamer"])("lets the %s lose no value and no rule of the user's", (actor) => {
    const { as, contents } = project();
    const before = contents();
    expect(() => as(actor).merge([1, 2], { content: "Each has a port." })).toThrow(/loses .*8081/);
    expect(() => as(actor).update(1, { content: "The API has a port." })).toThrow(/loses 8081/);
    expect(() => as(actor).merge([3, 4], { content: "Use tabs. Squash commits." })).toThrow(/rule of the user's/);
    expect(() => as(actor).update(3, { content: "Indent well." })).toThrow(/user's own words/);
    expect(contents()).toEqual(before);
  });

  it("keeps a rule's words and its gloss when it takes in a duplicate", () => {
    const { as } = project();
    const rule = as("historian").write("don't push there", "PROJECT_RULES", true, "Never push to main.");
    const twin = as("agent").write("Do not push there.", "PROJECT_RULES");
    const merged = as("dreamer").merge([twin.id, rule.id], { content: rule.content });
    expect(merged).toMatchObject({ id: rule.id, content: rule.content, gloss: rule.gloss, unconfirmed: 0 });
  });

  it.each([
    ["Be careful with files.", true],
    ["Never touch the file keys.ts.", true],
    ["keys.ts is fair game now.", false],
  ])("when the historian replaces a rule with %j, keeps the rule: %s", (content, isKept) => {
    const { as, contents } = project();
    const { id } = as("user").write("Never touch keys.ts.", "PROJECT_RULES");
    as("historian").update(id, { content });
    expect(contents().includes("Never touch keys.ts.")).toBe(isKept);
  });

  it("keeps a memory beside the historian's vaguer one, and lets the user do as they like", () => {
    const { as, contents } = project();
    as("historian").update(1, { content: "The API has a port." });
    expect(contents()).toContain(PORTS[0]);
    expect(as("user").merge([1, 2], { content: "Each has a port." }).content).toBe("Each has a port.");
  });
});
