// Files that are named like stores of secrets.

const SECRET_FOLDER = /(^|\/)\.?(secrets?|credentials?)\/|(^|\/)\.(ssh|aws|gnupg|kube|docker)(\/|$)/i;
const SECRET_FILE =
  /(^|\/)(\.env[^/]*|[._](npmrc|netrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|vault-token|dev\.vars)|pgpass\.conf|kubeconfig|id_(rsa|dsa|ecdsa|ed25519)[^/]*|auth\.json|\.?(secrets?|credentials?))$|(secrets?|credentials?|service-?account|accesskeys)([._-][^/]{0,100})?\.(json|ya?ml|toml|ini|txt|csv|xml|properties)$|\.(env|pem|key|ppk|p8|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)$/i;
/** Code that handles secrets, and what is made to be published. */
const PUBLISHED = /\.(?:[cm]?[jt]sx?|py|go|rs|java|kt|rb|php|cs|swift|c|cpp|h|md|map|pub|example|sample|template)$/i;

/** In doubt it says yes, so it suits a file that we need not open. The path has forward slashes. */
export const mayHoldSecrets = (path: string): boolean => SECRET_FOLDER.test(path) || SECRET_FILE.test(path);

/** What such a file holds stays in the session that read it. The path may be a glob, as in `.env*`. */
export function isSecretsFile(path: string): boolean {
  const plain = path.replaceAll("\\", "/").replace(/(?<=\w)\*$/, "");
  return mayHoldSecrets(plain) && !PUBLISHED.test(plain);
}
