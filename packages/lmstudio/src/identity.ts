// Which session and project a chat is. The app says neither.
import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { Engine, SessionInfo } from "@magic-context/core";
import { shortHash } from "@magic-context/core/basics/hash";
import { expandHome, hostConfigDir } from "@magic-context/core/config/paths";
import { identifyProject } from "@magic-context/core/store/projects";
import { projectsHolding, readSession, sessionHandle, sessionsByHead } from "@magic-context/core/store/sessions";
import { opening } from "@magic-context/core/text/clip";
import type { Controller } from "./screen.ts";
import { CHAT_FORM } from "./settings.ts";
import type { Item } from "./transcript.ts";

const TITLE_CHARS = 60;

/** The app has no chat ids, but gives each chat a folder of its own under `working-directories`. */
function chatFolderOf(ctl: Controller): string | undefined {
  try {
    const folder = ctl.getWorkingDirectory();
    return basename(dirname(folder)) === "working-directories" ? folder : undefined;
  } catch {
    // It throws where there is none, as over the REST API.
    return undefined;
  }
}

/** It is never made, so that no repository around the home folder can claim it. */
const noProjectFolder = (): string => join(hostConfigDir("lmstudio"), "LM Studio chats");

/**
 * A chat that names no project is one of its own: chats are often private, the app reports no deletion, and the next
 * chat may go to a remote model. A copy or a branch, known by its last reply, stays with its origin and its summaries.
 */
async function ownProjectOf({ store }: Engine, root: string, id: string, items: readonly Item[]): Promise<string> {
  const lastReply = items.findLast(({ role }) => role === "assistant")?.key ?? "";
  const stored = store.read((db) => readSession(db, id));
  const [known, ...others] = stored ? [stored.projectId] : store.read((db) => projectsHolding(db, root, lastReply));
  if (known && others.length === 0) return known;
  return (await identifyProject(store, join(root, `LM Studio chat ${sessionHandle(id)}`))).id;
}

export function projectFolderOf(ctl: Controller): string {
  const folder = expandHome(ctl.getPluginConfig(CHAT_FORM).get("projectFolder").trim());
  if (!folder) return noProjectFolder();
  if (isAbsolute(folder) && statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return folder;
  throw new Error(`"Project folder" in the chat's settings must be the full path of a folder, and ${folder} is not.`);
}

export async function identifyChat(ctl: Controller, engine: Engine, items: readonly Item[]): Promise<SessionInfo> {
  const project = await engine.project;
  const folder = chatFolderOf(ctl);
  const heads = folder ? undefined : engine.store.read((db) => sessionsByHead(db, project.root, "lmstudio"));
  // With no folder, a chat is the session that it continues. An edit is then taken for a fork, which is the safer guess.
  const continued = heads?.get(items.findLast(({ key }) => heads.has(key))?.key ?? "");
  const id = continued ?? `lmstudio-${shortHash(project.id, folder ?? randomUUID())}`;
  const standsAlone = engine.directory === noProjectFolder();
  const projectId = standsAlone ? await ownProjectOf(engine, project.root, id, items) : undefined;
  return { id, projectId, title: opening(items[0]?.text ?? "", TITLE_CHARS) };
}
