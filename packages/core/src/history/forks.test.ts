import { describe, expect, it } from "vitest";
import { FakeHost, standInCompletion } from "../../../testkit/src/engine/fake-host.ts";
import { run, work } from "../../../testkit/src/engine/work.ts";
import { listMemories } from "../store/memories.ts";

/** Its historian repeats the port that it has read, in each summary and as a fact. */
function hostThatRemembersPorts() {
  const host = new FakeHost();
  host.answer = (request) => {
    const [, tag, port] = /^\[(\d+)\] (?:user|agent): Use port (\d+)/m.exec(request.prompt) ?? [];
    const { text } = standInCompletion(request);
    const fact = `<fact category="CONFIG_VALUES" from="${tag}">Use port ${port}.</fact>`;
    return { text: port ? text.replaceAll("Work item", `Port ${port} item`) + fact : text, cutOff: false };
  };
  return host;
}

/** A summarised session whose third message names a port, and has a note on it. */
async function summarised(host) {
  const chat = host.chat("parent");
  await chat.turn("One.");
  await chat.user("Use port 8080.").request();
  await chat.tool("ctx_note", { action: "write", content: "Open the firewall." });
  await work(chat.step("Noted."), 15);
  await chat.command("ctx-flush");
  await chat.turn("Next.");
  return chat;
}

async function forked(parent, id = "fork") {
  const fork = parent.fork(id);
  await fork.turn(`In the ${id}.`);
  return fork;
}

async function edit(chat, change) {
  await chat.host.restart();
  change(chat.messages);
  await chat.turn("Edited.");
  await chat.command("ctx-flush");
}
const remove = (messages) => messages.splice(2, 1);
const reword = (messages) => messages.splice(2, 1, { ...messages[2], text: "Use port 9090." });

const portsIn = (text) => [...new Set(text.match(/(?<=port )\d+/gi))].sort().join();
const search = (chat, sources) => chat.tool("ctx_search", { query: "port 8080 9090", sources, limit: 30 });
const memories = async ({ engine }) =>
  listMemories(engine.store.db, (await engine.project).id).map((own) => own.content);

/** The port that all of a session's ways to its past agree on. Memories are the project's, so they are left out. */
async function portsOf(chat) {
  await chat.host.restart();
  const port = portsIn(await chat.tool("ctx_expand", { start: 3 }));
  const others = {
    fromOutside: await chat.host.chat("stranger").tool("ctx_expand", { start: 3, session: chat.info.id }),
    summaries: (await chat.view()).history.chain.map(({ p1 }) => p1).join(),
    prompt: (await chat.visible()).replace(/<ctx-(memories|note)[\s\S]*?<\/ctx-\1>/g, ""),
  };
  for (const [where, text] of Object.entries(others)) expect(portsIn(text), where).toBe(port);
  // What is in view is no hit.
  expect(["", port]).toContain(portsIn(await search(chat, ["message", "compartment"])));
  return port;
}

describe.each(["fork", "parent"])("when the %s changes a message that both share", (who) => {
  async function family() {
    const host = hostThatRemembersPorts();
    const parent = await summarised(host);
    const fork = await forked(parent);
    const [actor, other] = who === "fork" ? [fork, parent] : [parent, fork];
    return { host, actor, other, stranger: host.chat("stranger"), [Symbol.asyncDispose]: () => host.close() };
  }

  it("a deletion leaves the other its message, summaries, memory, note and hits", async () => {
    await using all = await family();
    const { host, actor, other, stranger } = all;
    const { chain } = (await other.view()).history;
    await edit(actor, remove);
    expect([await portsOf(actor), await portsOf(other)]).toEqual(["", "8080"]);
    expect((await other.view()).history.chain).toEqual(chain);
    expect(await memories(host)).toEqual(["Use port 8080."]);
    expect(await other.tool("ctx_note", { action: "read" })).toContain("firewall");
    expect(await actor.tool("ctx_note", { action: "read" })).not.toContain("firewall");
    expect(await search(stranger, ["message"])).toMatch(new RegExp(`session=${other.info.id}]\nUse port 8080`));
    expect(host.errors).toEqual([]);
  });

  it("a rewording gives each its own words, and a hit names the session that has them", async () => {
    await using all = await family();
    const { host, actor, other, stranger } = all;
    await edit(actor, reword);
    expect([await portsOf(actor), await portsOf(other)]).toEqual(["9090", "8080"]);
    for (const source of ["message", "compartment"]) {
      const hits = (await search(stranger, [source])).split("\n\n").filter((hit) => /port \d/i.test(hit));
      const named = hits.map((hit) => `${/session=(\w+)/.exec(hit)[1]} ${/port (\d+)/i.exec(hit)[1]}`);
      expect(new Set(named)).toEqual(new Set([`${actor.info.id} 9090`, `${other.info.id} 8080`]));
    }
    expect(host.errors).toEqual([]);
  });

  it.each([
    ["deletes it too", (other) => edit(other, remove)],
    ["is deleted", ({ host, info }) => host.engine.deleteSession(info.id)],
  ])("a deleted message goes for good once the other %s", async (_, leave) => {
    await using all = await family();
    await edit(all.actor, remove);
    await leave(all.other);
    expect(await search(all.stranger)).not.toMatch(/port 8080/i);
    expect(await memories(all.host)).toEqual([]);
    expect(all.host.engine.store.db.all("SELECT id FROM compartments WHERE p1 LIKE '%Port 8080%'")).toEqual([]);
  });

  it.each([
    ["actor", "other", "8080", /port 9090/i],
    ["other", "actor", "9090", /port 8080/i],
  ])("the words that only the %s had are deleted with it", async (gone, stays, port, words) => {
    await using all = await family();
    await edit(all.actor, reword);
    await all.host.engine.deleteSession(all[gone].info.id);
    expect(await portsOf(all[stays])).toBe(port);
    expect(await search(all.stranger, ["message", "compartment"])).not.toMatch(words);
    expect(all.host.engine.store.db.all("SELECT seq FROM entry_variants")).toEqual([]);
  });

  it("a later fork of either has that one's words, and needs no summary of its own", async () => {
    await using all = await family();
    await edit(all.actor, reword);
    const calls = all.host.completions.length;
    const forks = [await forked(all.actor, "second"), await forked(all.other, "third")];
    expect([await portsOf(forks[0]), await portsOf(forks[1])]).toEqual(["9090", "8080"]);
    expect(all.host.completions.length).toBe(calls);
  });
});

describe("a fork", () => {
  it("keeps the old words if its parent rewords them before its first request", async () => {
    await using host = hostThatRemembersPorts();
    const parent = await summarised(host);
    const fork = parent.fork("fork");
    await edit(parent, reword);
    await edit(fork, () => {});
    expect([await portsOf(parent), await portsOf(fork)]).toEqual(["9090", "8080"]);
  });

  it("may differ in its very last message", async () => {
    await using host = new FakeHost();
    const parent = await summarised(host);
    const fork = parent.fork("fork", 3);
    reword(fork.messages);
    await fork.request();
    await host.restart();
    expect(await fork.tool("ctx_expand", { start: 3 })).toContain("9090");
    expect(await parent.tool("ctx_expand", { start: 3 })).toContain("8080");
  });
});

describe("a change to an old message, made while the host was closed", () => {
  it.each([
    ["keeps its length", "user", "8080", "9090"],
    ["only lengthens a word", "user", "80", "8080"],
    ["is in a reply", "assistant", "8080", "9090"],
  ])("reaches the prompt, summaries, memories and search if it %s", async (_, role, before, after) => {
    await using host = hostThatRemembersPorts();
    const chat = host.chat();
    await chat.turn("One.");
    await (role === "user" ? chat.turn(`Use port ${before}`) : chat.turn("Which?", [], `Use port ${before}`));
    await work(chat, 15);
    await chat.command("ctx-flush");
    await edit(chat, (messages) => {
      messages[role === "user" ? 2 : 3].text = `Use port ${after}`;
    });
    const texts = [await chat.user("Next.").visible(), await search(host.chat("stranger")), ...(await memories(host))];
    for (const text of texts) expect(portsIn(text)).toBe(after);
  });

  it.each([
    ["a call's arguments", [run("serve --port 8080")]],
    ["a result", [run("serve", "Listening on port 8080")]],
  ])("reaches search if it is in %s", async (_, calls) => {
    await using host = new FakeHost();
    const chat = host.chat();
    await chat.turn("Start it.", calls);
    chat.messages = JSON.parse(JSON.stringify(chat.messages).replace("port 8080", "port 9090"));
    await edit(chat, () => {});
    expect(portsIn(await search(host.chat("stranger")))).toBe("9090");
  });

  it("costs no summary if an extension has rewritten every prompt", async () => {
    await using host = new FakeHost();
    const chat = await summarised(host);
    const { chain } = (await chat.view()).history;
    await edit(chat, (messages) => {
      for (const message of messages) if (message.role === "user") message.text = message.text.toUpperCase();
    });
    expect((await chat.view()).history.chain.slice(0, chain.length)).toEqual(chain);
  });
});
