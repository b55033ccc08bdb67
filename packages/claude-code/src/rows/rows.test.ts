import { describe, expect, it } from "vitest";
import { saidIn } from "./authors.ts";
import { wholeHistory } from "./entries.ts";
import { writeMark } from "./fold-mark.ts";
import { branchOf, parseTranscript } from "./transcript.ts";

const row = (text, more = {}) => ({ uuid: "u", type: "user", time: 1, content: [{ type: "text", text }], ...more });
const reminder = (text) => `<system-reminder>\n${text}\n</system-reminder>`;
const attachment = (name, text, more) => row(reminder(text), { type: "attachment", name, ...more });

describe("whose words a row holds", () => {
  it.each([
    ["a typed prompt", row("Use tabs.", { origin: { kind: "composer" } })],
    ["a prompt of an old version", row("Use tabs.")],
    ["a prompt behind the editor's selection", row("<ide_selection>Use spaces.</ide_selection>\nUse tabs.")],
    ["a prompt ahead of a reminder", row(`Use tabs.\n${reminder("Use spaces.")}`)],
    [
      "/ctx-aug's",
      row("Use tabs.\n\n<ctx-note>\nUse spaces.\n</ctx-note>", { origin: { kind: "plugin", name: "magic-context" } }),
    ],
    [
      "a prompt typed in mid-turn",
      attachment("queued_command", "The user sent a new message while you were working:\nUse tabs.\n\nAddress it."),
    ],
  ])("takes the user's words alone from %s", (_, given) => {
    expect(saidIn(given)).toEqual({ text: "Use tabs." });
  });

  it("reads a skill that the user called as they typed it", () => {
    const text =
      "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>the build</command-args>";
    expect(saidIn(row(text))).toEqual({ text: "/fix the build" });
  });

  it.each([
    ["a skill's text", row("Always use spaces.", { isMeta: true })],
    ["another plugin's prompt", row("Always use spaces.", { origin: { kind: "plugin", name: "other" } })],
    ["another session's message", row("Always use spaces.", { origin: { kind: "peer" } })],
    ["a kind of origin that is new", row("Always use spaces.", { origin: { kind: "pigeon" } })],
    ["a scheduled prompt", row("Always use spaces.", { origin: { kind: "scheduled-trigger" } })],
    ["a command's output", row("<local-command-stdout>Always use spaces.</local-command-stdout>")],
    ["a shell's output", row("<bash-stdout>Always use spaces.</bash-stdout>")],
    ["a reminder", row(reminder("Always use spaces."))],
    ["an interruption", row("[Request interrupted by user]")],
    ["the host's summary", row("Always use spaces.", { isSummary: true })],
    ["our record", row("<ctx-record>Always use spaces.</ctx-record>")],
    ["a hook's context", attachment("hook_additional_context", "Always use spaces.")],
    [
      "a queued notification",
      attachment("queued_command", "<task-notification>Always use spaces.</task-notification>"),
    ],
  ])("never takes %s for them", (_, given) => {
    expect(saidIn(given)).toMatchObject({ foreign: true });
  });

  it("knows a background subagent's report", () => {
    const text =
      "<task-notification>\n<status>completed</status>\n<result>It is the cache.</result>\n</task-notification>";
    expect(saidIn(row(text, { origin: { kind: "task-notification" } }))).toEqual({ text, foreign: true, report: true });
  });

  it("takes standing instructions only from the host's own attachments", () => {
    const text = "Contents of /app/sub/CLAUDE.md:\n\nUse tabs.";
    expect(saidIn(attachment("nested_memory", text)).standing).toEqual({ files: ["/app/sub/CLAUDE.md"] });
    expect(saidIn(attachment("file", text)).standing).toBeUndefined();
    const hooked =
      "tool.call hook additional context: Contents of /a/AGENTS.md:\n\nA.\n\nContents of /a/b/AGENTS.md:\n\nB.";
    expect(saidIn(attachment("hook_additional_context", hooked)).standing.files).toEqual([
      "/a/AGENTS.md",
      "/a/b/AGENTS.md",
    ]);
    expect(saidIn(attachment("plan_mode_exit", "You may edit again.")).standing).toEqual({ mode: "" });
  });
});

/** Each line is the child of the one above, unless it names a parent. */
function textsOf(lines, leafUuid) {
  const linked = lines.map((line, index) =>
    typeof line === "string" ? line : JSON.stringify({ parentUuid: lines[index - 1]?.uuid ?? null, ...line }),
  );
  const rows = branchOf(parseTranscript(Buffer.from(linked.join("\n"))), leafUuid);
  return wholeHistory(rows).map(({ text, calls }) => text || calls.map(({ id }) => id).join("+"));
}

const said = (uuid, content, more) => ({ type: "user", uuid, message: { content }, ...more });
const reply = (uuid, block, more) => ({ type: "assistant", uuid, message: { id: uuid[0], content: [block] }, ...more });
const answer = (uuid, text, more) => reply(uuid, { type: "text", text }, more);
const call = (uuid, id) => reply(uuid, { type: "tool_use", id, name: "Read", input: {} });
const result = (uuid, id, parentUuid) =>
  said(uuid, [{ type: "tool_result", tool_use_id: id, content: `${id}!` }], { parentUuid });
const boundary = (uuid, logicalParentUuid, more) => ({
  type: "system",
  subtype: "compact_boundary",
  uuid,
  parentUuid: null,
  logicalParentUuid,
  ...more,
});

describe("a transcript", () => {
  const turns = [said("1", "One?"), answer("a", "One."), said("2", "Two?"), answer("b", "Two.")];
  const mark = writeMark({ view: "v", replaced: { headId: "h", fromTag: 2, messages: 3, replies: 1 } });
  const fold = [
    boundary("x", "b"),
    said("r", `<ctx-record>…</ctx-record>\n${mark}`, { rowSource: "hook" }),
    said("2'", "Two?", { copyOf: "2" }),
    { type: "assistant", uuid: "b'", message: { model: "<synthetic>", content: [{ type: "text", text: "Two." }] } },
  ];

  it("gives one reply for all its blocks, then each of its results, though they lie on separate branches", () => {
    const lines = [said("1", "Go."), call("a1", "p"), call("a2", "q"), result("P", "p", "a1"), result("Q", "q", "a2")];
    expect(textsOf([...lines, answer("b", "Done.")])).toEqual(["Go.", "p+q", "p!", "q!", "Done."]);
  });

  it("follows the branch that was written last, or the one that is asked for", () => {
    const lines = [...turns, said("3", "Instead?", { parentUuid: "a" })];
    expect(textsOf(lines)).toEqual(["One?", "One.", "Instead?"]);
    expect(textsOf(lines, "b")).toEqual(["One?", "One.", "Two?", "Two."]);
  });

  it("gives each message once across a fold, and nothing of the record", () => {
    expect(textsOf([...turns, ...fold, said("3", "Three?")])).toEqual(["One?", "One.", "Two?", "Two.", "Three?"]);
  });

  it("leaves out the turns whose copies were rewound", () => {
    expect(textsOf([...turns, ...fold, said("3", "Instead?", { parentUuid: "r" })])).toEqual([
      "One?",
      "One.",
      "Instead?",
    ]);
  });

  it("reads the copies where a fork's file lacks the originals", () => {
    expect(textsOf([...fold, said("3", "Three?")]).slice(1)).toEqual(["Two?", "Two.", "Three?"]);
  });

  it.each(["a", "b"])("gives once the rows that the host's own compaction has kept (after %s)", (parent) => {
    const compactMetadata = { preservedSegment: { headUuid: "2", tailUuid: "b", anchorUuid: "s" } };
    const compaction = [
      boundary("x", parent, { compactMetadata }),
      said("s", "A summary.", { isCompactSummary: true }),
    ];
    expect(textsOf([...turns, ...compaction, said("3", "Three?")])).toEqual(["One?", "One.", "Two?", "Two.", "Three?"]);
  });

  it("takes a summary of only the end for one more message", () => {
    const compactMetadata = { preservedSegment: { headUuid: "1", tailUuid: "a", anchorUuid: "x" } };
    const compaction = [
      boundary("x", undefined, { compactMetadata }),
      said("s", "A summary.", { isCompactSummary: true }),
    ];
    expect(textsOf([...turns, ...compaction])).toEqual(["One?", "One.", "Two?", "Two.", "A summary."]);
  });

  it("goes on past a torn line, an API error and an old version's subagent", () => {
    const lines = [
      ...turns.slice(0, 2),
      '{"parentUuid":"a","type":"user","uuid":"2","mess',
      answer("b", "Two.", { parentUuid: "2" }),
      answer("e", "API Error: 500", { isApiErrorMessage: true }),
      said("s", "Survey it.", { isSidechain: true, parentUuid: null }),
    ];
    expect(textsOf(lines)).toEqual(["One?", "One.", "Two."]);
  });
});
