import { expect, it } from "vitest";
import { outlineOf } from "./outline.ts";
import { fileText } from "./port.ts";

it.each([
  [
    "a.ts",
    "export const LIMIT = 1;\nexport async function run<T>(a: T) {\n  const local = 1;\n  if (a) {\n  it('x', () => {\nclass A {\n  #hide(a = f()): void {\n  private async long(",
    "LIMIT run A #hide long",
  ],
  [
    "a.py",
    "MAX = 3\nclass Pool(Base):\n    async def get(self):\n        # the class of it is def not\n        x = 1",
    "MAX Pool get",
  ],
  [
    "a.go",
    "type Pool struct {\nfunc (p *Pool) Get(id int) (*Conn, error) {\n\tfor i := range p {\nfunc New() *Pool {",
    "Pool Get New",
  ],
  [
    "a.rs",
    "pub(crate) struct Pool {\n    pub fn get(&self) -> Conn {\n        match self.take() {\n    if ready() {",
    "Pool get",
  ],
  [
    "A.java",
    "public final class Pool {\n    public List<Conn> all(int most) throws Closed {\n        } else if (x) {",
    "Pool all",
  ],
  ["a.c", "#define MOST 3\nstatic int *take(struct pool *p) {\n    while (p) {", "MOST take"],
  ["a.md", "# Use\n```sh\n# a comment\nfunction run() {\n```\n## Limits", '"Use" "Limits"'],
])("finds the declarations of %s", (name, text, expected) => {
  expect(
    outlineOf(name, fileText(text, 0))
      .map((declaration) => declaration.name)
      .join(" "),
  ).toBe(expected);
});
