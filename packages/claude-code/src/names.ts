/** As in `.claude-plugin/plugin.json`. */
export const PLUGIN_NAME = "magic-context";

/** Claude Code puts this before the name of each of our tools. */
export const TOOL_PREFIX = `mcp__${PLUGIN_NAME}__`;

/** The file in the plugin's folder that names the program with which to run the engine. */
export const RUNTIME_FILE = "runtime.json";

/** The oldest that the mod is tested in. The interface for mods is young, so it stays off in an older one. */
export const OLDEST_CLAUDE_CODE = "2.1.358";
