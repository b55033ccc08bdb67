/** The names of the tools that we give the agent. Those that get lost text back come first. */
export const OWN_TOOLS = {
  expand: "ctx_expand",
  search: "ctx_search",
  usage: "get_context_usage",
  memory: "ctx_memory",
  note: "ctx_note",
  reduce: "ctx_reduce",
} as const;

/** A gateway may put a prefix of its own before a tool's name, as in `mcp_ctx_search`. */
export const isOwnTool = (name: string, among: readonly string[] = Object.values(OWN_TOOLS)): boolean =>
  among.some((own) => name === own || name.endsWith(`_${own}`));
