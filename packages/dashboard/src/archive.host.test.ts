// Reading a session, and finding a place in it.
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { searchOf } from "@magic-context/core/search";
import { editJsoncFile, storePath, userConfigPath } from "@magic-context/core/settings";
import { serveDashboard } from "@magic-context/testkit/browser";
import { env, open, page, polled, press, rowOf, see, setUpDashboard } from "@magic-context/testkit/dashboard-fixture";
import { FakeHost, standInCompletion } from "@magic-context/testkit/engine/fake-host";
import { afterAll, describe, expect, it } from "vitest";

const MARKUP = `<img src=x onerror="document.title='run'"><script>alert(1)</script>`;
const REMOTE = "![logo](https://example.test/logo.png) [run](javascript:alert(1)) [settings](/settings)";
const LONG_LOG = Array.from({ length: 900 }, (_, line) => (line === 700 ? "uploads were throttled" : `step ${line}`));

/** A model that knows only how long a text is. */
const vectorOf = ({ length }) => [20, length, 0, 0, 0, 0, 0, 0];
const embedder = createServer(async (request, response) => {
  const { input } = await json(request);
  response.end(JSON.stringify({ data: input.map((text, index) => ({ index, embedding: vectorOf(text) })) }));
});
let host: FakeHost;
let project: string;

setUpDashboard(async () => {
  await once(embedder.listen(0, "127.0.0.1"), "listening");
  const endpoint = `http://127.0.0.1:${embedder.address().port}/v1`;
  const embedding = { provider: "openai-compatible", endpoint, model: "one" };
  editJsoncFile(userConfigPath(env), [{ path: ["embedding"], value: embedding }]);
  const shared = { home: env.HOME, storePath: storePath(env), settings: { embedding } };
  host = new FakeHost(shared);
  project = (await host.engine.project).id;

  const edit = { path: "a.ts", edits: [{ oldText: "keep\nold line", newText: "keep\nnew line" }] };
  const chat = host.chat("varied", { title: "Mend the build" }).user(`Mend it. ${MARKUP}`);
  chat.step(`A **bold** plan. ${MARKUP} ${REMOTE}\n\n| a |\n|--:|\n| 1 |`, [], { reasoning: "A private thought." });
  chat.step("", [{ name: "edit", args: edit, output: "Edited.", leavesFiles: true }]);
  chat.step("", [
    {
      name: "bash",
      args: { command: "make" },
      output: `${"fine\n".repeat(50)}\x1b]0;a title\x07\x1b[31mbroken\x1b[0m ${MARKUP}`,
      isError: true,
    },
  ]);
  chat.step("", [{ name: "bash", args: { command: "make logs" }, output: LONG_LOG.join("\n") }]);
  await chat.turn("上传速度的限制是多少", [], "Thank you.");
  await searchOf(host.engine).catchUp();
  await searchOf(host.engine).embed(project, { asked: true });

  await using other = new FakeHost({ ...shared, directory: join(env.HOME, "other") });
  await other.chat("elsewhere").turn("Nothing of the kind");
});
afterAll(async () => {
  await host.close();
  embedder.close().closeAllConnections();
});

const entry = (tag) => page.locator(`.entry[data-tag='${tag}']`);
const pane = () => page.getByRole("region", { name: "Entries" });

async function isInSight(box) {
  const { y, height } = await pane().boundingBox();
  return box.y >= y && box.y + box.height <= y + height;
}
const showsEntry = (tag) => polled(async () => isInSight(await entry(tag).boundingBox())).toBe(true);

async function search(query) {
  await page.getByRole("searchbox").fill(query);
  await press("Search");
}

describe("the Archive", { tags: ["chromium"] }, () => {
  it("shows Markdown, diffs, colours, failures and times, and runs or loads nothing that it holds", async () => {
    await open("sessions/varied/archive");
    expect(await entry(2).locator("strong").innerText()).toBe("bold");
    expect(
      await entry(4)
        .locator(".diff > div")
        .evaluateAll((all) => all.map((own) => `${own.className}:${own.textContent}`)),
    ).toEqual([":keep", "removed:old line", "added:new line"]);
    expect(await entry(6).locator(".failed .badge").innerText()).toBe("failed");
    expect(await entry(6).innerText()).not.toContain("a title");
    const colourOf = (piece) => piece.evaluate((own) => getComputedStyle(own).color);
    expect(await colourOf(entry(6).getByText("broken", { exact: true }))).not.toBe(await colourOf(entry(6)));
    expect(await entry(1).locator("time").innerText()).toMatch(/\d:\d\d/);

    for (const tag of [1, 2, 6]) expect(await entry(tag).innerText()).toContain(MARKUP);
    expect(await pane().locator("img, script").count()).toBe(0);
    const links = await pane()
      .locator(".markdown a")
      .evaluateAll((all) => all.map((own) => [own.href, own.target]));
    expect(links).toEqual([["https://example.test/logo.png", "_blank"]]);
  });

  it("shows reasoning on request, the messages alone, and everything word for word", async () => {
    await open("sessions/varied/archive");
    expect(await entry(2).innerText()).not.toContain("A private thought.");
    const replaced = await pane().elementHandle();
    await page.getByLabel("Show reasoning").check();
    await see("A private thought.");
    await replaced.evaluate((own) => own.dispatchEvent(new Event("scroll")));
    await page.getByLabel("Show reasoning").uncheck();
    await page.getByLabel("View", { exact: true }).selectOption("Messages alone");
    await polled(() => page.locator(".entry").evaluateAll((all) => all.map((own) => own.dataset.tag))).toEqual([
      "1",
      "2",
      "9",
      "10",
    ]);
    await page.getByLabel("View", { exact: true }).selectOption("Word for word");
    for (const text of ["A private thought.", "A **bold** plan.", "edits.0.oldText: keep", "step 899"]) await see(text);
  });

  it("follows the newest step, but leaves alone a reader who has scrolled up", async () => {
    const chat = host.chat("live");
    const addTurns = async (count) => {
      for (let turn = 1; turn < count; turn++) chat.user(`Question ${turn}`).step("An answer.");
      await chat.turn("One more question");
    };
    await addTurns(18);
    await open("sessions/live/archive");
    await showsEntry(36);
    await addTurns(1);
    await showsEntry(38);
    await addTurns(3);
    await showsEntry(44);

    await pane().evaluate((own) => own.scrollBy(0, -500));
    const { y } = await entry(34).boundingBox();
    await addTurns(2);
    await entry(48).waitFor();
    expect((await entry(34).boundingBox()).y).toBe(y);
  });

  it("stays at a tag, however late and however tall the entries before it arrive", async () => {
    const chat = host.chat("uneven");
    for (let turn = 0; turn < 60; turn++) chat.user(`Question ${turn}`).step("A line.\n".repeat(turn < 30 ? 40 : 1));
    await chat.turn("Next");
    // Those before it arrive in the frame in which it is scrolled to.
    await page.addInitScript(() => {
      if (!location.pathname.includes("uneven")) return;
      const { promise: scrolled, resolve } = Promise.withResolvers();
      const { json } = Response.prototype;
      const { scrollTo } = Element.prototype;
      Response.prototype.json = async function () {
        const body = await json.call(this);
        if (body.items?.[0].tag < 61) await scrolled;
        return body;
      };
      Element.prototype.scrollTo = function (options) {
        scrollTo.call(this, options);
        if (this.querySelector(".entry")) resolve();
      };
    });
    await open("sessions/uneven/archive?tag=62");
    await entry(60).waitFor();
    await showsEntry(62);
  });

  it("opens 100,000 entries at the newest, goes to any, scrolls through them and keeps the place", async () => {
    const own = { HOME: join(env.HOME, "long") };
    await using long = new FakeHost({ home: own.HOME, storePath: storePath(own) });
    await long.chat("long").turn("A question");
    await long.engine.store.write((db) => {
      db.run(`WITH RECURSIVE tags (n) AS (SELECT 3 UNION ALL SELECT n + 1 FROM tags WHERE n < 100000)
        INSERT INTO entries (id, parent_id, root_id, tag, key, project_id, session_id, time, tokens, chars, body)
        SELECT 'e' || n, iif(n = 3, id, 'e' || (n - 1)), root_id, n, n, project_id, session_id, time, tokens, chars, body
        FROM entries, tags WHERE tag = 2`);
      db.run("UPDATE sessions SET head_id = 'e100000'");
    });
    await using served = await serveDashboard(own);
    await open("sessions/long/archive", served);
    await showsEntry(100_000);
    await page.getByLabel("Go to tag").fill("§54321§");
    await page.keyboard.press("Enter");
    await showsEntry(54_321);

    await pane().dispatchEvent("pointerdown");
    await pane().evaluate((own) => own.scrollTo(0, own.scrollHeight / 4));
    await polled(async () =>
      Math.round(Number(await page.locator(".entry").first().getAttribute("data-tag")) / 1000),
    ).toBe(25);
    await page.locator(".loading").first().waitFor({ state: "detached" });
    await page.evaluate("new Promise(requestAnimationFrame)");
    expect(await page.locator(".entry").count()).toBeLessThanOrEqual(100);
    const tag = await page.locator(".entry").nth(30).getAttribute("data-tag");
    const { y } = await entry(tag).boundingBox();
    const isWhereItWas = () => polled(async () => Math.abs((await entry(tag).boundingBox()).y - y)).toBeLessThan(2);
    await page.reload();
    await isWhereItWas();
    await press("Oldest");
    await showsEntry(1);
    await page.goBack();
    await isWhereItWas();
  });
});

describe("Search", { tags: ["chromium"] }, () => {
  it("names its project in the address, so that another tab searches the same", async () => {
    await open("search");
    await page.getByLabel("Project").selectOption(project);
    await page.getByRole("link", { name: "Search" }).click();
    await search("throttled");
    await see("uploads were");
    const address = page.url();
    await page.getByLabel("Project").selectOption({ label: "other" });
    await page.goto(address);
    await see("uploads were");
    await open("search?project=gone&query=throttled");
    await see("This project is not in the store");
  });

  it("names a hit's session, and opens it at the match, which is marked", async () => {
    await open(`search?project=${project}&query=throttling+the+upload`);
    const hit = rowOf("uploads were").first();
    expect(await hit.innerText()).toContain("Mend the build");
    expect(await hit.locator("mark").allInnerTexts()).toEqual(["uploads", "throttled"]);
    await hit.getByRole("link").click();
    const marks = "[...CSS.highlights.get('found')]";
    await polled(() => page.evaluate(`${marks}.map(String)`)).toEqual(["uploads", "throttled"]);
    await polled(async () => isInSight(await page.evaluate(`${marks}[0].getBoundingClientRect().toJSON()`))).toBe(true);
  });

  it("opens a hit in a summary, a memory or a note at its text, which is marked", async () => {
    const chat = host.chat("summarised");
    host.answer = (request) => ({
      text: standInCompletion(request).text.replaceAll(/<p1>.*/g, "<p1>A zeppelin landed.</p1>"),
      cutOff: false,
    });
    for (let turn = 0; turn < 30; turn++) chat.user(`Question ${turn}`).step("A long answer. ".repeat(900));
    await chat.turn("Next");
    await chat.tool("ctx_memory", { action: "write", category: "NAMING", content: "The zeppelin is called Ada." });
    await chat.tool("ctx_note", { action: "write", content: "Moor the zeppelin." });
    for (const source of ["compartment", "memory", "note"]) {
      await open(`search?project=${project}&query=zeppelins&source=${source}`);
      await rowOf("zeppelin").first().getByRole("link").click();
      await polled(() => page.evaluate("[...CSS.highlights.get('found')].map(String)")).toEqual(["zeppelin"]);
    }
  });

  it("warns when no hit holds a word of the query, and asks anew when searching again", async () => {
    await open(`search?project=${project}&query=zzzqqq`);
    await see("No hit holds a word of the query");
    expect(await page.locator(".item").count()).toBe(0);
    await host.chat("later").turn("The password hint is zzzqqq.");
    await press("Search");
    await see("The password hint is");
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  it("takes a long Chinese query, also on reload, and says when one is too long", async () => {
    await open(`search?project=${project}`);
    await search("上传速度".repeat(900));
    await see("的限制是多少");
    await page.reload();
    await polled(() => page.locator("mark").allInnerTexts()).toEqual(["上传", "速度"]);
    await search("上传速度".repeat(1100));
    await see("A query may have up to 4000 characters.");
  });
});
