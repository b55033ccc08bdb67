import { describe, expect, it } from "vitest";
import { outlineOf } from "./script.ts";

const run = (cmd) => `tools.exec_command({ cmd: ${JSON.stringify(cmd)} })`;
const [A, B] = [run("cat a"), run("cat b")];

describe("outlineOf", () => {
  it.each([
    [`text(await ${A}); text(await ${B});`, [[0], [1]]],
    [
      `// @exec: {"yield_time_ms": 500}\nconst a = await ${A}; const { output } = await ${B}; text(output); text(a.output)`,
      [[1], [0]],
    ],
    [
      `const [a, b] = await Promise.all([${A}, ${B}]); text("a:"); text(a?.output ?? ""); text(JSON.stringify(b))`,
      [[], [0], [1]],
    ],
    [
      `const r = await Promise.allSettled([${A}, ${B}]); for (let i = 0; i < r.length; i++) text({ i, ...r[i] })`,
      [[0], [1]],
    ],
    [
      `(await Promise.allSettled([${A}, ${B}])).forEach((r) => text(r.status === "fulfilled" ? r.value : r.reason))`,
      [[0], [1]],
    ],
    [
      `for (const f of ["a", "b"]) text((await tools.exec_command({ cmd: \`cat \${f}\` })).output.slice(0, 99))`,
      [[0], [1]],
    ],
    ['(await Promise.all(["cat a", "cat b"].map((cmd) => tools.exec_command({ cmd })))).forEach(text)', [[0], [1]]],
    [`text([await ${A}, await ${B}])`, [[0, 1]]],
  ])("follows %s", (script, prints) => {
    const calls = ["cat a", "cat b"].map((cmd) => ({ name: "exec_command", input: { cmd } }));
    expect(outlineOf(script)).toEqual({ calls, prints });
  });

  it("reads a patch as JavaScript would", () => {
    const inputOf = (source) => outlineOf(`const patch = ${source}; await tools.apply_patch(patch)`).calls[0].input;
    expect(inputOf('["+a", "+b\\\\n"].join("\\n")')).toBe("+a\n+b\\n");
    expect(inputOf("String.raw`+a\\n`")).toBe("+a\\n");
  });

  it.each([
    `const a = await ${A}; if (a.exit_code === 0) await ${B}`,
    `const a = await ${A}; a.exit_code || (await ${B})`,
    `const a = await ${A}; await tools.exec_command({ cmd: a.output })`,
    `try { await tools.apply_patch("x") } catch {}`,
    `await tools.apply_patch("x").catch(() => {})`,
    `await Promise.allSettled([tools.apply_patch("x")])`,
    `tools.apply_patch("x")`,
    `exit(); await ${A}`,
    `let cmd = "ls"; cmd = "pwd"; await tools.exec_command({ cmd })`,
    `const list = ["a"]; list.push("b"); for (const cmd of list) await tools.exec_command({ cmd })`,
    `await tools.exec_command({ cmd: load("last") })`,
    `const tools = {}; await ${A}`,
    `for (let i = 0; i < 1e9; i++) {}`,
    "text(",
  ])("claims nothing of %s", (script) => {
    expect(outlineOf(script)).toBeUndefined();
  });
});
