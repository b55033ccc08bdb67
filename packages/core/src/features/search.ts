import type { Engine } from "../engine/engine.ts";
import type { Feature } from "../engine/feature.ts";
import { searchOf } from "../search/search.ts";
import { searchTool } from "../tools/search.ts";

export const searchFeature = (engine: Engine): Feature => ({
  guidance: "Use ctx_search before asking the user to repeat something or redoing earlier work.",
  tools: [searchTool],
  close: () => searchOf(engine).close(),
});
