import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { LMStudioClient, PredictionLoopHandlerController } from "@lmstudio/sdk";
import { type Engine, type Notice, type Session, startEngine } from "@magic-context/core";
import { IdleGate } from "@magic-context/core/background/idle";
import { expandHome, hostConfigDir } from "@magic-context/core/config/paths";
import type { Settings } from "@magic-context/core/config/schema";
import { identifyProject } from "@magic-context/core/store/projects";
import { projectsHolding, readSession, sessionHandle, sessionsByHead } from "@magic-context/core/store/sessions";
import { opening } from "@magic-context/core/text/clip";
import { shortHash } from "@magic-context/core/text/hash";
import { Files } from "./files.ts";
import { complete, describeSource, findLoaded, modelIdOf } from "./models.ts";
import { CHAT_FORM, GLOBAL_FORM } from "./settings.ts";
import type { Item } from "./transcript.ts";

export type Controller = PredictionLoopHandlerController;

const TITLE_CHARS = 60;

/** A status line is never part of the chat's history. */
export function say(ctl: Controller, text: string, level: Notice["level"] = "warning"): void {
  ctl.createStatus({ status: level === "warning" ? "error" : "done", text });
}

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

function projectFolderOf(ctl: Controller): string {
  const folder = expandHome(ctl.getPluginConfig(CHAT_FORM).get("projectFolder").trim());
  if (!folder) return noProjectFolder();
  if (isAbsolute(folder) && statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return folder;
  throw new Error(`"Project folder" in the chat's settings must be the full path of a folder, and ${folder} is not.`);
}

/** What outlives one reply. */
export class Runtime {
  readonly gate: IdleGate = new IdleGate();
  readonly files: Files = new Files();
  #engines = new Map<string, { engine: Engine; fromFiles: Settings } | undefined>();
  /** The replies being written. Between them there is nowhere to show a notice. */
  #screens = new Map<Controller, string>();
  #notices: Notice[] = [];

  /** Undefined where the settings turn us off. Call `leave` when the reply has ended. */
  async enter(ctl: Controller, items: readonly Item[], modelId: string): Promise<Session | undefined> {
    const engine = this.#engineFor(ctl);
    if (!engine) return undefined;
    const project = await engine.project;
    const folder = chatFolderOf(ctl);
    const heads = folder ? undefined : engine.store.read((db) => sessionsByHead(db, project.root, "lmstudio"));
    // With no folder, a chat is the session that it continues. An edit is then taken for a fork, which is the safer guess.
    const continued = heads?.get(items.findLast(({ key }) => heads.has(key))?.key ?? "");
    const id = continued ?? `lmstudio-${shortHash(project.id, folder ?? randomUUID())}`;
    const projectId =
      engine.directory === noProjectFolder() ? await ownProjectOf(engine, project.root, id, items) : undefined;
    this.#screens.set(ctl, id);
    this.#showNotices();
    return engine.session({ id, projectId, modelId, title: opening(items[0]?.text ?? "", TITLE_CHARS) });
  }

  leave(ctl: Controller): void {
    this.#screens.delete(ctl);
  }

  #engineFor(ctl: Controller): Engine | undefined {
    const folder = projectFolderOf(ctl);
    if (!this.#engines.has(folder)) {
      const engine = this.#start(ctl.client, folder);
      this.#engines.set(folder, engine && { engine, fromFiles: structuredClone(engine.settings) });
    }
    const { engine, fromFiles } = this.#engines.get(folder) ?? {};
    if (!engine || !fromFiles) return undefined;
    const form = ctl.getGlobalPluginConfig(GLOBAL_FORM);
    const historian = form.get("historianModel").trim();
    engine.settings.historian.model = historian ? modelIdOf(historian) : fromFiles.historian.model;
    engine.settings.execute_threshold_percentage =
      form.get("thresholdPercentage") || fromFiles.execute_threshold_percentage;
    return engine;
  }

  #start(client: LMStudioClient, folder: string): Engine | undefined {
    return startEngine(
      {
        name: "lmstudio",
        models: {
          gate: this.gate,
          find: (id) => findLoaded(client, id).then((model) => model && describeSource(model)),
          complete: (request) => complete(client, request),
        },
        notify: (notice) => {
          this.#notices.push(notice);
          this.#showNotices();
        },
      },
      folder,
    );
  }

  #showNotices(): void {
    this.#notices = this.#notices.filter(({ text, level, sessionId }) => {
      const [ctl] = [...this.#screens].find(([, id]) => id === (sessionId ?? id)) ?? [];
      if (ctl) say(ctl, text, level);
      return !ctl;
    });
  }
}
