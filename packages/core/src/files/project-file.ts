import { readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { InputError } from "../basics/errors.ts";

const MOST_FILE_BYTES = 1 << 20;
const SECRET_FOLDER = /(^|\/)\.?(secrets?|credentials?)\/|(^|\/)\.(git|ssh|aws|gnupg|kube|docker)(\/|$)/i;
const SECRET_FILE =
  /(^|\/)(\.env[^/]*|\.(npmrc|netrc|pypirc|pgpass|htpasswd|git-credentials|dev\.vars)|id_(rsa|dsa|ecdsa|ed25519)[^/]*|auth\.json|[^/]*(secrets?|credentials?|service-?account)([._-][^/]*)?\.(json|ya?ml|toml|ini|txt|xml|properties)|\.?(secrets?|credentials?))$|\.(env|pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)$/i;

const holdsSecrets = (path: string): boolean => SECRET_FOLDER.test(path) || SECRET_FILE.test(path);

/** The path from `root`, with forward slashes. Undefined if it lies outside. */
export function within(root: string, absolute: string): string | undefined {
  const path = relative(root, absolute);
  return isAbsolute(path) || path.split(sep)[0] === ".." ? undefined : path.replaceAll(sep, "/");
}

export interface ProjectFile {
  /** From the project's top folder, with links resolved and forward slashes. */
  path: string;
  read(): string;
}

/** Throws an InputError unless `name` leads, links and all, to a file of the project that holds no secrets. */
export function openProjectFile(root: string, name: string): ProjectFile {
  const stats = unlessFailed(() => statSync(resolve(root, name)));
  const real = stats && realpathSync.native(resolve(root, name));
  const path = real && within(realpathSync.native(root), real);
  if (!stats?.isFile() || !real || !path) throw new InputError(`${name} is not a file in the project.`);
  if (holdsSecrets(path) || holdsSecrets(within(root, resolve(root, name)) ?? "")) {
    throw new InputError(`${name} may hold secrets.`);
  }
  const read = (): string => {
    if (stats.size > MOST_FILE_BYTES) throw new InputError(`${name} is larger than 1 MB.`);
    const text = new TextDecoder().decode(readFileSync(real));
    if (text.includes("\0")) throw new InputError(`${name} is not UTF-8 text.`);
    return text.replaceAll("\r\n", "\n");
  };
  return { path, read };
}

function unlessFailed<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** These two are undefined for a file that is refused or cannot be read. */
export const findProjectFile = (root: string, name: string): ProjectFile | undefined =>
  unlessFailed(() => openProjectFile(root, name));

export const projectText = (root: string, name: string): string | undefined =>
  unlessFailed(() => openProjectFile(root, name).read());
