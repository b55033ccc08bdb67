import fc from "fast-check";
import { expect, it } from "vitest";
import { insertEntry } from "../../store/entries.ts";
import { IN_MEMORY, Store } from "../../store/store.ts";
import { readStoredPath } from "../../store/stored-path.ts";

it("finds the path to any head of any tree", async () => {
  const store = new Store(IN_MEMORY);
  let trees = 0;
  const stepsBack = fc.array(fc.oneof(fc.constant(0), fc.constant(0), fc.nat(8)), { minLength: 1, maxLength: 40 });
  const property = fc.property(stepsBack, (backs) => {
    const rootId = `tree-${trees++}`;
    const paths = [];
    for (const [index, back] of backs.entries()) {
      const above = paths[Math.max(0, index - 1 - back)] ?? [];
      const id = `${rootId}-${index}`;
      paths.push([...above, id]);
      const row = {
        id,
        parentId: above.at(-1),
        tag: above.length + 1,
        key: id,
        time: 0,
        tokens: 0,
        absent: 0,
        retraction: 0,
      };
      insertEntry(store.db, { rootId, projectId: "", sessionId: "" }, row, {
        key: id,
        role: "user",
        time: 0,
        text: "",
      });
    }
    for (const path of paths) {
      const { entries } = readStoredPath(store.db, { rootId, headId: path.at(-1) });
      expect(entries(1, 99).map(({ id }) => id)).toEqual(path);
    }
  });
  await store.write(() => fc.assert(property, { seed: 1, numRuns: 50 }));
  store.close();
});
