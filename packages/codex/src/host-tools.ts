import { type Action, type Arguments, type HostTools, toolForms } from "@magic-context/core";
import { closingOf } from "./wire/outcomes.ts";

const { read, patch, shell } = toolForms;

const PATCH_IN_SHELL = /^\s*apply_?patch\s[^\n]*\n?\*\*\* Begin Patch[\s\S]*\*\*\* End Patch\W*\w*\s*$/;

/** Codex applies a patch that is given as a command too. */
function command({ cmd, command = cmd, workdir }: Arguments): Action[] {
  return PATCH_IN_SHELL.test(String(command)) ? patch(command) : shell(command, workdir);
}

function plan(input: Arguments): Action[] {
  const steps: Arguments[] = Array.isArray(input.plan) ? input.plan.map(Object) : [];
  return [{ kind: "tasks", tasks: steps.map(({ step, status }) => ({ text: String(step), status: String(status) })) }];
}

/** Codex has no tool that reads text: files are printed by commands. A script's own calls are read as if made directly. */
export const CODEX_TOOLS: HostTools = {
  actions: {
    apply_patch: ({ input }) => patch(input),
    exec_command: command,
    shell_command: command,
    shell: command,
    local_shell: command,
    exec: ({ cmd }) => (cmd ? shell(cmd) : []),
    view_image: ({ path }) => read(path, () => ({ text: "", isWhole: false })),
    update_plan: plan,
    request_user_input: () => [{ kind: "user", isAnswer: true }],
  },
  closingOf,
};
