import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { idleRig, seedWithHeldHistorian } from "../../../testkit/src/contract/on-screen.ts";
import { Stage } from "../../../testkit/src/contract/stage.ts";
import { buildPlugin } from "../../../testkit/src/contract/suite.ts";
import { type Rig, Terminal, waitFor } from "../../../testkit/src/index.ts";

const stage = new Stage("opencode");
const HEADER = /\d+% \/ 65% +[\d.]+k \/ 48k/;
const barIn = (screen: string) => /▇+/.exec(screen)?.[0] ?? "";
const headerIn = (screen: string) => HEADER.exec(screen)?.[0] ?? "";

/** The sidebar is 42 columns, less its padding and perhaps a scroll bar. */
const fillsSidebar = (screen: string) =>
  [36, 37].includes(barIn(screen).length) && headerIn(screen).length === barIn(screen).length;

beforeAll(() => buildPlugin("opencode"));

describe("OpenCode's terminal", { tags: ["tmux"] }, () => {
  let rig: Rig;
  let terminal: Terminal;
  let finishSummary: () => void;

  beforeAll(async () => {
    rig = await idleRig(stage);
    finishSummary = await seedWithHeldHistorian(rig);
    terminal = new Terminal(rig.host.launch("tui"), 160, 50);
  });
  afterAll(async () => {
    await using _rig = rig;
    using _terminal = terminal;
  });

  it("fills the sidebar at the first request, and follows the historian", async () => {
    await terminal.shows(/Magic Context.*\n.*No request yet/);
    await terminal.submit("Carry on now.");
    await terminal.shows(/Historian +running/);
    finishSummary();
    const screen = await terminal.shows(/Historian +idle.*\n.*Compartments +[1-9]/);
    expect(fillsSidebar(screen)).toBe(true);
    for (const label of ["System", "Tool definitions", "Conversation", "Tool calls"])
      expect(screen).toMatch(new RegExp(`■ ${label} +[\\d.]+k? +\\d+%`));
    expect(screen).not.toContain("■ Profile");
    expect(screen).toMatch(/Total tokens +[\d.]+k.*\n.*Est\. saving/);
    // The colour of Tool calls.
    expect(terminal.screen({ colors: true })).toContain("38;2;106;138;232m▇");
  });

  it("stays drawn, and counts a new note, while a reply is pending", async () => {
    const note = { name: "ctx_note", args: { action: "write", content: "Check the ledger" } };
    rig.provider.queue({ calls: [note] }, { hang: true });
    await terminal.submit("Note that down.");
    const screens: string[] = [];
    await terminal.shows((screen) => screens.push(screen) > 0 && /Notes +1/.test(screen));
    await waitFor(() => rig.provider.script.pending === 0);
    screens.push(await terminal.shows(/esc interrupt/));
    expect(screens.filter((screen) => !fillsSidebar(screen))).toEqual([]);
    terminal.press("Escape");
    await terminal.shows(/again to interrupt/);
    terminal.press("Escape");
    await terminal.shows(/interrupted/);
  });

  it("collapses at a click on the header, and expands from the palette", async () => {
    terminal.click("Magic Context");
    const screen = await terminal.shows(/▇.*\n.*Historian idle.*\n.*0 memories.*\n.*\d comp\. · 0 drops · 1 note/);
    expect(screen).not.toContain("■");
    expect(fillsSidebar(screen)).toBe(true);
    terminal.press("C-p");
    await terminal.shows(/Commands/);
    await terminal.submit("expand magic");
    await terminal.shows(/■ Conversation/);
  });

  it("lists /ctx-status once, and answers it in a dialog alone", async () => {
    const requests = rig.provider.requests.length;
    await terminal.type("/ctx-st");
    expect((await terminal.shows(/\/ctx-status +Show/)).match(/\/ctx-status/g)).toHaveLength(1);
    terminal.press("Enter");
    await terminal.shows((screen) => !/\/ctx-status +Show/.test(screen));
    terminal.press("Enter");
    await terminal.shows(/Magic Context +esc.*Threshold: 31.2k tokens.*▇{84}.*Estimated saving/s);
    terminal.press("Escape");
    await terminal.shows((screen) => !screen.includes("Threshold:"));
    await sleep(700);
    expect(terminal.screen()).not.toContain("Estimated saving");
    expect(rig.provider.requests).toHaveLength(requests);
  });

  it("scrolls the dialog in a small terminal, and draws the sidebar there on demand", async () => {
    terminal.resize(60, 24);
    await terminal.shows((screen) => !screen.includes("Magic Context"));
    await terminal.submit("/ctx-status ");
    expect(await terminal.shows(/Threshold:.* ▇{53}[^▇]/s)).not.toContain("Estimated saving");
    terminal.press(...Array(12).fill("Down"));
    await terminal.shows(/Estimated saving/);
    terminal.press("Escape");
    await terminal.shows((screen) => !screen.includes("Estimated saving"));
    terminal.press("C-x", "b");
    await terminal.shows(fillsSidebar);
  });
});

it("draws the sidebar when installed from a tarball", { tags: ["tmux"] }, async () => {
  const folder = mkdtempSync(join(tmpdir(), "magic-context-pack-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const tarball = join(folder, "plugin.tgz");
  execFileSync("tar", ["-czf", tarball, "-C", join(stage.plugin, ".."), "plugin/package.json", "plugin/dist"]);
  await using rig = await idleRig(stage, { plugin: `file:${tarball}` });
  const launch = rig.host.launch("tui");
  using terminal = new Terminal({ ...launch, args: ["--prompt", "Hello there."] }, 130, 40);
  expect(await terminal.shows(fillsSidebar)).toMatch(/Historian +idle/);
});
