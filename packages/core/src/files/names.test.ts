import { expect, it } from "vitest";
import { namesIn } from "./names.ts";

it("gives no name that git has cut in a hunk's header, nor one of our tools", () => {
  const diff =
    "@@ -162,6 +185,10 @@ var parseKeys = function parseQueryStringKeys(givenKey, val, options, valuesPars\n+  cleanRoot(ctx_expand)";
  expect(namesIn(diff)).toEqual(["parseKeys", "parseQueryStringKeys", "givenKey", "cleanRoot"]);
});
