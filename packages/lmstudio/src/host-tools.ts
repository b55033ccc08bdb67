// The app has no tools of its own. These are those of MCP's reference file server, and the spellings of its imitators.

import { type Action, type Arguments, type HostTools, toolForms } from "@magic-context/core";

const { read, plainReading, write, edit, patch, shell, conventional } = toolForms;

/** What we give the model in place of an empty result. */
export const NO_OUTPUT = "(no output)";
const KNOWN_READ_ARGUMENTS = new Set(["path", "file_path", "filePath", "offset", "limit"]);

const pathOf = (input: Arguments): unknown => input.path ?? input.file_path ?? input.filePath;

/** An MCP server's result may reach us as the JSON of its content blocks. */
function textIn(output: string): string {
  if (output === NO_OUTPUT) return "";
  if (!output.startsWith('[{"type":"text","text":')) return output;
  try {
    return (JSON.parse(output) as Arguments[]).map(({ text }) => text).join("\n");
  } catch {
    return output;
  }
}

/** Any other argument, such as `head` or `tail`, may choose a part of the file that we cannot place. */
function readActions(input: Arguments): Action[] {
  const isPlaced = Object.keys(input).every((name) => KNOWN_READ_ARGUMENTS.has(name));
  return read(pathOf(input), (output) => {
    const reading = plainReading(textIn(output), input);
    return isPlaced ? reading : { text: reading.text, isWhole: false };
  });
}

function editActions(input: Arguments): Action[] {
  if (input.dryRun === true) return [];
  const edits: Arguments[] = [input.edits, input].flat().map(Object);
  return edit(
    pathOf(input),
    edits.map((one) => ({
      oldText: one.oldText ?? one.oldString ?? one.old_string ?? one.old_str,
      newText: one.newText ?? one.newString ?? one.new_string ?? one.new_str,
      everywhere: one.replaceAll ?? one.replace_all,
    })),
  );
}

const writeActions = (input: Arguments): Action[] => write(pathOf(input), input.content);
const shellActions = ({ command, workdir, cwd }: Arguments): Action[] => shell(command, workdir ?? cwd);

export const LMSTUDIO_TOOLS: HostTools = {
  actions: {
    ...conventional,
    read_text_file: readActions,
    read_file: readActions,
    read: readActions,
    view_file: readActions,
    view: readActions,
    edit_file: editActions,
    edit: editActions,
    multi_edit: editActions,
    multiedit: editActions,
    write_file: writeActions,
    write: writeActions,
    patch: (input) => patch(input.patchText ?? input.patch ?? input.input),
    bash: shellActions,
    shell: shellActions,
    powershell: shellActions,
    grep: () => [{ kind: "search" }],
  },
  closingOf: (text) => ({ output: text === NO_OUTPUT ? "" : text.trimEnd() }),
};
