import type { Model, Prompt, Session } from "@magic-context/core";
import { sliceWhole } from "@magic-context/core";
import type { SessionCompaction, SessionTitle } from "@opencode/plugin/promise/session";
import { cacheControlFor, modelIdOf } from "../models.ts";
import type { HostRequest } from "./api.ts";
import { checkpointOf, stepsKeptIn } from "./checkpoint.ts";
import { dialect, type HostMessage, type Part, type Step, textIn } from "./dialect.ts";
import { shapeCall } from "./hidden.ts";
import type { Parts } from "./sessions.ts";

const TITLE_INPUT_CHARS = 16_000;

interface Prepared {
  session: Session;
  model: Model;
  steps: Step[];
  prompt: Prompt<Step>;
}

/** A change to the system prompt's instructions holds even once a fold has taken its place. */
const isUpdate = ({ role, content }: HostMessage): boolean => role === "system" && textIn(content) !== "";

/** The records, then the tail, with roles alternating. Returns the part that ends the stable records too. */
function layOut({ steps, prompt: { records, tail } }: Prepared): { messages: HostMessage[]; stable?: Part } {
  const updates = steps.slice(0, steps.length - tail.length).filter((step) => step.messages.some(isUpdate));
  const messages = [...updates, ...tail].flatMap((step) => step.messages);
  if (records.length === 0) return { messages };
  const parts = records.map(({ text }): Part => ({ type: "text", text }));
  const first = messages[0]?.role === "user" ? messages.shift() : undefined;
  const opening = { ...first, role: "user", content: [...parts, ...(first?.content ?? [])] } as HostMessage;
  return { messages: [opening, ...messages], stable: parts[records.findLastIndex(({ stable }) => stable)] };
}

/** The host adds breakpoints only while any of the four are left, and the newest message's last. So we set that too. */
function markCache(request: HostRequest, stable: Part, model: Model): void {
  const cache = cacheControlFor(model);
  const index = request.messages.findLastIndex(({ content }) => content.at(-1)?.type !== "effort");
  const newest = request.messages[index] as HostMessage;
  const content = [...newest.content.slice(0, -1), { ...newest.content.at(-1), cache }];
  request.messages[index] = { ...newest, content } as HostMessage;
  for (const part of [stable, request.system.at(-1)]) Object.assign(part ?? {}, { cache });
}

/** The host would send a large paste whole, and after a refusal again with each prompt. */
function clipTitleRequest(request: SessionTitle): void {
  const clip = (part: Part): Part =>
    part.type === "text" ? { ...part, text: sliceWhole(part.text, 0, TITLE_INPUT_CHARS) } : part;
  request.messages = request.messages.map(
    (message) => ({ ...message, content: message.content.map(clip) }) as HostMessage,
  );
}

async function prepare({ engine, calls, sessions }: Parts, request: HostRequest): Promise<Prepared> {
  const session = await sessions.open(request.sessionID);
  const modelId = modelIdOf(request.model);
  const model = (await calls.find(modelId)) ?? { id: modelId, lacksBreakpoint: !/claude/i.test(modelId) };
  const last = request.system.at(-1);
  const text = [last?.text, engine.guidance].filter(Boolean).join("\n\n");
  request.system = [...request.system.slice(0, -1), { ...last, type: "text", text }];
  const system = textIn(request.system);
  session.describe({ systemPrompt: system });

  const stored = await sessions.stepsOf(session, request.messages);
  const checkpoint = stored.find(({ details }) => details);
  const kept = stepsKeptIn(checkpoint?.messages[0], modelId);
  const steps = kept ? stored.flatMap((step) => (step === checkpoint ? kept : [step])) : stored;
  // Plugins cannot read behind a compaction. If our archive lacks that part, the checkpoint stands for it.
  const compaction = kept && { summary: "", fullHistory: async () => [checkpoint as Step, ...steps] };
  const fixedText = system + JSON.stringify(request.tools);
  const prompt = await session.prepare({ messages: steps, dialect, model, compaction, fixedText });
  return { session, model, steps, prompt };
}

async function shapeRequest(parts: Parts, request: HostRequest): Promise<void> {
  const prepared = await prepare(parts, request);
  const { messages, stable } = layOut(prepared);
  request.messages = messages;
  if (Object.keys(request.tools).length > 0) parts.engine.warnOfTakenTools((name) => request.tools[name]?.description);
  if (stable && !prepared.model.lacksBreakpoint) markCache(request, stable, prepared.model);
}

/** The host compacts when asked, and when it takes the history for too long, which it does not let us turn off. */
async function answerCompaction(parts: Parts, request: SessionCompaction): Promise<void> {
  const { session, model, steps } = await prepare(parts, { ...request });
  await session.controls.flush();
  const { summary, firstKept } = session.summaryForHost(model);
  // Even if the fold has taken every step, one must stay for the engine to find its place by.
  const firstKey = (firstKept ?? session.view.history.newest)?.row.key;
  const start = steps.findLastIndex((step) => dialect.read(step).some(({ key }) => key === firstKey));
  request.result = checkpointOf(summary, steps.slice(Math.max(0, start)), model.id);
}

/** Shapes the requests that the host makes of a session's history. */
export async function hookRequests(parts: Parts): Promise<void> {
  const { context, engine, calls, sessions } = parts;
  // A side question, and a request that keeps the cache warm, are made of the same history.
  for (const kind of ["context", "generate"] as const) {
    await context.session.hook(kind, async (request) => {
      if (await sessions.isHidden(request.sessionID)) shapeCall(calls, request);
      else await engine.guardedAsync("preparing a request", () => shapeRequest(parts, request));
    });
  }
  await context.session.hook("compaction", async (request) => {
    if (await sessions.isHidden(request.sessionID)) throw new Error("The prompt is too long for this model.");
    await engine.guardedAsync("compacting", () => answerCompaction(parts, request));
  });
  await context.session.hook("title", clipTitleRequest);
}
