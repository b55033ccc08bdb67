const LEADING_CD = /^\s*cd +(?:"([^"]*)"|'([^']*)'|([^\s;&|]+)) *(?:&&|;|\n)\s*/;

function pathPattern(directory: string): RegExp | undefined {
  const root = directory.replace(/[\\/]+$/, "");
  if (!/[\\/]/.test(root)) return undefined;
  const escaped = root.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`(?<![\\w.:/~-])(?:file://)?${escaped}(?:([\\\\/])(?=[\\w.@*])|[\\\\/]?(?=$|[\\s"'\`);]))`, "g");
}

/** Paths inside the project, made relative to it. */
export function withRelativePaths(text: string, directory: string, root = ""): string {
  const pattern = pathPattern(directory);
  return pattern ? text.replace(pattern, (_, slash = "") => (root ? root + slash : slash ? "" : ".")) : text;
}

/** A command with short paths, and without a leading `cd` to the project's folder. A `cd` elsewhere stays. */
export function briefCommand(command: string, directory: string, workdir = "."): string {
  const cd = LEADING_CD.exec(command);
  const rest = command.slice(cd?.[0].length).replaceAll(" 2>&1", "");
  const folders = [workdir, cd?.[1] ?? cd?.[2] ?? cd?.[3] ?? "."]
    .map((folder) => withRelativePaths(folder, directory))
    .filter((folder) => folder !== ".");
  // From another folder, a path relative to the project would name the wrong file.
  const hasMoved = folders.length > 0 || /\b(?:cd|pushd) /.test(rest);
  return [...folders.map((folder) => `cd ${folder}`), withRelativePaths(rest, directory, hasMoved ? "…" : "")].join(
    " && ",
  );
}
