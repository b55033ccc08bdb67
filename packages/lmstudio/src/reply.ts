import { formatTokens, offerWithin, plural, usageTool } from "@magic-context/core";
import { describeSource, isModel, type Source, usageOf } from "./models.ts";
import { Requests } from "./requests.ts";
import type { ManagedChat } from "./runtime.ts";
import { bar, type Controller, Drawing, say, shortError } from "./screen.ts";
import { CHAT_FORM } from "./settings.ts";
import { startOtherTools, Toolbox } from "./tools.ts";
import type { Transcript } from "./transcript.ts";

const MOST_MALFORMED_CALLS = 3;

/** We drive the tool rounds ourselves, so that the prompt can fold between any two. */
async function runRounds(ctl: Controller, transcript: Transcript, requests: Requests, toolbox: Toolbox): Promise<void> {
  const mostRounds = ctl.getPluginConfig(CHAT_FORM).get("rounds");
  let malformedInARow = 0;
  for (let count = 0; count < mostRounds; count++) {
    const drawing = new Drawing(ctl);
    const round = await requests.send(transcript.items, drawing).catch((error) => {
      transcript.addAssistant(drawing.text, []);
      throw error;
    });
    if (!round) return;
    const { malformed, stats } = round;
    const calls = round.calls.length > 0 && !ctl.abortSignal.aborted ? await toolbox.run(round.calls, drawing) : [];
    transcript.addAssistant(drawing.text, calls, stats && usageOf(stats));
    for (const { id, content } of calls) transcript.addResult({ toolCallId: id, content });
    ctl.guardAbort();
    if (stats?.stopReason === "contextLengthReached" && calls.length === 0) {
      return say(ctl, 'The reply reached the end of the window. Say "continue", and room is made for the rest.');
    }
    if (calls.length === 0 && !malformed) return;

    malformedInARow = malformed ? malformedInARow + 1 : 0;
    if (!malformed) continue;
    const why = shortError(malformed);
    if (malformedInARow === MOST_MALFORMED_CALLS) {
      return say(ctl, `Stopped after ${malformedInARow} tool calls in a row that could not be read: ${why}`);
    }
    transcript.addNote(
      `Your tool call could not be read, and did not run: ${why} Write it again, with its arguments as valid JSON.`,
    );
  }
  say(ctl, `Stopped at the limit of ${plural(mostRounds, "tool round")}. Say "continue" to go on.`);
}

/** There is no `chat` where the settings turn us off, and the chat is then sent whole. */
export async function writeReply(
  ctl: Controller,
  source: Source,
  transcript: Transcript,
  chat?: ManagedChat,
): Promise<void> {
  const { engine, session } = chat ?? {};
  const model = await describeSource(source);
  const usesTools = !isModel(source) || source.trainedForToolUse;
  if (!usesTools && session) {
    const text = `${source.identifier} is not trained for tools, so it gets none. Long chats still fold.`;
    engine?.notifyOnce(session.view.id + text, { level: "info", sessionId: session.view.id, text });
  }
  using others = usesTools ? await startOtherTools(ctl) : undefined;
  const windowTokens = session?.view.limits(model).windowTokens ?? 0;
  const all = { guidance: engine?.guidance ?? "", tools: [...(engine?.tools ?? []), usageTool] };
  const { guidance, tools } = offerWithin(all, usesTools ? windowTokens : 0);
  const toolbox = new Toolbox(ctl, chat, tools, others?.tools ?? []);
  const system = [transcript.system, guidance].filter(Boolean).join("\n\n");
  session?.describe({ systemPrompt: system });
  const requests = new Requests(ctl, source, { session, model, system, definitions: toolbox.definitions });
  await runRounds(ctl, transcript, requests, toolbox);

  if (!session?.view.state.last || !ctl.getPluginConfig(CHAT_FORM).get("meter")) return;
  const tokens = session.view.promptTokens;
  const meter = `${bar(tokens / windowTokens)} ${formatTokens(tokens)} of ${formatTokens(windowTokens)} tokens`;
  say(ctl, `Prompt ${meter}`, "info");
}
