/** A model that lives outside: each request is saved as text, and waits in a queue until a reader replies. */
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { writeFile } from "../hosts/base.ts";
import type { RecordedRequest } from "../provider/record.ts";
import type { Reply, Step } from "../provider/script.ts";
import { Queue } from "./queue.ts";
import { type RequestText, sectionsAfter, sectionsOfReply, textOfRequest } from "./text.ts";

export const HISTORIANS = ["relay", "stand-in"] as const;
export type Historian = (typeof HISTORIANS)[number];

interface Exchange extends RequestText {
  number: number;
  reply?: Step;
}

/** How a request stands to the one before it in its conversation. */
interface Change {
  /** Added to the name of its file. */
  suffix: "" | "-start" | "-fold";
  remark: string;
  sections: string[];
}

/** Some hosts name the session or the agent of each request, which tells a subagent's from its parent's. */
const SESSION_HEADERS = ["x-opencode-session-id", "x-claude-code-agent-id"];

export class Relay {
  readonly agent = new Queue("more");
  readonly background = new Queue("background-more");
  /** The text of the agent's newest reply. */
  lastWords = "";
  #folder: string;
  #historian: Historian;
  #count: number;
  #newestByConversation = new Map<unknown, Exchange>();
  #toolsShown = "";

  constructor(folder: string, historian: Historian) {
    mkdirSync(folder, { recursive: true });
    this.#folder = folder;
    this.#historian = historian;
    this.#count = Math.max(0, ...readdirSync(folder).map((name) => Number.parseInt(name, 10) || 0));
  }

  /** The next request opens a conversation, and so is no fold. */
  startAfresh(): void {
    this.#newestByConversation.clear();
  }

  /** For the provider. What it leaves unanswered gets the provider's usual reply. */
  respond = async (record: RecordedRequest, closed: AbortSignal): Promise<Reply | undefined> => {
    const exchange: Exchange = { ...textOfRequest(record.request), number: ++this.#count };
    if (record.kind === "agent") return (await this.#askAgent(record, exchange, closed)) ?? { hang: true };

    const name = this.#save(exchange, record.kind);
    if (record.kind === "title" || this.#historian === "stand-in") return undefined;
    const whole = [`══ Background request ${name}`, ...exchange.sections].join("\n");
    return (await this.background.ask({ news: whole, whole, toolNames: [] }, closed)) ?? { hang: true };
  };

  async #askAgent(record: RecordedRequest, exchange: Exchange, closed: AbortSignal): Promise<Step | undefined> {
    const conversation = SESSION_HEADERS.map((name) => record.headers[name]).find(Boolean);
    const change = changeSince(this.#newestByConversation.get(conversation), exchange);
    this.#newestByConversation.set(conversation, exchange);
    const heading = `══ Request ${this.#save(exchange, `agent${change.suffix}`)}, ${record.tokens} tokens`;
    const newTools = exchange.tools === this.#toolsShown ? [] : [exchange.tools];
    this.#toolsShown = exchange.tools;

    const question = {
      news: [`${heading}. ${change.remark}`, ...newTools, ...change.sections].join("\n"),
      whole: [heading, exchange.tools, ...exchange.sections].join("\n"),
      toolNames: record.request.tools.map(({ name }) => name),
    };
    exchange.reply = await this.agent.ask(question, closed);
    this.lastWords = exchange.reply?.text ?? "";
    return exchange.reply;
  }

  /** Returns the name of the file, without its ending. */
  #save({ number, tools, sections }: Exchange, label: string): string {
    const name = `${String(number).padStart(4, "0")}-${label}`;
    writeFile(join(this.#folder, `${name}.txt`), `${[tools, ...sections].filter(Boolean).join("\n")}\n`);
    return name;
  }
}

function changeSince(previous: Exchange | undefined, { sections }: Exchange): Change {
  if (!previous) return { suffix: "-start", remark: "A new conversation, shown whole.", sections };
  const added = sectionsAfter(previous.sections, sections);
  if (!added) {
    const remark = `FOLD: it does not extend request ${previous.number}. The model now sees only what follows.`;
    return { suffix: "-fold", remark, sections };
  }
  const afterReply = previous.reply && sectionsAfter(sectionsOfReply(previous.reply), added);
  const remark = `It is request ${previous.number}, ${afterReply ? "your reply, " : ""}and this:`;
  return { suffix: "", remark, sections: afterReply ?? added };
}
