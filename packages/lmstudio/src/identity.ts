// Which session and project a chat is. The app says neither.

import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { Engine, SessionInfo } from "@magic-context/core";
import { continuedSession, expandHome, hostConfigDir, opening, ownProject, shortHash } from "@magic-context/core";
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

export function projectFolderOf(ctl: Controller): string {
  const folder = expandHome(ctl.getPluginConfig(CHAT_FORM).get("projectFolder").trim());
  if (!folder) return noProjectFolder();
  if (isAbsolute(folder) && statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return folder;
  throw new Error(`"Project folder" in the chat's settings must be the full path of a folder, and ${folder} is not.`);
}

export async function identifyChat(ctl: Controller, engine: Engine, items: readonly Item[]): Promise<SessionInfo> {
  const project = await engine.project;
  const folder = chatFolderOf(ctl);
  // With no folder, a chat is the session that it continues.
  const continued = folder ? undefined : await continuedSession(engine, items);
  const id = continued ?? `lmstudio-${shortHash(project.id, folder ?? randomUUID())}`;
  // A chat that names no project is one of its own: chats are often private, the app reports no deletion, and the
  // next chat may go to a remote model.
  const standsAlone = engine.directory === noProjectFolder();
  const projectId = standsAlone
    ? await ownProject(engine, { id, label: "LM Studio chat", messages: items })
    : undefined;
  return { id, projectId, title: opening(items[0]?.text ?? "", TITLE_CHARS) };
}
