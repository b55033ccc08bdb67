import { beforeAll, expect, it } from "vitest";
import { idleRig, seedWithHeldHistorian } from "../../testkit/src/contract/on-screen.ts";
import { Stage } from "../../testkit/src/contract/stage.ts";
import { buildPlugin } from "../../testkit/src/contract/suite.ts";
import { Terminal, waitFor } from "../../testkit/src/index.ts";

const topRowIn = (screen: string) => /^\d+% \/ 65% {2}━+ {2}[\d.]+k \/ 48k$/m.exec(screen)?.[0] ?? "";

beforeAll(() => buildPlugin("pi"));

it("shows the widget at the terminal's width", { tags: ["tmux"] }, async () => {
  await using rig = await idleRig(new Stage("pi"));
  const finishSummary = await seedWithHeldHistorian(rig);
  using terminal = new Terminal(rig.host.launch("tui"), 140, 40);
  await terminal.shows(/screensaid12x.*\/48k/s);

  await terminal.submit("Carry on now.");
  await terminal.shows(/Historian running/);
  finishSummary();
  const wide = await terminal.shows(/Historian idle · Compartments [1-9].* · Total tokens [\d.]+k · Est\. saving/);
  expect(topRowIn(wide)).toHaveLength(140);
  expect(wide).toMatch(/■ System [\d.]+k? {2}■ Tool definitions .*■ Conversation .*■ Tool calls/);
  expect(terminal.screen({ colors: true })).toMatch(/38;2;\d+;\d+;\d+m━/);
  expect(wide).not.toMatch(/ctx [\d.]+k\//);

  rig.provider.queue({ calls: [{ name: "ctx_note", args: { action: "write", content: "Check it" } }] }, { hang: true });
  await terminal.submit("Note that down.");
  const screens: string[] = [];
  await terminal.shows((screen) => screens.push(screen) > 0 && screen.includes("Notes 1"));
  await waitFor(() => rig.provider.script.pending === 0);
  expect([...screens, terminal.screen()].filter((screen) => !topRowIn(screen))).toEqual([]);
  terminal.press("Escape");
  await terminal.shows(/aborted/i);

  terminal.resize(44, 30);
  await terminal.shows((screen) => topRowIn(screen).length === 44 && /drops · 1 note/.test(screen));
  terminal.resize(100, 30);
  await terminal.shows((screen) => topRowIn(screen).length === 100 && screen.includes("■ Conversation"));

  await terminal.submit("/ctx-widget ");
  expect(await terminal.shows(/Historian idle · 0 memories · \d comp\./)).not.toContain("■");
  await terminal.submit("/ctx-widget ");
  expect(topRowIn(await terminal.shows(/ctx [\d.]+k\/31.2k/))).toBe("");
  await terminal.submit("/ctx-widget ");
  await terminal.shows(/■ Conversation/);
  await terminal.submit("/compact keep the names");
  await terminal.shows(/\[compaction\].*instructions were not used/s);
  await terminal.submit("/new ");
  await terminal.shows((screen) => !screen.includes("Historian"));
  await terminal.shows(/\[Extensions\]\s+[^\n]*magic-context/);
});
