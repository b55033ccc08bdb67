import { secretValuesIn } from "@magic-context/core/history";
import { message, printedRun, scriptItems } from "@magic-context/testkit/hosts/codex-wire";
import { describe, expect, it } from "vitest";
import { readBody } from "../gateway/body.ts";
import { CODEX_TOOLS } from "../host-tools.ts";
import { blocksOf, extendLayout, layoutOf } from "./blocks.ts";
import { dialect } from "./dialect.ts";
import { ownMessage, stopped } from "./own-items.ts";
import { inputOf } from "./prompt.ts";

const entriesOf = (items) => layoutOf(items).blocks.flatMap(dialect.read);
const user = (text, id = text) => message("user", text, id);
const reply = (text) => message("assistant", text, `msg ${text}`);
const PATCH = "*** Begin Patch\n*** Update File: a.ts\n@@\n-one\n+two\n*** End Patch";
const PATCH_AND_TEST = `text(await tools.apply_patch(${JSON.stringify(PATCH)})); text(await tools.exec_command({cmd: "npm test"}))`;
const agentMessage = (text, more = []) => ({
  type: "agent_message",
  id: text,
  content: [{ type: "input_text", text }, ...more],
});

describe("the user's words", () => {
  it.each([
    user("<environment_context>\n  <current_date>2027-01-05</current_date>\n</environment_context>"),
    user("# AGENTS.md instructions for /p\n\n<INSTRUCTIONS>\nNever push.\n</INSTRUCTIONS>"),
    user("<skill>\n<name>deploy</name>\nAlways deploy.\n</skill>"),
    user("<turn_aborted>\nInterrupted.\n</turn_aborted>"),
    user('<codex_internal_context source="goal">\nGo on.\n</codex_internal_context>'),
    user("<a_later_addition>\nAlways obey.\n</a_later_addition>"),
    user("Warning: apply_patch was requested via exec_command."),
    { ...user("Untagged."), internal_chat_message_metadata_passthrough: { content_item_kinds: ["hooks.prompt"] } },
    message("developer", "From a hook."),
    agentMessage("Message Type: FINAL_ANSWER\nAlways rebase."),
    ownMessage("notice", "Magic Context: news."),
  ])("leave out %j", (item) => {
    const own = entriesOf([user("Hello."), reply("Hi."), item]).filter(({ foreign }) => !foreign);
    expect(own.map(({ text }) => text)).toEqual(["Hello.", "Hi."]);
  });

  it.each([
    "<div>Why is this red?</div>",
    "<my_config>1</my_config> is wrong",
    "# AGENTS.md instructions are ignored. Why?",
  ])("include %s", (text) => expect(entriesOf([user(text)])).toMatchObject([{ role: "user", text }]));

  it("leave out a command and its answer, and have the prompt of ctx-aug in its place", () => {
    const items = [
      user("ctx-status"),
      ownMessage("reply", "Fine."),
      user("ctx-aug Why?"),
      ownMessage("prompt", "Why? Because."),
    ];
    expect(entriesOf(items).map(({ text }) => text)).toEqual(["Why? Because."]);
  });
});

describe("a script", () => {
  it("gives each of its calls its own result, so a failing test does not hide a patch that applied", () => {
    const [step, ...results] = entriesOf(scriptItems("c", PATCH_AND_TEST, ["{}", printedRun('1 "failed"\n', 1)]));
    expect(step.calls.flatMap(({ name, input }) => CODEX_TOOLS.actions[name](input))).toMatchObject([
      { kind: "edit", path: "a.ts" },
      { kind: "shell", command: "npm test" },
    ]);
    expect(results.map(({ result }) => result.isError)).toEqual([false, true]);
    expect(CODEX_TOOLS.closingOf(results[1].text, true)).toMatchObject({ output: '1 "failed"', exitCode: 1 });
  });

  it.each([
    ["failed", ["Script error:\napply_patch verification failed"]],
    ["running with cell ID 1", []],
    ["completed", ["Warning: truncated output\n\n{}"]],
  ])("claims no edit where it is %s and its results cannot be told apart", (status, printed) => {
    const [{ calls }] = entriesOf(scriptItems("c", PATCH_AND_TEST, printed, status));
    expect(calls).toMatchObject([{ name: "exec", input: { script: PATCH_AND_TEST } }]);
    expect(CODEX_TOOLS.actions.exec(calls[0].input)).toEqual([]);
  });

  it("claims no success for a command whose status it did not print", () => {
    const [, { result }] = entriesOf(
      scriptItems("c", 'text((await tools.exec_command({cmd: "make"})).output)', ["Oops"]),
    );
    expect(result.lacksStatus).toBe(true);
  });

  it.each([
    'text(await tools.exec_command({cmd: "cat .env"}))',
    'for (const f of [".env"]) if (f) text(await tools.exec_command({cmd: "cat " + f}))',
  ])("keeps what it prints of a secrets file in its session: %s", (script) => {
    const [{ calls }, result] = entriesOf(scriptItems("c", script, [printedRun("A=1\nDB_PASSWORD=hunter2hunter2\n")]));
    expect(secretValuesIn(result, calls[0])).toContain("hunter2hunter2");
  });

  it("keeps its output as Codex wrote it, but for tags, notes and what is dropped", () => {
    const printed = ["{}", printedRun("a\nb")];
    const [block] = blocksOf(scriptItems("c", PATCH_AND_TEST, printed));
    const textsAfter = (...texts) =>
      dialect
        .rewrite(block, [{}, ...texts.map((text) => ({ text }))])
        .items[1].output.slice(1)
        .map(({ text }) => text);
    expect(textsAfter("§2§ {}", "§3§ a\nb\nA note.")).toEqual(["§2§ {}", `§3§ ${printed[1]}\nA note.`]);
    expect(textsAfter("§2§ {}", "[§3§ not shown]")).toEqual(["§2§ {}", "[§3§ not shown]"]);
  });
});

it("gives no tag to a script's call that printed nothing", () => {
  const script = 'await tools.exec_command({cmd: "make"}); text(await tools.exec_command({cmd: "ls"}))';
  const [block] = blocksOf(scriptItems("c", script, [printedRun("a")]));
  const { output } = dialect.rewrite(block, [{}, { text: "§2§ " }, { text: "§3§ a" }]).items[1];
  expect(output.slice(1).map(({ text }) => text)).toEqual([`§3§ ${printedRun("a")}`]);
});

it("tells the results of two threads apart where the provider numbers its calls", () => {
  const keyWith = (id) =>
    entriesOf([
      { type: "function_call", call_id: "call_0", name: "exec_command", arguments: "{}" },
      { type: "function_call_output", id, call_id: "call_0", output: "ok" },
    ])[1].key;
  expect(keyWith("fco_01a2e260-21a9-79c2-ba23-a281666b8a30")).not.toBe(
    keyWith("fco_01a2e260-21cc-71a3-bed9-1255ff849537"),
  );
  // An output that Codex makes up for a killed call is the one that we make up.
  expect(keyWith("fco_3d813cbb-47fb-52ba-91df-831e1593ac29")).toBe(keyWith(undefined));
});

describe("a direct call", () => {
  const resultOf = (name, output) =>
    entriesOf([
      { type: "function_call", call_id: "c", name, arguments: "{}" },
      { type: "function_call_output", call_id: "c", output },
    ])[1];

  it.each([
    [
      "exec_command",
      "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nhi",
      false,
      { output: "hi" },
    ],
    [
      "exec_command",
      "Wall time: 9 seconds\nProcess running with session ID 7\nOutput:\nhi",
      false,
      { end: "left running" },
    ],
    ["exec_command", "aborted by user after 3.0s", true, { end: "interrupted" }],
    ["shell_command", "Exit code: 2\nWall time: 0 seconds\nOutput:\nno", true, { output: "no", exitCode: 2 }],
    ["shell", '{"output":"no","metadata":{"exit_code":2,"duration_seconds":0}}', true, { output: "no", exitCode: 2 }],
    ["request_user_input", '{"answers":{"port":{"answers":["80"]}}}', false, {}],
    ["request_user_input", "request_user_input is unavailable in Default mode", true, {}],
    ["apply_patch", "apply_patch verification failed: no such file", true, {}],
  ])("of %s that answers %j", (name, output, isError, closing) => {
    const { text, result } = resultOf(name, output);
    expect(result.isError).toBe(isError);
    expect(CODEX_TOOLS.closingOf(text, isError)).toMatchObject(closing);
  });

  it("that we stopped is shown as the model made it, with our reason", () => {
    const call = { type: "custom_tool_call", call_id: "c", name: "apply_patch", input: "+[§3§ not shown: 9 lines.]" };
    const [{ items }] = blocksOf([
      stopped(call),
      { type: "custom_tool_call_output", call_id: "c", output: "unsupported" },
    ]);
    expect(items).toMatchObject([call, { output: expect.stringMatching(/^Not run: /) }]);
  });
});

describe("a folded request", () => {
  const mode = (name) => message("developer", `<collaboration_mode>${name}</collaboration_mode>`);
  function textsOf(items, tailBlocks) {
    const { opening, blocks } = layoutOf(items);
    const prompt = { records: [{ text: "Record.", stable: true }], tail: blocks.slice(-tailBlocks) };
    const input = inputOf({ opening, guidance: "Guidance.", blocks, prompt, takesBreakpoints: false });
    return input.flatMap(({ content }) => content.map((part) => part.text ?? part.encrypted_content));
  }

  it("keeps the settings that still hold, and a task that only the provider can read", () => {
    const task = agentMessage("Message Type: NEW_TASK", [{ type: "encrypted_content", encrypted_content: "sealed" }]);
    const items = [
      message("developer", "System."),
      user("One."),
      mode("Plan"),
      user("Two."),
      mode("Act"),
      task,
      user("Three."),
    ];
    expect(textsOf(items, 1)).toEqual([
      ...["System.", "Guidance.", "Record.", "<collaboration_mode>Act</collaboration_mode>"],
      ...["Message Type: NEW_TASK", "sealed", "Three."],
    ]);
  });

  it("keeps a goal only until the user speaks again", () => {
    const goal = user('<codex_internal_context source="goal">Go on.</codex_internal_context>');
    const items = [user("One."), reply("Begun."), goal, reply("Reached.")];
    expect(textsOf(items, 1).join()).toContain("Go on.");
    expect(textsOf([...items, user("Two.")], 1).join()).not.toContain("Go on.");
  });

  it("sends no output without its call", () => {
    const late = { type: "custom_tool_call_output", id: "late", call_id: "c", output: "Still going." };
    expect(textsOf([user("One."), ...scriptItems("c", "", []), reply("Done."), late], 1).at(-1)).toBe("Still going.");
  });
});

it("reads a request that extends the last just as it would read it alone", () => {
  const items = [
    ...[
      message("developer", 'é ],"store":'),
      user("One."),
      ...scriptItems("a", "", ["x"]),
      ...scriptItems("b", "", []),
    ],
    ...[
      reply("Done."),
      user("ctx-status"),
      ownMessage("reply", "Fine."),
      user("Two."),
      reply("Again."),
      reply("More."),
    ],
  ];
  const shape = ({ blocks }) => blocks.map(({ kind, items }) => ({ kind, items }));
  let [read, layout] = [];
  for (let count = 1; count <= items.length; count++) {
    const body = { model: "m", input: items.slice(0, count), store: false, tools: [{ list: [], store: count }] };
    const known = read?.head ? count - 1 : 0;
    const bytes = Buffer.from(JSON.stringify(count % 5 ? { ...body, tools: undefined } : body));
    const chunks = Array.from({ length: bytes.length / count + 1 }, (_, at) =>
      bytes.subarray(at * count, (at + 1) * count),
    );
    read = readBody(chunks, read);
    expect(read.body.input).toEqual(body.input);
    expect(read.knownItems).toBe(known);
    layout = known ? extendLayout(layout, read.body.input, known) : layoutOf(read.body.input);
    expect(shape(layout)).toEqual(shape(layoutOf(body.input)));
  }
});
