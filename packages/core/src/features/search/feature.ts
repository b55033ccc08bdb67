import { isPrompt } from "../../conversation/entry.ts";
import type { Services } from "../../services.ts";
import type { Feature } from "../../session/feature.ts";
import { hintFor } from "./hint.ts";
import { searchTool } from "./tool.ts";
import { Upkeep } from "./upkeep.ts";
import { visibleTo } from "./visible.ts";

export function searchFeature(services: Services): Feature {
  const upkeep = new Upkeep(services);
  return {
    guidance: "Use ctx_search before asking the user to repeat something or redoing earlier work.",
    tools: [
      {
        ...searchTool,
        async run(input, invocation) {
          await upkeep.readCommits();
          return searchTool.run(input, invocation);
        },
      },
    ],
    annotate(session, entry) {
      if (!services.settings.memory.auto_search.enabled || !isPrompt(entry) || session.isSubagent) return [];
      const hint = hintFor(services, session.projectId, entry.message.text, visibleTo(session));
      const given = session.history.marks("annotations").flatMap(({ value }) => value);
      if (!hint || given.some((own) => own.source === "hint" && own.stamp === hint.key)) return [];
      return [{ text: hint.text, source: "hint", stamp: hint.key }];
    },
    onEntries: (session) => upkeep.schedule(session.projectId),
    close: () => upkeep.close(),
  };
}
