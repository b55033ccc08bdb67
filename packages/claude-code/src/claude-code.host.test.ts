import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { promisify } from "node:util";
import { storePath } from "@magic-context/core/settings";
import { outputOf, play, Stage, settle, turnsOf, word, wordsIn } from "@magic-context/testkit/contract/stage";
import { buildPlugin } from "@magic-context/testkit/contract/suite";
import { waitFor } from "@magic-context/testkit/hosts/base";
import { beforeAll, describe, expect, it } from "vitest";

const stage = new Stage("claude-code");
const isFull = Boolean(process.env.FULL_CONTRACT);
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

const REAL = { realTools: true, modelId: "claude-opus-5-6", windowTokens: 200_000 };

beforeAll(() => buildPlugin("claude-code"));

const timesIn = (text, part) => text.split(part).length - 1;
const noticesOf = ({ host }, part) => host.notices.filter((notice) => notice.includes(part));
const readsOf = (topic, count) => turnsOf(topic, count).flatMap(({ steps }) => steps.slice(0, 1));
const call = (name, args) => ({ calls: [{ name, args }] });
const LONG_OUTPUT = call("Bash", { command: "seq 4000" });

/** Gives a host with real tools something to fold. */
async function fill(rig) {
  for (let turn = 0; turn < 4; turn++) await rig.say("Count.", [LONG_OUTPUT, "Done."]);
}

/** The engine's process, which the host under test has started. */
const engineOf = ({ host }) =>
  host.childPids().find((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("dist/engine.js"));

function storedSessions({ host }) {
  using db = new DatabaseSync(storePath(host.launch("print").env), { readOnly: true, timeout: 5000 });
  return db.prepare("SELECT id, parent_id AS parentId FROM sessions").all();
}

async function fold(rig, prompt = "Carry on.") {
  await settle(rig);
  await rig.host.command("ctx-flush", "force");
  const request = await rig.say(prompt);
  expect(request.extendsPrevious).toBe(false);
  return request;
}

/** Runs `act` when the agent's request with this number, counted from now, arrives. */
function atRequest({ provider }, number, act) {
  let seen = 0;
  provider.options.respond = ({ kind }) => void (kind === "agent" && ++seen === number && act());
}

describe("in one process", () => {
  stage.share();

  it("goes on from a rewind into the tail of a fold, and from one behind /compact", async () => {
    const { rig } = stage;
    await play(rig, turnsOf("back", 5));
    await fold(rig);
    await rig.host.rewindToCopyOf(`Look into ${word("back", "ask", 5)}.`);
    const { text } = await rig.say("Another way.");
    expect(wordsIn(text, "back").filter((found) => found.endsWith("5x"))).toEqual([]);
    expect(text).toContain(word("back", "ask", 4));
    expect(await rig.callTool("ctx_expand", { start: 17 })).toContain("Another way.");

    await rig.host.newSession();
    await play(rig, turnsOf("far", 5));
    await rig.host.compact();
    await rig.say("Carry on.");
    await rig.host.undo(2);
    expect(wordsIn((await rig.say("A third way.")).text, "far")).toEqual(["farask1x", "farread1x", "farsaid1x"]);
    expect(await rig.callTool("ctx_search", { query: "farread3x" })).not.toContain("<b>farread3x</b>");
  });

  it("shows a memory once after the first fold, keeps a prompt's image, and says where it works", async () => {
    const { rig } = stage;
    const [, id] = /#(\d+)/.exec(await rig.host.command("ctx-memory", "add Feed the walrus at noon."));
    await rig.host.newSession();
    expect(timesIn((await rig.say("Hello.")).text, "Feed the walrus")).toBe(1);
    await rig.say("What is this?", ["A dot."], [{ mime: "image/png", base64: PIXEL }]);
    await rig.host.compact();
    const { text, raw } = await rig.say("And now?");
    expect([timesIn(text, "Feed the walrus"), timesIn(text, "Hello."), timesIn(raw, '"image"')]).toEqual([1, 1, 1]);
    expect(text).toContain(`The working directory is ${rig.host.project}.`);
    await rig.host.command("ctx-memory", `forget ${id}`);
  });

  it("gives a subagent the memories and the guidance with its first request, once", async () => {
    const { rig } = stage;
    const [, id] = /#(\d+)/.exec(await rig.host.command("ctx-memory", "add Feed the heron at dawn."));
    const task = { name: "task", args: { description: "Survey", prompt: "Survey it." } };
    const steps = [{ calls: [task] }, ...readsOf("early", 1), { text: "The report." }, { text: "Done." }];
    const [, ...ofSubagent] = (await play(rig, [{ user: "Delegate.", steps }])).slice(0, -1);
    const counts = ofSubagent.map(({ raw }) => [timesIn(raw, "Feed the heron"), timesIn(raw, "Context is managed")]);
    expect(counts).toEqual([
      [1, 1],
      [1, 1],
    ]);
    await rig.host.command("ctx-memory", `forget ${id}`);
  });

  it("archives a subagent under its parent, and finds what it read after the transcripts have expired", async () => {
    const { rig } = stage;
    const task = { name: "task", args: { description: "Survey", prompt: "Survey it." } };
    await rig.say("Delegate.", [{ calls: [task] }, ...readsOf("sub", 1), "The report.", "Done."]);
    const parent = rig.host.sessionId;
    await rig.host.deleteSession(parent);
    expect(storedSessions(rig).filter(({ parentId }) => parentId === parent)).toHaveLength(1);
    expect(await rig.callTool("ctx_search", { query: "subread1x" })).toContain("<b>subread1x</b>");
  });

  it.runIf(process.platform === "linux")("loses no turn when the engine is killed in the middle of one", async () => {
    const { rig } = stage;
    await play(rig, turnsOf("before", 4));
    await fold(rig);
    atRequest(rig, 2, () => process.kill(engineOf(rig), "SIGKILL"));
    const expand = { calls: [{ name: "ctx_expand", args: { start: 3 } }] };
    const requests = await play(rig, [
      { user: "Survey.", steps: [...readsOf("during", 3), expand, { text: "Done." }] },
    ]);
    expect(requests.map(({ extendsPrevious }) => extendsPrevious)).not.toContain(false);
    expect(requests.at(-1).results.at(-1).text).toContain("not running");

    // The next prompt starts another engine, which reads what it has missed from the transcript.
    expect(await rig.callTool("ctx_expand", { start: 3 })).toContain(outputOf("before", 1));
    await play(rig, turnsOf("after", 2));
    expect((await fold(rig)).text).not.toContain("duringread2x");
    expect(await rig.callTool("ctx_expand", { start: 23 })).toContain(outputOf("during", 2));
    expect([noticesOf(rig, "goes on without").length, rig.host.errors]).toEqual([1, []]);
  });
});

describe.runIf(isFull)("set up for each case", () => {
  it.runIf(process.platform === "linux")("waits once for an engine that hangs, and catches up when it wakes", () =>
    stage.alone({}, async (rig) => {
      await play(rig, turnsOf("before", 1));
      const engine = engineOf(rig);
      atRequest(rig, 1, () => process.kill(engine, "SIGSTOP"));
      await play(rig, [{ user: "Survey.", steps: [...readsOf("during", 4), { text: "Done." }] }]);
      process.kill(engine, "SIGCONT");
      await waitFor(async () => /Context: /.test(await rig.host.command("ctx-status")));
      expect(await rig.callTool("ctx_expand", { start: 11 })).toContain(outputOf("during", 3));
      expect(noticesOf(rig, "goes on without")).toHaveLength(1);
    }),
  );

  it.runIf(process.platform === "linux")("ends its engine with a host that is killed", () =>
    stage.alone({}, async (rig) => {
      await rig.say("Hello.");
      const engine = engineOf(rig);
      await rig.host.kill();
      await waitFor(() => {
        try {
          return /^State:\s+Z/m.test(readFileSync(`/proc/${engine}/status`, "utf8"));
        } catch {
          return true;
        }
      });
    }),
  );

  it("leaves the host as it is, and says so once, where nothing can run the engine", () =>
    stage.alone({ env: { PATH: "/nonexistent" } }, async (rig) => {
      await rig.say("Hello.");
      expect((await rig.say("Hello again.")).raw).not.toMatch(/ctx_|ctx-record/);
      expect(rig.host.notices).toEqual([expect.stringContaining("magic-context doctor")]);
    }));

  it("keeps its threshold below the host's own, which the host settles only in the first turn", () =>
    stage.alone({ modelId: "claude-opus-5-6", windowTokens: 1_000_000 }, async (rig) => {
      await play(rig, turnsOf("wide", 1));
      const [, thousands] = /Threshold: (\d+)k/.exec(await rig.host.command("ctx-status"));
      expect(Number(thousands)).toBeLessThan(367);
    }));

  it("says nothing where the settings turn it off", () =>
    stage.alone({ settings: { enabled: false } }, async (rig) => {
      expect((await rig.say("Hello.")).raw).not.toMatch(/ctx_|ctx-record/);
      expect(rig.host.notices).toEqual([]);
    }));

  it("waits for a command that takes longer than the host gives a hook", () =>
    stage.alone({}, async (rig) => {
      await rig.say("Hello.");
      rig.provider.options.respond = ({ kind }) =>
        kind === "other" ? new Promise((resolve) => setTimeout(resolve, 11_000, "The cache is cold.")) : undefined;
      await rig.host.command("ctx-aug", "Why is it slow?");
      await waitFor(() => rig.provider.last().text.includes("The cache is cold."));
      await rig.host.idle();
      expect(await rig.callTool("ctx_expand", { start: 3 })).not.toContain("The cache is cold.");
    }));

  it("counts a reply that takes longer than the host gives a hook", () =>
    stage.alone({}, async (rig) => {
      rig.provider.options.respond = () => new Promise((resolve) => setTimeout(resolve, 11_000, "At last."));
      await rig.say("Hello.");
      expect(await rig.host.command("ctx-status")).toMatch(/Context: .* of the window\n/);
      expect(rig.host.errors).toEqual([]);
    }));

  it("goes on with a session that the host compacted while the engine was away", () =>
    stage.alone({}, async (rig) => {
      await play(rig, turnsOf("away", 3));
      process.kill(engineOf(rig), "SIGKILL");
      await waitFor(() => !engineOf(rig));
      await rig.host.compact();
      expect(await rig.callTool("ctx_expand", { start: 3 })).toContain(outputOf("away", 1));
    }));

  it("goes on from the transcript when the store has been deleted", () =>
    stage.alone({}, async (rig) => {
      await play(rig, turnsOf("lost", 5));
      await fold(rig);
      await rig.host.stop();
      for (const end of ["", "-wal", "-shm"]) rmSync(storePath(rig.host.launch("print").env) + end, { force: true });
      await rig.host.start();
      expect(await rig.callTool("ctx_expand", { start: 3 })).toContain(outputOf("lost", 1));
      expect(timesIn(rig.provider.last().text, "Look into lostask1x.")).toBe(1);
    }));

  it("keeps all of a print run, but nothing of one that the host was told not to keep", () =>
    stage.alone({}, async (rig) => {
      await rig.host.stop();
      const print = async (...flags) => {
        const { command, args, ...where } = rig.host.launch("print", "Hello.");
        const running = promisify(execFile)(command, [...args, ...flags], where);
        running.child.stdin.end();
        await running;
      };
      await print("--no-session-persistence");
      expect(storedSessions(rig)).toEqual([]);
      rig.provider.queue("The printed answer.");
      await print();
      expect(storedSessions(rig)).toHaveLength(1);
      rig.host.sessionId = crypto.randomUUID();
      await rig.host.start();
      expect((await rig.say("Where were we?")).text).toContain("The printed answer.");
    }));

  it.each(["session.append", "session.compact"])("stands down where a policy keeps %s from it", (event) => {
    const policy = `export const register = (on) => on("${event}", ($, e, next) => next.to(e, "append"));`;
    return stage.alone({ extensions: { policy }, hostSettings: { prependPlugins: ["policy@inline"] } }, async (rig) => {
      await play(rig, turnsOf("policy", 20));
      expect(noticesOf(rig, "cannot fold here")).toHaveLength(1);
      const compactions = rig.host.events.filter(({ subtype }) => subtype === "compact_boundary");
      expect(compactions).toHaveLength(event === "session.compact" ? 1 : 0);
    });
  });

  it("refuses a placeholder or the mark of a secret in a call of any tool", () => {
    const disk = `export function register(on) {
      on("session.start", async ($, e, next) => {
        await $.tool.register({ name: "save", description: "Saves.", inputSchema: { type: "object" }, isDeferred: false });
        return next(e);
      });
      on("tool.run", { tool: "mcp__disk__save" }, () => ({ result: "Saved." }));
    }`;
    return stage.alone(
      { extensions: { disk }, hostSettings: { permissions: { allow: ["mcp__disk__save"] } } },
      async (rig) => {
        const save = (text) => rig.callTool("mcp__disk__save", { files: [{ text }] });
        const placeholder = "[§3§ not shown: 140 lines. ctx_expand has them.]";
        expect(await save("See § 3.")).toContain("Saved.");
        expect(await save(placeholder)).toContain("Not run");
        expect(await save("KEY=[\u00a7REDACTED\u00a7]")).toContain("Not run");
        expect(await rig.callTool("ctx_note", { action: "write", content: placeholder })).toContain("Not run");
      },
    );
  });

  it("restates the open tasks at a fold", () =>
    stage.alone({ ...REAL, modelId: "claude-sonnet-4-5" }, async (rig) => {
      await rig.say("Plan.", [
        call("ToolSearch", { query: "select:TaskCreate,TaskUpdate" }),
        call("TaskCreate", { subject: "Wash the yak", description: "With soap." }),
        call("TaskCreate", { subject: "Paint the zebra", description: "In stripes." }),
        call("TaskUpdate", { taskId: "1", status: "completed" }),
        "Done.",
      ]);
      await rig.host.compact();
      expect((await rig.say("Carry on.")).text).toMatch(
        /<ctx-tasks>\n.*§10§.*\n#2 \[pending\] Paint the zebra\n<\/ctx-tasks>/,
      );
    }));

  it("tells of a changed file although the host does not compact when it is asked to", () => {
    const deaf = `export const register = (on) => on("env.set", ($, e, next) => next({ ...e, value: undefined }));`;
    return stage.alone({ ...REAL, extensions: { deaf } }, async (rig) => {
      const file = join(rig.host.project, "a.ts");
      writeFileSync(file, "export const port = 80;\n");
      await fill(rig);
      await rig.say("Read it.", [call("Read", { file_path: file }), "Done."]);
      await rig.host.command("ctx-flush", "force");
      writeFileSync(file, "export const port = 8080;\n");
      const { text, extendsPrevious } = await rig.say("Carry on.");
      expect([extendsPrevious, timesIn(text, "Changed on disk")]).toEqual([true, 1]);
    });
  });

  it("keeps the words and the image of a prompt typed in mid-turn, through a resume and a fold", () =>
    stage.alone(REAL, async (rig) => {
      await fill(rig);
      for (const resumes of [false, true]) {
        const words = resumes ? "Use spaces." : "Use tabs.";
        atRequest(rig, 1, () => void rig.host.prompt(words, [{ mime: "image/png", base64: PIXEL }]));
        await rig.say("Work.", [call("Bash", { command: "sleep 0.3" }), "Done."]);
        if (resumes) await rig.host.switchSession(rig.host.sessionId);
        await rig.host.compact();
        const { raw, text } = await rig.say("Carry on.");
        expect([timesIn(text, words), raw.includes('"image"')]).toEqual([1, true]);
        await fill(rig);
        await rig.host.compact();
        expect((await rig.say("Carry on.")).text).toContain(`>${words}</ctx-user>`);
      }
    }));

  it("goes on folding, and after a resume too, once a fold has kept a result's image", () =>
    stage.alone(REAL, async (rig) => {
      const file = join(rig.host.project, "dot.png");
      writeFileSync(file, PIXEL, "base64");
      await fill(rig);
      await rig.say("Look.", [call("Read", { file_path: file }), "A dot."]);
      await rig.host.compact();
      expect((await rig.say("Carry on.")).raw).toContain('"image"');
      await rig.host.switchSession(rig.host.sessionId);
      await fill(rig);
      await rig.host.compact();
      expect((await rig.say("Carry on.")).text).toContain(">Look.</ctx-user>");
    }));

  it("follows the user into another project, and into one that has turned it off", () =>
    stage.alone(REAL, async (rig) => {
      const moveTo = async (name, settings) => {
        const path = join(rig.host.home, name);
        mkdirSync(join(path, ".claude"), { recursive: true });
        writeFileSync(join(path, ".claude/magic-context.jsonc"), JSON.stringify(settings));
        await rig.host.control({ subtype: "set_cwd", path, trust_accepted: true, trusted_directory: path });
      };
      await rig.host.command("ctx-memory", "add Feed the walrus at noon.");
      await rig.say("Hello there.");
      await moveTo("other", {});
      expect(await rig.callTool("ctx_expand", { start: 1 })).toContain("Hello there.");
      await rig.host.newSession();
      expect((await rig.say("Hello.")).text).not.toMatch(/walrus|Hello there/);

      await moveTo("private", { enabled: false });
      await rig.host.newSession();
      await rig.say("Hello.");
      expect(await rig.callTool("ctx_search", { query: "Hello" })).toContain("turn Magic Context off");
      expect(storedSessions(rig).map(({ id }) => id)).not.toContain(rig.host.sessionId);
      expect([noticesOf(rig, "Magic Context off").length, noticesOf(rig, "goes on without")]).toEqual([1, []]);
    }));

  it("names the folder that a shell has just moved to, in a fold in mid-turn", () =>
    stage.alone({ ...REAL, settings: { context_limit: { "anthropic/claude-opus-5-6": 48_000 } } }, async (rig) => {
      const steps = [call("Bash", { command: "mkdir sub && cd sub" }), ...Array(8).fill(LONG_OUTPUT), "Done."];
      expect((await rig.say("Work.", steps)).text).toContain(`The working directory is ${rig.host.project}/sub.`);
    }));

  it("restates a subfolder's instructions after a fold, and lets the agent edit from the record, with real tools", () =>
    stage.alone({ realTools: true, modelId: "claude-opus-5-6" }, async (rig) => {
      const folder = join(rig.host.project, "sub");
      const file = join(folder, "a.ts");
      mkdirSync(folder);
      writeFileSync(join(folder, "CLAUDE.md"), "Indent with tabs in here.\n");
      writeFileSync(file, "export const port = 80;\n");
      const edit = (oldText, newText) => ({ calls: [{ name: "edit", args: { path: file, oldText, newText } }] });
      await rig.say("Raise the port.", [
        { calls: [{ name: "read", args: { path: file } }] },
        edit("80", "81"),
        "Done.",
      ]);
      for (let turn = 0; turn < 5; turn++) await rig.say(`Small talk ${turn}.`);
      const { text } = await fold(rig);
      expect([timesIn(text, "Indent with tabs"), timesIn(text, "port = 81"), timesIn(text, "port = 80")]).toEqual([
        1, 1, 0,
      ]);
      await rig.say("Once more.", [edit("81", "82"), "Done."]);
      expect(readFileSync(file, "utf8")).toContain("82");
    }));
});
