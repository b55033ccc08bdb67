import { expect, it } from "vitest";
import { toolsOfHost } from "../../../cli/src/host-tools.ts";
import { actionsOf } from "./actions.ts";
import { filesPrintedBy, pathsMovedBy } from "./shell.ts";

const actionsIn = (host, name, input) => actionsOf({ id: "", name, input }, toolsOfHost(host));
const CHANGE = { oldText: "a", newText: "b" };

it.each([
  ["pi", "edit", { path: "@types/x.ts", edits: [CHANGE] }],
  ["pi", "edit", { path: "@types/x.ts", edits: JSON.stringify(CHANGE) }],
  ["opencode", "edit", { filePath: "@types/x.ts", oldString: "a", newString: "b" }],
  ["opencode", "edit", { path: "@types/x.ts", oldString: "a", newString: "b" }],
  ["lmstudio", "edit_file", { path: "@types/x.ts", edits: [CHANGE] }],
])("reads an edit as %s spells it (%#)", (host, name, input) => {
  expect(actionsIn(host, name, input)).toMatchObject([{ kind: "edit", path: "@types/x.ts", replacements: [CHANGE] }]);
});

it.each([
  ["lmstudio", "edit_file", { path: "x.ts", edits: [CHANGE], dryRun: true }],
  ["pi", "constructor", {}],
  ["pi", "read", null],
  ["opencode", "write", { filePath: 7 }],
])("takes %s's %s with %j to do nothing", (host, name, input) => {
  expect(actionsIn(host, name, input)).toEqual([]);
});

it("tells which lines of a read the host cut short", () => {
  const [read] = actionsIn("opencode", "read", { path: "x.ts" });
  const reading = read.readingOf("Read file x.ts, lines 1-2\n1: long... (line truncated to 2000 chars)\n2: short");
  expect(reading).toMatchObject({ text: "long\nshort", cutLines: ["long"] });
});

it("finds the paths in a command line, but none in quoted text or a here-document", () => {
  expect(filesPrintedBy('cd src && cat "my file.ts" | head; echo "x; cat b.ts"')).toEqual(["src/my file.ts"]);
  expect(pathsMovedBy("cat > run.sh <<END\nmv a b\nEND\ngit mv c d")).toEqual([["c", "d"]]);
});
