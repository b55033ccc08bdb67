/** Ways for a test to fill and read a fake host's memory. */
import { type CleanText, listMemories, MemoryEditor } from "@magic-context/core/memory";
import { type Chat, type FakeHost, standInCompletion } from "./fake-host.ts";

type Database = FakeHost["engine"]["store"]["db"];
type Memories = ReturnType<typeof listMemories>;
const SMALL_TALK_TURNS = 45;

/** As the user, in the host's project or in `owner`. */
export async function edit<T>(
  host: FakeHost,
  work: (editor: MemoryEditor, db: Database, projectId: string) => T,
  owner?: string,
): Promise<T> {
  const projectId = owner ?? (await host.engine.project).id;
  return host.engine.store.write((db) => work(new MemoryEditor(db, projectId, { actor: "user" }), db, projectId));
}

export const add = (host: FakeHost, ...texts: string[]): Promise<number[]> =>
  edit(host, (editor) => texts.map((text) => editor.write(text as CleanText, "CONFIG_VALUES").id));

export const stored = (host: FakeHost, owner?: string): Promise<Memories> =>
  edit(host, (_, db, id) => listMemories(db, id), owner);

export const contents = async (host: FakeHost, owner?: string): Promise<string[]> =>
  (await stored(host, owner)).map(({ content }) => content);

export const fact = (from: number, text: string, more = 'category="PROJECT_RULES"'): string =>
  `<fact ${more} from="${from}">${text}</fact>`;

/** Plays `turns`, then enough small talk for the historian to read them and answer with `findings`. */
export async function summarised(chat: Chat, turns: () => Promise<unknown>, findings: string): Promise<void> {
  const { host } = chat;
  const callsBefore = host.completions.length;
  host.answer = (request) => ({ ...standInCompletion(request), text: standInCompletion(request).text + findings });
  await turns();
  for (let turn = 0; turn < SMALL_TALK_TURNS; turn++) await chat.turn(`Small talk ${turn}`);
  if (host.completions.length === callsBefore) throw new Error("The historian was never called.");
}
