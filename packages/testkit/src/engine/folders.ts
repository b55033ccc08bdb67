/** Real repositories and folders in a throwaway home, for tests of which of them are one project. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export class Folders {
  readonly home: string = realpathSync(mkdtempSync(join(tmpdir(), "folders-")));
  #commits = 0;

  path(name: string): string {
    return join(this.home, name);
  }

  git(name: string, ...args: string[]): string {
    const settings = ["user.name=t", "user.email=t@t", "protocol.file.allow=always", "init.templateDir="];
    const command = [...settings.flatMap((setting) => ["-c", setting]), ...args];
    return execFileSync("git", command, { cwd: this.path(name), stdio: "pipe", encoding: "utf8" }).trim();
  }

  make(name: string): void {
    mkdirSync(this.path(name), { recursive: true });
  }

  init(name: string): void {
    this.make(name);
    this.git(name, "init");
  }

  commit(name: string): void {
    this.git(name, "commit", "--allow-empty", "-m", `commit ${++this.#commits}`);
  }

  /** With one commit. */
  repository(name: string, origin?: string): void {
    this.init(name);
    this.commit(name);
    if (origin) this.setOrigin(name, origin);
  }

  /** With `origin`, as if it had been cloned from there. Nothing is ever fetched from that address. */
  clone(from: string, to: string, origin?: string): void {
    this.git(".", "clone", from, to);
    if (origin) this.setOrigin(to, origin);
  }

  setOrigin(name: string, origin: string | null): void {
    this.git(name, "config", ...(origin ? ["remote.origin.url", origin] : ["--unset", "remote.origin.url"]));
  }

  copy(from: string, to: string): void {
    cpSync(this.path(from), this.path(to), { recursive: true });
  }

  rename(from: string, to: string): void {
    renameSync(this.path(from), this.path(to));
  }

  remove(name: string): void {
    rmSync(this.path(name), { recursive: true, force: true });
  }

  [Symbol.dispose](): void {
    this.remove(".");
  }
}
