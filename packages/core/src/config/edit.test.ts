import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { parse } from "jsonc-parser";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { editJsonc, editJsoncFile } from "./edit.ts";

const FILES = [
  '// top\n{\n  // about a\n  "a": 1, // after a\n  /* about b */ "b": { "c": 2 /* after c */ },\n  "d": 3 // after d\n}\n',
  '{\r\n\t"$schema": "x", // schema\r\n\t"a": 1,\r\n\t// last\r\n}',
  '{ "b": {\n // why c\n "c": 2 // after c\n }, "d": 3 }',
  '{ "a": [ // head\n  "x", // about x\n  /* before y */ "y" // about y\n], "d": { "k": /* in k */ [1 /* one */ , 2,], } }',
  '{\r\n "a": { // head\r\n  "k": 1 // k\r\n  , "l": [ /* none */ ]\r\n }, "d": [\r\n // none\r\n ] }',
  "// nothing yet\n{\n  // inside\n}",
];
const commentsOf = (text) => (text.match(/\/\/[^\r\n]*|\/\*.*?\*\//g) ?? []).sort();

it("keeps every comment, and the file valid, through any edits", () => {
  const anyEdit = fc.record({
    path: fc.constantFrom(["a"], ["b", "c"], ["b", "e"], ["d"], ["f", "g"]),
    value: fc.constantFrom(
      undefined,
      7,
      "text",
      ["x"],
      [],
      ["y", "z", "x"],
      {},
      { k: [2] },
      { m: 1, l: [[3]], k: ",]" },
    ),
  });
  const edit = fc.oneof(anyEdit, fc.constant({ path: ["b"] }));
  const property = fc.property(fc.constantFrom(...FILES), fc.array(edit, { minLength: 1 }), (text, edits) => {
    const edited = editJsonc(text, edits);
    const errors = [];
    const value = parse(edited, errors, { allowTrailingComma: true });
    expect(errors).toEqual([]);
    expect(edits.at(-1).path.reduce((node, key) => node?.[key], value)).toEqual(edits.at(-1).value);
    expect(commentsOf(edited)).toEqual(commentsOf(text));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

it("removes a key's whole line, and leaves no trailing comma in plain JSON", () => {
  expect(editJsonc('{\n  "a": 1,\n  "b": 2\n}', [{ path: ["b"] }])).toBe('{\n  "a": 1\n}');
});

describe("a list or map with comments in it", () => {
  const fileOf = (lines) => `{\n  "a": ${lines.join("\n    ").replace(/ {2}(.)$/, "$1")}\n}`;
  const LIST = ["[", "// Cheap.", '"x",', '"y" // Slow.', "]"];
  const MAP = ["{", '"k": 1, // Small.', '"l": 2 // Large.', "}"];

  it.each([
    [LIST, ["x", "y", "z"], ["[", "// Cheap.", '"x",', '"y", // Slow.', '"z"', "]"]],
    [LIST, ["y", "x"], ["[", '"y", // Slow.', "// Cheap.", '"x"', "]"]],
    [LIST, ["x", "z"], ["[", "// Cheap.", '"x",', '"z" // Slow.', "]"]],
    [LIST, ["y"], ["[", '"y" // Slow.', "// Cheap.", "]"]],
    [MAP, { k: 3, l: 2, m: 4 }, ["{", '"k": 3, // Small.', '"l": 2, // Large.', '"m": 4', "}"]],
    [MAP, { k: 1, n: 2 }, ["{", '"k": 1, // Small.', '"n": 2 // Large.', "}"]],
  ])("keeps each with its item when %j becomes %j", (before, value, after) => {
    expect(editJsonc(fileOf(before), [{ path: ["a"], value }])).toBe(fileOf(after));
  });
});

describe("editing a file", () => {
  let [folder, file] = ["", ""];
  const edit = (...path) => editJsoncFile(file, [{ path, value: 2 }]);
  beforeEach(() => {
    folder = fs.mkdtempSync(join(tmpdir(), "edit-"));
    file = join(folder, "settings.json");
  });
  afterEach(() => fs.rmSync(folder, { recursive: true }));

  it("keeps a link whose target is yet to be made, and then the target's mode", () => {
    fs.symlinkSync(join(folder, "real"), file);
    edit("a");
    fs.chmodSync(file, 0o666);
    edit("b");
    expect(parse(fs.readFileSync(join(folder, "real"), "utf8"))).toEqual({ a: 2, b: 2 });
    expect(fs.statSync(file).mode & 0o777).toBe(0o666);
  });

  it.skipIf(process.getuid?.() === 0)("leaves a read-only one alone", () => {
    fs.writeFileSync(file, "{}", { mode: 0o444 });
    expect(() => edit("a")).toThrow("Put this in it yourself");
    expect(fs.readFileSync(file, "utf8")).toBe("{}");
  });

  it("names no secret when it cannot write", () => {
    fs.writeFileSync(file, "");
    const edits = [
      { path: ["embedding", "api_key"], value: "hunter2" },
      { path: ["embedding"], value: { model: "small", endpoint: "https://me:hunter2@example.test" } },
    ];
    expect(() => editJsoncFile(join(file, "below"), edits)).toThrow(
      '"…" in "embedding.api_key", {"model":"small","endpoint":"…"} in "embedding"',
    );
  });

  it("refuses a key that stands twice, but edits the others", () => {
    fs.writeFileSync(file, '{ "a": { "b": 0 }, "a": { "b": 1 }, "c": 1 }');
    expect(() => edit("a", "b")).toThrow('"a" twice');
    expect(edit("c").after).toContain('"c": 2');
  });
});
