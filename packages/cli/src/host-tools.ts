import type { HostTools } from "@magic-context/core";
import { NO_TOOLS } from "@magic-context/core/history";
import { CLAUDE_CODE_TOOLS } from "../../claude-code/src/host-tools.ts";
import { CODEX_TOOLS } from "../../codex/src/host-tools.ts";
import { LMSTUDIO_TOOLS } from "../../lmstudio/src/host-tools.ts";
import { PI_TOOLS } from "../../pi/src/host-tools.ts";
import { OPENCODE_TOOLS } from "../../plugin/src/host-tools.ts";

const BY_HOST = new Map([
  ["opencode", OPENCODE_TOOLS],
  ["claude-code", CLAUDE_CODE_TOOLS],
  ["pi", PI_TOOLS],
  ["lmstudio", LMSTUDIO_TOOLS],
  ["codex", CODEX_TOOLS],
]);

/** For reading a stored or recorded session as its host's adapter does. */
export const toolsOfHost = (host: string): HostTools => BY_HOST.get(host) ?? NO_TOOLS;
