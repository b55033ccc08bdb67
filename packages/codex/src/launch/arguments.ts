// Reads Codex's command line as far as we need it, and adds ours.
import { parseArgs } from "node:util";

export interface Invocation {
  /** The subcommand. Undefined for the terminal interface. */
  command?: string;
  /** It talks to a model from this machine. */
  runsAgent: boolean;
  /** Each `-c KEY=VALUE`, in order. */
  overrides: string[];
  /** Where ours go: after the user's last, so that they win. At another level, Codex could drop the user's. */
  overridesEnd: number;
  profile?: string;
  folder?: string;
  flags: ReadonlySet<string>;
}

const TAKING_VALUES = `config:c enable disable remote remote-auth-token-env env image:i model:m local-provider profile:p
  sandbox:s cd:C add-dir ask-for-approval:a thread-source output-schema color output-last-message:o listen`;

const OPTIONS = Object.fromEntries(
  TAKING_VALUES.split(/\s+/).map((names) => {
    const [name, short] = names.split(":");
    return [name, { type: "string" as const, ...(short && { short }) }];
  }),
);

const AGENT_COMMANDS = ["exec", "e", "review", "resume", "fork", "app-server"];
const OTHER_COMMANDS =
  `agents login logout mcp plugin remote-control completion update doctor sandbox debug queue archive
  delete migrate-rollouts migrate-nfs-db unarchive exec-server features help apply cloud`.split(/\s+/);

export function readArguments(args: readonly string[]): Invocation {
  const { tokens } = parseArgs({ args: [...args], options: OPTIONS, strict: false, tokens: true });
  const end = tokens.find(({ kind }) => kind === "option-terminator")?.index ?? args.length;
  const [first = "", second] = tokens.flatMap((token) =>
    token.kind === "positional" && token.index < end ? token.value : [],
  );
  const options = tokens.filter((token) => token.kind === "option");
  const valuesOf = (wanted: string): string[] =>
    options.flatMap(({ name, value }) => (name === wanted && value !== undefined ? value.replace(/^=/, "") : []));
  const flags = new Set(options.map(({ name }) => name));
  const last = options.findLast(({ name, value }) => name === "config" && value !== undefined);
  const onlyInforms = ["help", "h", "version", "V"].some((flag) => flags.has(flag));
  const isOther = OTHER_COMMANDS.includes(first) || (first === "app-server" && second !== undefined);
  return {
    command: [...AGENT_COMMANDS, ...OTHER_COMMANDS].includes(first) ? first : undefined,
    runsAgent: !isOther && !onlyInforms,
    overrides: valuesOf("config"),
    overridesEnd: last ? last.index + (last.inlineValue ? 1 : 2) : 0,
    profile: valuesOf("profile").at(-1),
    folder: valuesOf("cd").at(-1),
    flags,
  };
}

/** A JSON string, number, boolean or list of those is the same in TOML. */
export const asOverrides = (settings: Record<string, unknown>): string[] =>
  Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${JSON.stringify(value)}`]);
