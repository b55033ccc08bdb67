import type { HostName, JsoncEdit } from "@magic-context/core/settings";
import type { Finding } from "../doctor/finding.ts";
import type { Where } from "./command.ts";

export interface HostModel {
  /** As `provider/model`. */
  id: string;
  windowTokens?: number;
  reasons?: boolean;
  /** The host's name for the mildest level at which it thinks. */
  mildThinking?: string;
  /** In dollars a million tokens. Zero or absent under a subscription, and where the host does not know. */
  price?: { input: number; output: number };
}

/** Where `doctor --live` has a host run. */
export interface TrialPlace {
  /** The folder to work in. It is deleted afterwards, and so is `scratch`, which is for the host's own files. */
  cwd: string;
  scratch: string;
  /** It keeps our store and log apart from the user's. */
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** Undefined leaves the choice to the host. */
  model?: HostModel;
  version?: string;
}

/** A throwaway session, in which the model can read files and use our tools, and do nothing else. */
export interface TrialSession {
  /** Runs the host for one turn, and rejects in the host's words if that fails. All but the first get the session's id. */
  say(prompt: string, sessionId?: string): Promise<unknown>;
  /** Removes what the host has kept of it outside the place. There is no id if the plugin never saw the session. */
  discard?(sessionId?: string): Promise<void>;
}

/** What `setup`, `doctor` and `uninstall` need to know of one host. */
export interface Harness {
  name: HostName;
  title: string;
  /** The first version that the plugin is known to work in, and that of each later line that differs. */
  oldestVersions: string[];
  /** The plugin turns itself off in an older one. Otherwise that is merely untested. */
  staysOffInOlder?: boolean;
  /** What setup must tell every user of this host. */
  notice?: string;
  /** Undefined if the host's command is not to be found. */
  findVersion(): Promise<string | undefined>;
  /** Those that the user can call now. */
  models(version?: string, where?: Where): Promise<HostModel[]>;
  /** The provider of the model that sessions start on. */
  usualProvider?(): unknown;
  /** Asks questions of its own, and perhaps for models. Returns the edits to our settings. */
  ask?(chooseModels: () => Promise<JsoncEdit[]>): Promise<JsoncEdit[]>;
  /** With the user's settings, no background call is made in it. */
  callsNoModel?(): boolean;
  /** What to do after setup, where that is not to restart the host. */
  firstUse?(): string;
  /** The model that sessions start on, as `provider/model`, where the settings say. */
  usualModel?(): string | undefined;
  /** For `doctor --live`. It starts nothing yet. */
  trial?(place: TrialPlace): TrialSession;
  /** Everything that the host loads, as its settings spell it, to look for other context managers in. */
  plugins(): string[];
  /** Where the plugin is registered. Undefined if it is not. */
  registeredIn(): string | undefined;
  /** What is wrong with the registration, or with the files that hold it. */
  check(version?: string): Finding[];
  /** Edits through `editRecorded`, and returns a line for each change. A second call changes nothing. */
  register(): string[];
  /** Runs once the recorded edits have been undone, and removes whatever is left. Returns a line for each change. */
  unregister(): string[];
}

export type FoundHost = Harness & { version?: string };
